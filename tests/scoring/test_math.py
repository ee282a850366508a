"""The task `math`. The cases are model-written and model-labelled."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from langspan import score
from langspan.scoring import score_table
from langspan.scoring.tasks import verifier


@pytest.mark.parametrize(
    ("text", "gold"),
    [
        (r"So \boxed{\dfrac{\pi}{3}}.", r"$\frac{\pi}{3}$"),
        (r"So \boxed{0.5}.", r"\frac{1}{2}"),
        (r"So \boxed{\frac{1}{\sqrt{2}}}.", r"\frac{\sqrt2}{2}"),
        (r"So \boxed{2^{10}}.", 1024),
        (r"So \boxed{(x+1)^2}.", "x^2+2x+1"),
        (r"So \boxed{b \ge -\frac{2}{3}}.", r"$\left[-\frac{2}{3}, +\infty\right)$"),
        (r"So \boxed{\{2, 1\}}.", r"\{1,2\}"),
        (r"So $\boxed{2}$ and $\boxed{-2}$.", r"\pm 2"),
        (r"First \boxed{3}. That was wrong, and it is \boxed{4}.", "4"),
        (r"So \boxed{90^\circ}.", "90"),
        (r"So \boxed{\text{even}}.", r"\text{even}"),
        (r"The answer is $2\sqrt{3}$ for 4 points.", r"\sqrt{12}"),
        ("The answer is 18 dollars for 9 eggs.", "18"),
        ("Die Antwort lautet 3/4.", "0.75"),
        (r"Daraus folgt dann am Ende \boxed{0{,}5}.", r"\frac12"),
        (r"Daraus folgt dann am Ende \boxed{8.000}.", "8000"),
        (r"答案是 $x = \frac{3}{2}$。", "1.5"),
        (r"Adding 1 and 2, the area is \(3\pi\).", r"3 \pi"),
        (r"\frac{2}{4}", "1/2"),
        (r"Daraus folgt dann am Ende \boxed{2 \text{ oder } 1}.", "$1$ or $2$"),
        (r"So \boxed{3√2}.", r"\sqrt{18}"),
        (r"So \boxed{2^{-100}}.", r"\frac{1}{2^{100}}"),
        (r"So \boxed{0.003333333}.", r"\frac{1}{300}"),
        (r"উত্তর \boxed{৩৬}", "36"),
    ],
)
def test_an_equivalent_answer_is_right(text, gold):
    assert score(text, "de" if text.startswith("D") else "en", gold, task="math").correct


@pytest.mark.parametrize(
    ("text", "gold"),
    [
        (r"\boxed{\sqrt{2}}", "2"),
        (r"\boxed{2\pi}", "2"),
        (r"\boxed{2}", r"2\pi"),
        (r"\boxed{[1, 5)}", "[1, 5]"),
        (r"\boxed{(1, 2)}", "(2, 1)"),
        (r"\boxed{2 \nosuchcommand{3}}", "3"),
        (r"\boxed{2} or \boxed{3}", "3"),
        ("The answer is √2 metres.", "2"),
        (r"\boxed{}", "0"),
        (r"\boxed{\frac{1}{2^{99}}}", r"\frac{1}{2^{100}}"),
        (r"\boxed{0.0000001}", "0.0000002"),
    ],
)
def test_another_answer_is_wrong(text, gold):
    assert not score(text, "en", gold, task="math").correct


def test_a_comparison_that_would_never_end_is_stopped_and_named_in_any_thread(monkeypatch):
    monkeypatch.setattr(verifier, "SECONDS", 0.5)
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(score, r"\boxed{9^{9^{9^{9}}}}", "en", r"\sqrt{7}", task="math").result()
    assert (result.correct, result.cause) == (False, "timed_out")
    monkeypatch.undo()
    assert score(r"\boxed{\sqrt{49}}", "en", "7", task="math").correct


def test_a_gold_with_words_is_in_doubt_where_it_may_have_cost_a_right_answer():
    golds = ["$2n$ for all even $n$", "$1$ or $2$", r"\text{even}"]
    responses = pl.DataFrame(
        {
            "language": "en",
            "gold": golds,
            "response": r"So the result that we were looking for is \boxed{2n}.",
        }
    )
    assert score_table(responses, "robust", task="math")["doubt"].to_list() == ["not_compared", None, None]
