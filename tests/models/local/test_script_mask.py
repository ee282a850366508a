"""The tokens that `script: only` leaves, and what the engines write under it."""

from functools import cache

import pytest
import regex
from tokenizers import Tokenizer, decoders, models
from transformers import PreTrainedTokenizerFast

from langspan.data.generation import Decoding, Request, Script
from langspan.models.backend import in_order
from langspan.models.core.script_mask import BANNED, script_mask, state_after
from langspan.models.options import ModelOptions
from langspan.models.tokenizer import ChatTokenizer

PIECES = [b" the", b"frac", b"\\frac{", " да".encode(), "ไท".encode()[:5], "ไท".encode()[2:], "аa".encode()]
SPELLINGS = [*(bytes([byte]) for byte in range(256)), *PIECES, b""]
END = len(SPELLINGS) - 1


@cache
def mask_of(*names, lone=False):
    return script_mask(Script(names, lone), SPELLINGS, {END})


def writable(mask, *parts):
    """Text goes byte by byte, and bytes as the one token that they are."""
    tokens = [[256 + PIECES.index(p)] if isinstance(p, bytes) else p.encode() for p in parts]
    return state_after(mask, [*(token for own in tokens for token in own), END]) != BANNED


@pytest.mark.parametrize(
    ("names", "own", "others"),
    [
        (["Cyrillic"], "Отве́т: ёж", "aäα中ไ"),
        (["Thai"], "คำตอบ", "aकবລ"),  # Devanagari, Bengali and Lao start with the same byte
        (["Hiragana", "Katakana", "Han"], "答えはケーキ𠮷。", "aＡ한я"),
        (["Latin"], "Äpfel, apples, ẹ̀kọ́", "я中α\ue000"),
    ],
)
def test_own_letters_digits_and_mathematics_stay_and_no_other_letter_can_be_spelt(names, own, others):
    mask = mask_of(*names)
    assert writable(mask, own, r" 3 × 4 − ৩ ≈ π² € \(\frac{1}{2}\cdot 5 \le \left(\boxed{7}\right)\)")
    assert not any(writable(mask, own, letter) for letter in others)


def test_a_token_is_judged_by_its_bytes_and_by_what_came_before():
    thai, russian = mask_of("Thai"), mask_of("Cyrillic")
    assert (
        state_after(thai, [256 + 4, "ท".encode()[2], END]) != BANNED
    )  # a character and a half, and then its end
    assert state_after(thai, [*"ไ".encode()[:2], 256 + 5, END]) != BANNED
    assert not writable(thai, PIECES[4]) and not writable(thai, PIECES[5])
    assert writable(russian, " да".encode(), b"\\frac{", "1}\\", b"frac")
    assert not any(writable(russian, piece) for piece in (b" the", b"frac", "аa".encode()))
    assert not any(writable(russian, text) for text in (r"\fra", r"\the", r"\fraction", "x"))


def test_a_lone_letter_is_a_variable_or_an_option_and_no_word():
    mask = mask_of("Han", lone=True)
    assert writable(mask, "答案是B，2x + y")
    assert not writable(mask, "an") and not writable(mask, "B", b"frac")


def test_every_state_has_a_way_on():
    mask = mask_of("Thai")
    assert (mask[mask[mask != BANNED]] != BANNED).any(axis=1).all()


def test_sentencepiece_tokens_have_their_bytes(checkpoint):
    tokenizer = ChatTokenizer(ModelOptions(str(checkpoint("qwen2"))))
    assert b"".join(map(tokenizer.spellings().__getitem__, tokenizer.encode_text("Ä ไ"))) == "Ä ไ".encode()
    core = Tokenizer(models.BPE({"<0xE0>": 0, "▁да": 1, "</s>": 2}, [], byte_fallback=True))
    core.decoder = decoders.ByteFallback()
    tokenizer.raw = PreTrainedTokenizerFast(tokenizer_object=core, eos_token="</s>")
    byte, word, *without_text = tokenizer.spellings()
    assert (byte, word, set(without_text)) == (b"\xe0", " да".encode(), {b""})


@pytest.mark.parametrize("decoding", [Decoding(24), Decoding(24, temperature=2.0)])
def test_both_engines_write_the_same_under_a_mask_and_leave_other_requests_alone(tiny_model, decoding):
    free = [Request(f"Frage {n}", seed=n) for n in range(6)]
    masked = [Request(r.prompt, seed=r.seed, script=Script(("Thai",))) for r in free]
    fast, plain = (
        in_order(tiny_model(engine=engine)._session.generate([*masked, *free], {}, decoding, None))
        for engine in ("fast", "plain")
    )
    assert fast == plain
    assert fast[6:] == in_order(tiny_model(engine="fast")._session.generate(free, {}, decoding, None))
    foreign = regex.compile(r"[\p{L}--\p{Thai}--\p{Common}--π]|\ufffd(?!$)", regex.V1)
    written = [regex.sub(r"\\[a-z]+|</?think>", "", response.text) for response in fast]
    assert [bool(foreign.search(text)) for text in written] == [False] * 6 + [True] * 6
