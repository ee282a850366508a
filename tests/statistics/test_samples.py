"""pass@k and the majority's vote."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest

import langspan
from langspan.statistics.samples import combined

pytestmark = pytest.mark.filterwarnings("ignore::langspan.errors.LangspanWarning")
COLUMNS = ["accuracy/combined", "fidelity/combined", "joint/combined"]


def problem(samples, condition="a", gold=1.0):
    """One problem's samples, each an answer and whether it is faithful."""
    return pl.DataFrame(
        {"id": "1", "language": "de", "condition": condition, "seed": seed}
        | {"answer": answer, "correct": answer == gold, "faithful": faithful}
        for seed, (answer, faithful) in enumerate(samples)
    )


def outcome(scores, seeds):
    return combined(scores, seeds)[0].select(COLUMNS).row(0)


@pytest.mark.parametrize(
    ("seeds", "samples", "wanted"),
    [
        ("any", [(1.0, False), (2.0, True)], (1, 1, 0)),
        ("any", [(1.0, True), (2.0, False)], (1, 1, 1)),
        ("majority", [(1.0, False), (1.0, False), (2.0, True)], (1, 0, 0)),
        ("majority", [(1.0, True), (1.0, False), (2.0, True)], (1, 0.5, 0.5)),
        ("majority", [(1.0, True), (2.0, False), (2.0, False)], (0, 0, 0)),
        ("majority", [(1.0, True), (2.0, False)], (0.5, 0.5, 0.5)),  # a tie
        ("majority", [(1.0, True), (None, False), (None, False)], (1, 1, 1)),  # no answer is no vote
    ],
)
def test_a_problem_has_one_outcome_in_any_order(seeds, samples, wanted):
    assert outcome(problem(samples), seeds) == outcome(problem(samples[::-1]), seeds) == wanted


@pytest.mark.parametrize("seeds", ["any", "majority"])
def test_more_samples_are_averaged_over_sets_of_the_fewest(seeds):
    many = [(1.0, True), (1.0, False), (2.0, True), (3.0, False), (2.0, False), (None, True)]
    both = pl.concat([problem(many), problem(many[:3], "b")])
    each = [outcome(problem(some), seeds) for some in combinations(many, 3)]
    assert outcome(both, seeds) == pytest.approx(np.mean(each, axis=0))
    assert "k = 3" in combined(both, seeds)[1][0]


@pytest.mark.parametrize("seeds", ["any", "majority"])
def test_the_side_with_more_samples_is_not_favoured(seeds):
    rng = np.random.default_rng(0)
    parts = [
        problem(
            [(answer, True) for answer in rng.choice([1.0, 2, 3, 4], size, p=[0.4, 0.2, 0.2, 0.2])], name
        ).with_columns(id=pl.lit(str(number)))
        for name, size in (("few", 3), ("many", 16))
        for number in range(400)
    ]
    table = langspan.compare(pl.concat(parts), "few", seeds=seeds)
    few, many = table.filter(metric="accuracy")["value"]
    wanted = {"any": 1 - 0.6**3, "majority": 0.4**3 + 3 * 0.4**2 * 0.6 + 6 * 0.4 * 3 * 0.2**2 / 3}[seeds]
    assert (few, many) == pytest.approx((wanted, wanted), abs=0.05) and not table["shown"].any()


def test_a_missing_sample_lowers_k_for_both_sides():
    scores = pl.concat([problem([(1.0, True), (2.0, True)]), problem([(1.0, True), (2.0, True)], "b")])
    assert outcome(scores.with_columns(missing=pl.Series([False, False, False, True])), "any")[0] == 0.5


def test_equivalent_answers_vote_together_be_they_right_or_wrong():
    answers = ["3", "3", r"\frac{1}{2}", "0.5", r"\frac{2}{4}"]
    rows = [
        {
            "id": gold,
            "language": "en",
            "gold": gold,
            "seed": seed,
            "response": f"So it is $\\boxed{{{answer}}}$.",
        }
        for gold in ("3", r"\frac12")
        for seed, answer in enumerate(answers)
    ]
    voted = combined(langspan.score_table(rows, task="math"), "majority")[0]
    assert voted[COLUMNS[0]].to_list() == [0] * 5 + [1] * 5


def test_the_best_of_k_grades_leaves_out_those_not_given():
    scores = problem([(1.0, False), (1.0, True), (1.0, True)]).with_columns(
        correct=pl.Series([0.75, 0.25, None])
    )
    assert outcome(scores, "any") == (0.75, 1, 0.25)


def test_a_vote_needs_answers():
    with pytest.raises(langspan.InputError, match="answers"):
        combined(problem([(1.0, True)]).drop("answer"), "majority")
