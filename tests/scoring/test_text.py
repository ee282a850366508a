"""The task `text`. The cases are model-written and model-labelled."""

import unicodedata

import pytest

from langspan import score


@pytest.mark.parametrize(
    ("language", "text", "gold", "exact"),
    [
        ("en", "the denver broncos.", "Denver Broncos", True),
        ("en", "NYC", ["New York City", "NYC"], True),
        ("en", "It was long ago. The answer is **St. Louis**.", "St. Louis", True),
        ("en", "U.S.", "US", True),
        ("en", "1,000", "1000", True),
        ("en", r"So \boxed{\text{Paris}}", "Paris", True),
        ("en", "<answer>Paris</answer>", "Paris", True),
        ("en", "Paris\n\nQuestion: And of Italy?\nAnswer: Rome", "Paris", True),
        ("en", "The capital of France is Paris.", "Paris", False),
        ("en", "Paris. It lies on the Seine. It is large.", "Paris", False),
        ("de", "Antwort: die Straße", "STRASSE", True),
        ("fr", unicodedata.normalize("NFD", "Réponse : l'été"), "été", True),
        ("es", "Fue en 1492.", "1492", False),
        ("pt", "A resposta é Lisboa.", "Lisboa", False),
        ("zh", "答案是北京。", "北京", True),
        ("zh", "中国的首都是北京市。", "北京", False),
        ("zh", "他们丢了308分。", "308", False),
        ("ja", "答えは東京です。", "東京", False),
        ("ko", "수도는 서울입니다.", "서울", False),
        ("th", "เมืองหลวงคือกรุงเทพมหานคร", "กรุงเทพ", False),
        ("ar", "القَاهِرَة", "قاهرة", True),
        ("hi", "३०८", "308", True),
        ("tr", "istanbul", "İstanbul", True),
        ("en", "11", "11.0", True),
        ("en", "Hepatitis A is the cause.", "hepatitis A", False),
        ("en", "It was sung by Beatles.", "The Beatles", False),
        ("en", "No, it never was.", "no", False),
    ],
)
def test_an_accepted_answer_is_right(language, text, gold, exact):
    result = score(text, language, gold, task="text")
    assert (result.correct, result.exact_match) == (True, exact)


@pytest.mark.parametrize(
    ("text", "gold"),
    [
        ("A Parisian suburb", "Paris"),
        ("It is not Paris but Lyon.", "Paris"),
        ("Paris or Lyon", "Paris"),
        ("Some say Paris. The answer is Lyon.", "Paris"),
        ("In 1990", "19"),
        ("About 2.5 metres", "5"),
        ("About 2.5 metres", "2"),
        ("1.5", "15"),
        ("-5", "5"),
        ("C", "C#"),
        ("Hepatitis B", "Hepatitis A"),
        ("I have no idea.", "no"),
        ("It is not in the Alps.", "the Alps"),
        ("8.000", "8"),
        ("Denver", "Denver Broncos"),
        ("भारतीय", "भारत"),
        ("不是北京", "北京"),
        ("?", "The"),
        ("", "Paris"),
    ],
)
def test_part_of_a_word_a_denial_or_a_hedge_is_wrong(text, gold):
    assert not score(text, "en", gold, task="text").correct


@pytest.mark.parametrize(
    ("language", "text", "gold", "bare", "faithful"),
    [
        ("de", "Denver Broncos", "Denver Broncos", True, True),
        ("th", "Carolina Panthers", "Denver Broncos", True, True),
        ("de", "The Lord of the Rings", "Der Hobbit", True, True),
        ("de", "308", "308", True, True),
        ("ja", "東京", "大阪", True, True),
        ("uk", "Москва", "Київ", True, True),
        ("zh", "北京", "上海", False, True),
        ("de", "北京", "Peking", False, False),
        ("de", "Das Buch heißt The Lord of the Rings.", "The Lord of the Rings", False, True),
        ("de", "The team that won was the Denver Broncos.", "Denver Broncos", False, False),
        ("de", "The answer is Paris.", "Paris", False, False),
    ],
)
def test_a_name_has_no_language(language, text, gold, bare, faithful):
    result = score(text, language, gold, task="text")
    assert (result.bare, result.faithful) == (bare, faithful)


@pytest.mark.parametrize("rule", ["robust", "paper"])
@pytest.mark.parametrize(
    ("language", "text", "doubtful"),
    [
        ("de", "The General Manager of the Denver Broncos is Peyton Manning.", True),
        ("zh", "It was Lady Gaga.", True),
        ("es", "He was 39.", True),
        ("de", "Es ist John Elway.", False),
        ("de", "The Lord of the Rings", False),
        ("de", "six", False),
    ],
)
def test_a_bare_reply_that_may_be_a_sentence_in_another_language_is_in_doubt(language, text, doubtful, rule):
    result = score(text, language, "Paris", task="text", rule=rule)
    assert (result.bare, "little_prose" in (result.doubt or "")) == (True, doubtful)


@pytest.mark.parametrize("gold", ["Denver Broncos", "Carolina Panthers"])
@pytest.mark.parametrize(
    ("language", "text", "written_in"),
    [
        ("zh", "获胜的是 Denver Broncos。", "zh"),
        ("ru", "Это Denver Broncos, конечно же, они.", "ru"),
        ("pt", "Resposta: Denver Broncos", "pt"),
        ("ja", "正解：Denver Broncos", "ja"),
        ("de", "Resposta: it was won by the Denver Broncos", "en"),
        ("pt", "Resposta: it was won by the Denver Broncos", "en"),
        ("zh", "The winner of the game was 丹佛 (Denver Broncos).", "en"),
    ],
)
def test_the_words_around_a_name_give_the_language_whether_it_is_right_or_not(
    language, text, written_in, gold
):
    assert score(text, language, gold, task="text").response_language == written_in
