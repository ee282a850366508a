"""The paper's rule, faults included: published tables depend on it."""

import json
import re

import langdetect
import pytest

from langspan import score
from langspan.data.languages import Language
from langspan.scoring import paper


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Die Antwort lautet 8.000.", 8),
        ("Zusammen 29,00 €", 2900),
        ("La réponse est 12 400.", 400),
        ("The answer is 45 minutes for 3 laps.", 3),
        ("The answer is 2,125.50.", 2125.5),
        ("16-3", -3),
        ("The answer is −4", 4),
        ("উত্তর হল ৩৬।", 36),
        ("共１８支", 18),
        ("The answer is 31.\n\nQuestion: 4 pens", 4),
        ("7, so the answer is unclear", 7),
        ("no number", None),
        ("9" * 400, None),
    ],
)
def test_the_answer_is_the_last_number(text, answer):
    result = score(text, "de", 0, "paper")
    assert (result.answer, result.found_by) == (answer, "none" if answer is None else "last_number")


@pytest.mark.parametrize("rule", ["paper", "robust"])
@pytest.mark.parametrize(
    ("text", "opened", "answer"),
    [
        ("<think>1</think>2</think>3", False, 3),
        ("1 is my thought</think>2", True, 2),
        ("the answer is 1", True, None),
        ("the answer is 1 <think>or is it 2", False, None),
        ("<think>1</think>the answer is 2<think>3", False, None),
        ("<think>the answer is 1</think>", False, None),
    ],
)
def test_only_visible_text_counts(rule, text, opened, answer):
    result = score(text, "en", 1, rule, reasoning_open=opened)
    assert (result.answer, result.response_language, result.prose_share) == (answer, None, 0)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("All of this is English except for one の", "ja"),
        ("约翰・史密斯有很多苹果", "zh"),  # the dot is in the katakana block, but is no kana
        ("У Джанет осталось 9 eggs", "ru"),
        (r"\frac{1}{2} \times \boxed{4} \text{ ฟอง }", "th"),
        ("Jibu ni 18", None),
        ("Jibu ni mayai 18", "sw"),
        ("정답은 열여덟 개입니다 the end", None),
        ("Janet vende le uova rimaste al mercato e guadagna diciotto dollari ogni giorno.", None),
        ("ｆｕｌｌｗｉｄｔｈ", None),  # langdetect finds no features and raises
        ("6 * 7 = 42", None),
    ],
)
def test_language(text, language):
    assert score(text, "en", 0, "paper").response_language == language


@pytest.mark.parametrize(
    ("code", "keyword", "script", "text", "language"),
    [
        ("ja", "答え", "Hira", "合計金額は十八万円", "ja"),
        ("ja", "回答", "hiragana", "合計金額十八ドル", "ja"),
        ("de", "Antwort", "Latn", "Sie hat 18", None),
        ("ru", "Ответ", "Cyrl", "У Джанет осталось 9 eggs", "ru"),
    ],
)
def test_a_users_spelling_of_a_script_changes_nothing(code, keyword, script, text, language):
    languages = {code: Language(name="Mine", keyword=keyword, script=script)}
    assert score(text, code, 0, "paper", languages=languages).response_language == language


def test_correct_means_within_a_millionth_and_joint_needs_both():
    text = "She has that many eggs left over. The answer is 18.0000005"
    assert score(text, "en", 18, "paper").joint
    assert not score(text, "en", 17.999999, "paper").correct
    drifted = score(text, "de", 18, "paper")
    assert (drifted.correct, drifted.faithful, drifted.joint) == (True, False, False)


def test_latin_languages_are_those_of_seeded_langdetect(shared_data, monkeypatch):
    monkeypatch.setattr(langdetect.DetectorFactory, "seed", 0)
    lines = (shared_data / "responses" / "gpt4_mgsm.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if row["language"] in ("de", "es", "fr", "sw")]
    for row in rows[::10]:
        words = " ".join(re.findall(r"[^\W\d_]+", row["response"])[:5])  # short, so that chance matters
        offers = [o.lang for o in langdetect.detect_langs(words) if o.lang in ("de", "en", "es", "fr", "sw")]
        assert score(words, "en", 0, "paper").response_language == next(iter(offers), None)


def test_the_frequencies_are_those_that_langdetect_loads():
    ours, theirs = paper._factory(), langdetect.DetectorFactory()
    theirs.load_json_profile([path.read_bytes() for path in paper._PROFILES.values()])
    table = theirs.word_lang_prob_map
    assert (ours.langlist, ours.word_lang_prob_map.keys()) == (theirs.langlist, table.keys())
    assert all(ours.word_lang_prob_map[gram] == table[gram] for gram in list(table)[::20])
