"""A score says when its reading may be wrong, and only then. The responses are model-written."""

import polars as pl
import pytest

from langspan import score
from langspan.scoring.doubt import DOUBTS, bears_on

WORK = "Sie hat neun Eier übrig und verkauft sie für je zwei Dollar auf dem Markt."
DOUBTFUL = [
    ("no_answer", f"{WORK} Mehr weiß ich nicht.", 18, {}),
    ("competing_answers", f"{WORK}\nDie Antwort ist 18.\nDie Antwort ist 20.", 18, {}),
    ("competing_answers", "Die Antwort ist A.\nDie Antwort ist C.", "A", {"task": "choice"}),
    ("last_resort", "Sie hat 16 Eier und isst 3 davon. Den Rest verkauft sie. Das ist viel Arbeit.", 18, {}),
    ("near_match", "Die Antwort lautet: Denver.", ["Denver Broncos"], {"task": "text"}),
    ("other_language", "The answer is the Black Forest, in the south.", ["Schwarzwald"], {"task": "text"}),
    ("odd_reasoning", f"<think>{WORK}\nFinal Answer: 18", 18, {}),
    ("odd_reasoning", f"<think>{WORK} Also ist die Antwort: 18, wenn ich mich", 18, {}),
    ("unknown_marks", f"<ponder>Let me work this out first.</ponder>{WORK} Die Antwort ist 18.", 18, {}),
    ("little_prose", "Total 18 dollars", 18, {}),
    ("mixed_language", f"{WORK} She has nine eggs left and she sells them for two dollars each: 18", 18, {}),
]
PLAIN = [
    (f"{WORK} Die Antwort ist 18.", 18, {}),
    (f"{WORK} Die Antwort ist 20.", 18, {}),
    (f"<think>Nine eggs are left.</think>{WORK} Die Antwort ist 18.", 18, {}),
    (f"<think>{WORK} Die Antwort ist 18", 18, {"truncated": True}),
    (f"{WORK} Das sind 9 mal", 18, {"truncated": True}),
    ("Die Antwort ist B, denn A ist falsch.", "A", {"task": "choice"}),
    ("B", "B", {"task": "choice"}),
    ("Die Antwort lautet: die Denver Broncos.", ["Denver Broncos"], {"task": "text"}),
]


@pytest.mark.parametrize(("reason", "text", "gold", "options"), DOUBTFUL)
def test_an_unsure_reading_says_why(reason, text, gold, options):
    assert reason in (score(text, "de", gold, **options).doubt or "").split(", ")


@pytest.mark.parametrize(("text", "gold", "options"), PLAIN)
def test_a_plain_reading_has_no_doubt_whether_right_or_wrong(text, gold, options):
    assert score(text, "de", gold, **options).doubt is None


def test_a_doubt_bears_on_the_answer_or_the_language_and_a_users_own_on_both():
    doubts = pl.DataFrame({"doubt": ["no_answer", "little_prose", "no_answer, little_prose", "mine", None]})
    assert doubts.select(bears_on("answer")).to_series().to_list() == [True, False, True, True, False]
    assert doubts.select(bears_on("language")).to_series().to_list() == [False, True, True, True, False]
    assert all(doubt.bears_on for doubt in DOUBTS.values())


@pytest.mark.parametrize(
    "ending",
    [
        "\n\nFinal Answer: 18",
        " Final Answer: 18",
        "\nFinal Answer:\n18",
        "\n**Final Answer**\n\\boxed{18}",
        "\nAntwort: Sie verdient 18 Dollar.",
    ],
)
def test_reasoning_that_ends_on_its_answer_is_read_unless_it_was_cut_off(ending):
    result = score(f"<think>{WORK}{ending}", "de", 18)
    assert (result.joint, result.doubt, result.cause) == (True, "odd_reasoning", "unmarked_end")
    cut = score(f"<think>{WORK}{ending}", "de", 18, truncated=True)
    assert (cut.correct, cut.doubt, cut.cause) == (False, None, "unclosed_reasoning")


@pytest.mark.parametrize(
    ("language", "text"),
    [
        (
            "id",
            "Jawaban yang benar adalah A. Dia lapar.\n\nPilihan B tidak masuk akal karena dia sudah makan.",
        ),
        ("id", "Saya memilih A, karena B bukan penyebabnya."),
        ("id", "A) Dia lapar\n\nPenjelasan: Pilihan B) Dia tidur tidak menjelaskan mengapa dia makan."),
        ("id", "Yang lebih mungkin adalah pilihan A, sementara pilihan B hanya kebetulan."),
        ("en", "Option A follows from it, while option B is a coincidence."),
        ("en", "(A / B / C / D) A"),
        ("bn", "ক / খ / গ / ঘ) ক"),
        ("id", "Dia merasa lapar."),
    ],
)
def test_the_option_asserted_counts_and_not_the_one_discussed(language, text):
    question = "Dia makan. Apa penyebabnya?\nA. Dia merasa lapar.\nB. Dia tidur."
    assert score(text, language, "A", task="choice", question=question).answer == "A"


def test_a_list_of_all_the_options_asserts_none():
    assert not score("【答案】A. ①② B. ①③ C. ②④ D. ③④", "zh", "A", task="choice").correct


@pytest.mark.parametrize(
    ("task", "language", "text", "golds"),
    [
        ("number", "fi", "Vastaus: 18\nAnteeksi, laskin väärin, niitä on 20.", (18, 20)),
        ("number", "en", "Answer: She needs 45 minutes for 3 laps.", (45, 3)),
        ("choice", "tr", "Cevap: A\nPardon, C olmalı.", "AC"),
        ("choice", "fi", "Vastaus: B, tai ehkä sittenkin D", "BD"),
        ("math", "tr", "Cevap: $3$ kutuda $36$ yumurta var.", ("3", "36")),
        ("math", "en", "So \\boxed{4}.\nNo, I slipped, and it comes to $5$.", ("4", "5")),
        ("text", "en", "It was invented in **1941**. The work ended in 1948.", ("1948",)),
        ("text", "en", "Answer: Mumbai (or Delhi)", ("Mumbai", "Delhi")),
    ],
)
def test_another_candidate_puts_either_verdict_in_doubt_in_any_language(task, language, text, golds):
    for gold in golds:
        assert {"competing_answers", "near_match"} & set(
            str(score(text, language, gold, task=task).doubt).split(", ")
        )


@pytest.mark.parametrize(
    ("task", "text", "gold"),
    [
        ("number", "9 * 2 = 18\nThe answer is 18 dollars for 9 eggs. She sells 9 of them.", 18),
        ("number", "In all she has 500 + 440 = \\boxed{940} dollars.", 940),
        ("number", "Tom has 12 pens.\nHow many are in 3 such boxes?\nAnswer: 36", 36),
        ("choice", "Answer: B\nOption A describes osmosis, C is about light and D names a salt.", "B"),
        ("choice", "Answer: B\nHere is why:\nA. Rome is in Italy\nB. Paris is in France", "B"),
        ("math", "Answer: the value of $y$ is 14.", "14"),
        ("math", "She is the fastest, at $4$ miles an hour.\nAnswer: Evelyn", "\\text{Evelyn}"),
        ("text", "Paris\nWhat is the capital of Italy?\nAnswer: Rome", "Paris"),
        ("text", "Sure!\nWhat is the capital of France?\nAnswer: Paris", "Paris"),
        ("text", "六次", "六"),
    ],
)
def test_givens_explanations_and_names_are_no_candidates(task, text, gold):
    result = score(text, "en", gold, task=task)
    assert result.correct and not {"competing_answers", "near_match"} & set(str(result.doubt).split(", "))
