"""Spans, and the measures that are read from them. The texts here are model-written."""

import doctest
import io
import lzma

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from py3langid import rank

from langspan import InputError, score, spans
from langspan.project import ROOT
from langspan.scoring.identification import identifier
from langspan.scoring.identification.identifier import WordModel, likelihoods
from langspan.scoring.identification.switching import _best_stretches

GERMAN = "Zuerst rechnen wir aus, wie viele Eier sie noch übrig hat. "
ENGLISH = "Then we multiply that number by the price of each egg."


def pieces(text, language):
    return [(text[span.start : span.end].strip(), span.language, span.kind) for span in spans(text, language)]


def test_the_manuals_example():
    text = (ROOT / "docs" / "languages.md").read_text(encoding="utf-8").replace("```", "")
    example = doctest.DocTestParser().get_doctest(text, {}, "languages.md", None, None)
    assert doctest.DocTestRunner().run(example) == (0, 3)


def test_a_switch_is_found_at_its_word():
    assert pieces(GERMAN + ENGLISH, "de") == [(GERMAN.strip(), "de", "prose"), (ENGLISH, "en", "prose")]
    assert pieces("Это очень простой example для нашего теста.", "ru")[1] == ("example", "en", "prose")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("$x^2 + \\frac{1}{2}$", "math"),
        ("12 km/h", "math"),
        ("`print(total)`", "code"),
        ("total_price", "code"),
        ("Microsoft Office", "name"),
    ],
)
def test_mathematics_code_and_names_have_no_language(text, kind):
    whole = f"Для этого мы возьмём {text} и посчитаем всё заново."
    assert [piece[1:] for piece in pieces(whole, "ru")] == [("ru", "prose"), (None, kind), ("ru", "prose")]
    assert score(whole, "ru", task="none").first_switch is None


@pytest.mark.parametrize(
    "text",
    [
        'Here it is:\n```json\n{"title": "Comment faire du café", "steps": ["Faites bouillir."]}\n```',
        '{"final answer text": "Il faut faire chauffer de l\'eau.", "further remarks": "Rien de plus."}',
        "```\nIl faut compter les pommes.\nDonc 2 + 2 = 4 pommes.\nVoilà la réponse.\nC'est tout.\n```",
    ],
)
def test_prose_in_json_or_in_a_bare_fence_is_prose(text):
    assert score(text, "fr", task="none").response_language == "fr"


@given(
    st.text(max_size=200) | st.lists(st.sampled_from([GERMAN, ENGLISH, "$", "`", "猫", "\n"])).map("".join)
)
def test_spans_cover_any_text_in_order(text):
    found = spans(text, "de")
    assert "".join(text[span.start : span.end] for span in found) == text
    assert all(span.start < span.end and (span.language is None or span.kind == "prose") for span in found)


def test_a_language_that_cannot_be_identified_is_refused():
    with pytest.raises(InputError):
        spans(GERMAN, "no such language")


@pytest.mark.parametrize("before", ["", "<think>Let me see.</think>", "<|im_start|>", "U\u0308ber alles: "])
def test_the_first_switch_is_a_place_in_the_whole_response(before):
    text = before + GERMAN + ENGLISH
    assert text[score(text, "de", task="none").first_switch :] == ENGLISH


@pytest.mark.parametrize(
    ("text", "lines", "words"),
    [
        ("Сначала мы считаем, сколько яиц осталось.\nOK then", True, True),
        ("Сначала мы считаем, сколько eggs осталось у неё.", True, False),
        ("Сначала мы открываем Microsoft Excel и считаем там.", True, True),
        (f"Сначала мы считаем, сколько яиц осталось.\n{ENGLISH}", False, None),
        ("Совсем коротко.", None, None),
    ],
)
@pytest.mark.parametrize(("task", "gold"), [("none", None), ("number", 1)])
def test_line_and_word_pass_rates(text, lines, words, task, gold):
    result = score(text, "ru", gold, task=task)
    assert (result.lines_faithful, result.words_faithful) == (lines, words)


@pytest.mark.parametrize(
    "loop", ["und dann " * 60, GERMAN * 8, "".join(f"Schritt {n}: Wir rechnen weiter.\n" for n in range(40))]
)
def test_a_reply_that_is_mostly_a_loop_has_no_language(loop):
    result = score("Wir beginnen so. " + loop, "de", 18)
    assert (result.looping, result.response_language, result.faithful, result.cause) == (
        True,
        None,
        False,
        "loop",
    )


@pytest.mark.parametrize(
    "text",
    [GERMAN + "-" * 150 + "\n" + GERMAN, GERMAN + "".join(f"\nTag {n}: {n * n} Eier" for n in range(8))],
)
def test_rules_and_short_lists_are_no_loops(text):
    result = score(text, "de", 18)
    assert (result.looping, result.faithful) == (False, True)


@pytest.mark.parametrize("word", ["rechnen", "multiply", "çalışacağım"])
def test_a_words_likelihoods_are_those_that_py3langid_gives(word):
    codes = ("de", "en", "tr")
    theirs = np.array([dict(rank(f" {word} "))[code] for code in codes])
    assert likelihoods(f" {word} ", codes) == dict(zip(codes, theirs, strict=True))
    ours = WordModel(codes).likelihoods([word])[0]
    assert ours == pytest.approx(theirs - theirs.max(), abs=0.05)  # `rank` adds priors that differ by 0.04


@pytest.mark.parametrize("count", [1, 8, 9, 50, 301])
def test_the_best_stretch_is_found_within_and_across_blocks(count):
    leads = np.random.default_rng(count).normal(np.linspace(-2, 0.5, 12), 2, (count, 12))
    sums = np.vstack([np.zeros(12), leads.cumsum(axis=0)])
    best = np.max([(sums[start:] - sums[start]).max(axis=0) for start in range(count)], axis=0)
    assert _best_stretches(leads) == pytest.approx(best)


def test_no_state_of_the_unpacked_copy_changes_the_model(tmp_path, monkeypatch, caplog):
    tables = {name: np.arange(10_000) + number for number, name in enumerate(identifier._TABLES)}

    def install():
        plain = io.BytesIO()
        np.savez(plain, **tables)
        (tmp_path / "model.xz").write_bytes(lzma.compress(plain.getvalue(), preset=0))

    def warnings():
        caplog.clear()
        assert np.array_equal(identifier._tables(), list(tables.values()))
        return caplog.text

    monkeypatch.setattr(identifier, "MODEL_FILE", tmp_path / "model.xz")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    install()
    assert not warnings()
    (copy,) = (tmp_path / "langspan").iterdir()
    whole, pickled = copy.read_bytes(), io.BytesIO()
    np.savez(pickled, **{name: table.astype(object) for name, table in tables.items()})
    for damaged in (
        b"",
        whole[: len(whole) // 2],
        whole[:5000] + b"damage" + whole[5006:],
        whole.replace(b"(10000,)", b"(1000 ,)", 1),
        whole.replace(b"out_feat.npy", b"out_feet.npy"),
        pickled.getvalue(),
    ):
        copy.write_bytes(damaged)
        assert str(copy) in warnings() and copy.read_bytes() == whole
    with monkeypatch.context() as patch:
        patch.delattr(lzma, "decompress")
        assert not warnings()
    tables["ptc"] += 1  # another release of py3langid
    install()
    assert not warnings()
    monkeypatch.setenv("XDG_CACHE_HOME", str(copy))  # a file, in which no folder can be made
    assert "XDG_CACHE_HOME" in warnings()


@pytest.mark.parametrize("ending", ["(", "_", "1"])
def test_a_very_long_word_that_is_no_loop_is_read(ending):
    """Anything quadratic would not return."""
    word = "".join(np.random.default_rng(0).choice(list("acgt"), 2**19))
    assert spans(f"{word}{ending} {ENGLISH}", "en")[-1].language
