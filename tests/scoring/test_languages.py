"""Languages beyond the paper's. The sentences are model-written and model-labelled."""

import polars as pl
import pytest

from langspan import InputError, score
from langspan.data.languages import (
    Language,
    known_languages,
    language_code,
    language_name,
    prompt_words,
    shipped_languages,
)
from langspan.scoring import check_identifiable, check_languages, score_table

SENTENCES = {
    "yo": "Ó ní ẹyin mẹ́rìndínlógún, ó sì jẹ mẹ́ta nínú wọn ní àárọ̀. Ìdáhùn ni 13.",
    "ha": "Tana da ƙwai goma sha shida, kuma ta ci guda uku da safe. Amsar ita ce 13.",
    "ig": "O nwere akwa iri na isii, o wee rie atọ n'ime ha n'ụtụtụ. Azịza ya bụ 13.",
    "sn": "Aive nemazai gumi nematanhatu, uye akadya matatu mangwanani. Mhinduro ndi 13.",
    "rw": "Yari afite amagi cumi n'atandatu, maze arya atatu mu gitondo. Igisubizo ni 13.",
    "ee": "Koklozi wuiade nɔ esi, eye wòɖu etɔ̃ le ŋdi me. Ŋuɖoɖoa nye 13.",
    "uk": "У неї було шістнадцять яєць, і три вона з'їла вранці. Відповідь: 13.",
    "mr": "तिच्याकडे सोळा अंडी होती आणि तिने सकाळी तीन खाल्ली. उत्तर 13 आहे.",
    "hi": "उसके पास सोलह अंडे थे और उसने सुबह तीन खा लिए। उत्तर 13 है।",
    "fa": "او شانزده تخم‌مرغ داشت و صبح سه تا از آن‌ها را خورد. پاسخ ۱۳ است.",
    "ar": "كان لديها ست عشرة بيضة وأكلت ثلاثا منها في الصباح. الإجابة هي ١٣.",
    "am": "አስራ ስድስት እንቁላሎች ነበሯት እና ጠዋት ሦስቱን በላች። መልሱ 13 ነው።",
}


@pytest.mark.parametrize(
    ("written", "code"),
    [
        *[
            ("yo", "yo"),
            ("yor", "yo"),
            ("Yoruba", "yo"),
            ("yor_Latn", "yo"),
            ("deu_Latn", "de"),
            ("pt-BR", "pt"),
        ],
        *[("swh_Latn", "sw"), ("zho_Hans", "zh"), ("zh_cn", "zh"), ("jpn_Jpan", "ja"), ("kor_Hang", "ko")],
        *[("arb_Arab", "ar"), ("nob_Latn", "no"), ("tl", "fil"), ("twi", "ak"), ("hin_Latn", "hi-Latn")],
        *[("zho_Hant", "zh-Hant"), ("zh-TW", "zh-Hant"), ("srp_Latn", "sr-Latn"), ("kk-latn", "kk-Latn")],
    ],
)
def test_codes_as_data_sets_write_them(written, code):
    assert language_code(written) == code


def test_over_a_hundred_languages_can_be_prompted_in_and_identified():
    known = known_languages()
    check_languages(known)  # each keyword is in the script that CLDR gives
    check_identifiable(known)
    assert all(language_code(code) == code for code in known)
    assert sum(row.keyword is not None for row in known.values()) > 100
    assert len(shipped_languages()) == 11
    assert prompt_words("yo") == {"name": "Yoruba", "keyword": "Ìdáhùn"} and language_name("ha") == "Hausa"


def test_a_prompt_never_borrows_the_english_keyword():
    with pytest.raises(InputError, match=r"none in Cherokee.*new_languages"):
        prompt_words("chr")


@pytest.mark.parametrize("code", SENTENCES)
def test_a_language_is_faithful_to_itself_and_drift_to_it_is_named(code):
    assert score(SENTENCES[code], code, 13).joint
    neighbour = {"uk": "ru", "mr": "hi", "hi": "mr", "fa": "ar", "ar": "ur", "am": "ti"}.get(code, "sw")
    drifted = score(SENTENCES[code], neighbour, 13)
    assert (drifted.response_language, drifted.faithful, drifted.correct) == (code, False, True)


@pytest.mark.parametrize(
    ("language", "text", "answer"),
    [
        ("tr", "Toplam tutar bu kadardır. Cevap: 1.250 lira", 1250),
        ("pt", "Ela ganha esse valor por ano. A resposta é 2,5 milhões em 3 anos.", 2_500_000),
        ("hi", "घर की कुल कीमत इतनी है। उत्तर 2 लाख है।", 200_000),
        ("hi", "वह उत्तर की ओर 5 किमी चलता है।\nफिर 5 + 7 = 12 किमी।", 12),
    ],
)
def test_numbers_are_read_in_the_languages_own_format(language, text, answer):
    assert score(text, language, answer).answer == answer


def test_a_users_language_label_overrides_ours_and_admits_any_language():
    responses = pl.DataFrame(
        {
            "language": ["fon", "de", "de", "de"],
            "gold": 13,
            "response": "She has thirteen eggs left over, so the answer is 13.",
            "response_language": ["fon", "deu_Latn", None, "und"],
        }
    )
    for rule in ("robust", "paper"):
        scores = score_table(responses, rule)
        assert scores["response_language"].to_list() == ["fon", "de", "en", None]
        assert scores["faithful"].to_list() == [True, True, False, False]
        assert scores["identified_by"].to_list() == ["given", "given", rule, "given"]


@pytest.mark.parametrize("rule", ["robust", "paper"])
@pytest.mark.parametrize(
    ("asked", "text", "written", "doubt"),
    [
        ("fon", "Gbɛtɔ lɛ bi wɛ nyi mɛɖesusi bo sɔ gbeta ɖokpo ɔ ɖo acɛ kpo yɛyi kpo mɛ: 13.", "fon", True),
        ("nqo", "ߡߐ߱ ߓߍ߯ ߦߋ ߡߐߦߌ ߟߊ߫ ߤߙߐ߬ߦߊ ߣߌ߫ ߞߊ߲ߧߊ ߟߋ߬ ߘߐ߫: 13.", "nqo", True),
        ("fon", "She has thirteen eggs left over after breakfast, so the answer is 13.", "en", False),
        ("fon", "她早餐吃了三个鸡蛋，所以还剩下十三个。答案是13。", "zh", False),
    ],
)
def test_a_language_that_the_identifier_lacks_is_in_doubt_and_is_no_drift(rule, asked, text, written, doubt):
    found = score(text, asked, 13, rule)
    assert (found.correct, found.response_language, found.faithful) == (True, written, written == asked)
    assert (found.doubt == "unknown_language") == doubt


def test_a_users_own_code_or_script():
    languages = {
        "pt-BR": Language(name="Brazilian", keyword="Resposta", script="Latin"),
        "nqo": Language(name="N'Ko", keyword="ߖߊ߬ߓߟߌ", script="Nko"),
    }
    assert score("Ela vende os ovos que sobram no mercado: 9.", "pt_br", 9, languages=languages).joint
    assert score("ߖߊ߬ߓߟߌ ߦߋ߫ 9", "nqo", 9, languages=languages).joint


def test_the_paper_rule_hands_over_only_the_languages_that_it_cannot_tell_apart():
    yoruba = {"yo": Language(name="Yoruba", keyword="Ìdáhùn", script="Latin")}
    for languages in (None, yoruba):
        result = score(SENTENCES["yo"], "yo", 13, "paper", languages=languages)
        assert (result.joint, result.identified_by, result.found_by) == (True, "robust", "last_number")
    assert score(SENTENCES["uk"], "ru", 13, "paper", languages=yoruba).response_language == "ru"


GERMAN = "Die Stadt liegt an einem großen Fluss im Norden.\n"


@pytest.mark.parametrize(
    ("language", "text", "every_line"),
    [
        ("de", GERMAN * 3, True),
        ("de", "Here is a short text about the city for you:\n" + GERMAN * 3, False),
        ("de", "Sure, here it is:\n" + GERMAN * 3, True),
        ("de", GERMAN + "```python\nfor name in the list of all names: print(name)\n```", True),
        ("de", "Sehr gern!", None),
        (
            "zh",
            "这座城市位于北方的一条大河边上。\nThe city lies on a river.\n这里的冬天很冷，夏天却很热。",
            False,
        ),
        ("ja", "東京都内観光名所一覧\nこの町は北の大きな川のそばにあります。", True),
    ],
)
def test_open_prompts_are_judged_line_by_line_too(language, text, every_line):
    result = score(text, language, task="none")
    assert (result.faithful, result.lines_faithful) == (True, every_line)
    assert (result.answer, result.correct, result.joint, result.cause) == (None, None, None, None)


SCRIPTS = {
    "zh-Hant": ("她還剩下十三個雞蛋，這就是答案。", "她还剩下十三个鸡蛋，这就是答案。"),
    "sr-Latn": (
        "Imala je šesnaest jaja i ujutru je pojela tri, pa joj je ostalo trinaest.",
        "Имала је шеснаест јаја и ујутру је појела три, па јој је остало тринаест.",
    ),
    "kk-Latn": (
        "Onyñ on alty jūmyrtqasy boldy, tañerteñ üşeuın jep qoidy.",
        "Оның он алты жұмыртқасы болды, таңертең үшеуін жеп қойды.",
    ),
}
ENGLISH = "She had sixteen eggs and ate three of them in the morning."


@pytest.mark.parametrize("rule", ["robust", "paper"])
@pytest.mark.parametrize("code", SCRIPTS)
def test_a_script_that_is_asked_for_counts(code, rule):
    scores = [score(text, code, rule=rule, task="none") for text in (*SCRIPTS[code], ENGLISH)]
    assert [(s.response_language, s.faithful, s.prose_share) for s in scores] == [
        (code, True, 1),
        (code[:2], False, 0),
        ("en", False, 0),
    ]
    assert all(score(text, code[:2], task="none").faithful for text in SCRIPTS[code])
    assert prompt_words(code)["keyword"] in ("答案", "Odgovor", "Jauap")


def test_a_script_that_the_identifier_lacks_is_in_doubt_and_english_is_not():
    romanised = "Uske paas solah ande the aur usne subah teen kha liye, isliye terah bache hain."
    for text, code in ((SCRIPTS["kk-Latn"][0], "kk"), (romanised, "hi"), (romanised, "hi-Latn")):
        assert score(text, code, task="none").doubt in ("unknown_language", "mixed_language")
        assert score(ENGLISH, code, task="none").doubt is None


def test_a_label_without_a_script_leaves_the_script_to_us():
    rows = pl.DataFrame({"language": "zh-Hant", "response": SCRIPTS["zh-Hant"], "response_language": "zh"})
    assert score_table(rows, "robust", task="none")["faithful"].to_list() == [True, False]


@pytest.mark.parametrize("text", ["Chuvesoltodificaciones", "kehentwopa-3 kehentwopa-4"])
def test_one_word_in_latin_letters_has_no_language(text):
    assert [score(text, code, 3).faithful for code in ("de", "es", "en")] == [False] * 3
