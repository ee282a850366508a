"""What holds for any text, any table and any language."""

import math
import random

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from langspan import InputError, score
from langspan.data.gold import read_gold
from langspan.data.languages import Language, language_code, shipped_languages
from langspan.scoring import RULES, check_languages, rules, score_table
from langspan.scoring.rules import MAX_CHARACTERS

PIECES = [
    *"0123456789.,-−/ \n\u00a0'’{}()$%*=^_:：。万千億十二½৩x?",
    *(
        "000",
        "e9",
        "9" * 320,
        "\\boxed{",
        "\\frac{",
        "}{",
        "{,}",
        "\\,",
        "<think>",
        "</think>",
        "####",
        "\ud83d",
    ),
    *("Answer", " is ", "答案是", "Question:", " million", " two", "Die Antwort ist ", "\\times 10^{", "第"),
]
NEW = {
    "ko": Language(name="Korean", keyword="정답", script="Hangul"),
    "it": Language(name="Italian", keyword="Risposta", script="Latin"),
}


def test_fuzz():
    rng = random.Random(0)
    for _ in range(3000):
        text = "".join(rng.choices(PIECES, k=rng.randrange(25)))
        result = score(text, rng.choice(["de", "en", "zh"]), 1)
        assert result.answer is None or math.isfinite(result.answer), text
        assert (result.answer is None) == (result.found_by == "none"), text
        assert 0 <= result.prose_share <= 1, text


@given(st.text(), st.sampled_from(RULES), st.sampled_from(list(shipped_languages())))
def test_any_text_has_one_stable_score(text, rule, language):
    result = score(text, language, 0, rule)
    assert result == score(text, language, 0, rule)
    assert result.joint == (result.correct and result.response_language == language)


@given(st.integers(-(10**12), 10**12), st.sampled_from(["", "5", "25"]), st.sampled_from(range(5)))
def test_formatted_numbers_read_back(whole, part, style):
    language, lead, group, mark = [
        ("en", "That is all of it. The answer is", ",", "."),
        ("de", "Das ist der ganze Betrag. Die Antwort ist", ".", ","),
        ("fr", "Voilà la somme totale. La réponse est", "\u202f", ","),
        ("ru", "Ответ:", " ", ","),
        ("zh", "答案是", "", "."),
    ][style]
    written = f"{whole:,}".replace(",", group) + (part and mark + part)
    assert score(f"{lead} {written}.", language, 0).answer == float(f"{whole}.{part or 0}")


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("unit", ["7", ",", "{", "\\boxed{", " ", "\n", "a"])
def test_a_megabyte_of_one_thing_is_scored(rule, unit):
    """Anything quadratic would not return."""
    assert score(unit * (2**20 // len(unit)) + " The answer is 18.", "en", 18, rule).correct


@pytest.mark.parametrize(("task", "gold"), [("choice", "B"), ("text", "B"), ("math", "B")])
def test_a_flood_of_accents_is_scored(task, gold):
    """Unicode's normalisation sorts them, and would not return."""
    assert score("ก" + "\u0e48\u0e38" * 200_000 + r" \boxed{B}", "th", gold, task=task).correct


def test_the_length_limit_is_refused_before_any_scoring(monkeypatch):
    monkeypatch.setattr(rules, "_score", lambda *_: pytest.fail("scored"))
    responses = pl.DataFrame({"language": "en", "gold": 1, "response": ["1", "x" * (MAX_CHARACTERS + 1)]})
    with pytest.raises(InputError, match=r"Row 2.*2,000,001 characters; the limit is 2,000,000"):
        score_table(responses, "robust")


def test_a_table_is_scored_as_its_rows_are_by_any_number_of_workers(monkeypatch):
    monkeypatch.setattr(rules, "_PER_WORKER", 2)
    monkeypatch.setattr(rules, "_CHUNK", 2)
    texts = [
        "la casa hat 3",
        None,
        "die table est 3",
        "정답은 3입니다",
        "3",
        "la casa hat 3",
        "son come in 4",
    ]
    responses = pl.DataFrame({"id": range(7), "language": "KO", "gold": "3", "response": texts})
    responses = responses.with_columns(reasoning_open=pl.col("id") == 4)
    one, two = (score_table(responses, "paper", languages=NEW, workers=workers) for workers in (1, 2))
    assert_frame_equal(one, two)
    assert one["id"].to_list() == list(range(7)) and "response" not in one.columns
    assert one["correct"].to_list() == [True, False, True, True, False, True, False]
    assert one["joint"].arg_true().to_list() == [3]
    assert score_table(responses.clear(), "paper").schema == one.schema


@pytest.mark.parametrize(
    ("gold", "value"),
    [
        *[(2125, 2125), ("2,125", 2125), (" 18 ", 18), ("2.125", 2.125), ("7,5", 7.5), ("0,125", 0.125)],
        *[("1.234,5", 1234.5), ("1 234", 1234), ("-$5", -5), ("−4", -4), ("1E+3", 1000), ("৩৬", 36)],
    ],
)
def test_gold(gold, value):
    assert read_gold(gold) == value


@pytest.mark.parametrize(
    "gold", [None, "", "many", "1,2,3", "nan", math.nan, math.inf, True, 10**400, "1" * 17]
)
def test_a_gold_that_cannot_be_compared_is_refused(gold):
    with pytest.raises(InputError, match="gold answer"):
        score("1", "en", gold)


def test_languages_as_people_write_them():
    written = ["DE", " zh-CN", "pt_br", "German"]
    languages = shipped_languages() | {"pt-BR": NEW["it"], "pt": NEW["it"]}
    assert [language_code(code, languages) for code in written] == ["de", "zh", "pt-BR", "de"]
    with pytest.raises(InputError, match="unknown language 'xx'"):
        score("1", "xx", 1)
    with pytest.raises(InputError, match="unknown scoring rule"):
        score("1", "en", 1, "strict")


@pytest.mark.parametrize(
    ("language", "text", "answer"),
    [
        ("ko", "남은 달걀을 팝니다. 정답은 18달러이고 달걀은 9개입니다.", 18),
        ("ko", "집을 고쳐서 팔았습니다. 정답: 7만 5천 원", 75000),
        ("it", "Vende le uova rimaste al mercato. La risposta è 1.250 euro per 9 uova.", 1250),
        ("it", "Ogni bambino riceve la metà. La risposta finale è 7,5 per 2 bambini.", 7.5),
    ],
)
def test_a_new_language_needs_a_name_a_keyword_and_a_script(language, text, answer):
    assert score(text, language, answer, languages=NEW).joint
    assert score(text, language, answer, "paper", languages=NEW).faithful
    assert score(text, "en", answer).response_language == language


def test_languages_that_share_a_script_are_told_apart():
    ukrainian = {"uk": Language(name="Ukrainian", keyword="Відповідь", script="Cyrillic")}
    for rule in RULES:
        assert score("Вона щодня продає яйця, які залишилися.", "uk", 0, rule, languages=ukrainian).faithful
        assert score("Она каждый день продаёт оставшиеся яйца.", "ru", 0, rule, languages=ukrainian).faithful


@pytest.mark.parametrize(
    ("code", "keyword", "script", "message"),
    [
        ("ko", "정답", "Korean", "not a Unicode script"),
        ("ko", "정답", "Greek", "no letter of Greek"),
        ("ko", "정답", "Hangul}|.{", "not a Unicode script"),
    ],
)
def test_a_language_with_a_wrong_script_is_refused(code, keyword, script, message):
    with pytest.raises(InputError, match=f"Language {code}.*{message}"):
        check_languages(shipped_languages() | {code: Language(name="X", keyword=keyword, script=script)})
