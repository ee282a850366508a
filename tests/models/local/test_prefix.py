"""A response that is made to open with a given text."""

import pytest

from langspan.data.generation import Decoding, Prefix, Request
from langspan.errors import InputError
from langspan.models.backend import in_order, refuse_edits

TEXT = "Решим по шагам."


def answer(model, request):
    return in_order(model._session.generate([request], {}, Decoding(6), None))[0]


def test_the_model_goes_on_from_the_prefix_which_is_part_of_the_response(tiny_model):
    begun = [{"role": "user", "content": "Q"}, {"role": "assistant", "content": TEXT}]
    (rest,) = tiny_model().generate([begun], max_new_tokens=6)
    response = answer(tiny_model(), Request("Q", prefix=Prefix(TEXT)))
    assert (response.text, response.truncated) == (TEXT + rest.text, rest.truncated)
    assert response.reply_tokens == len(TEXT.encode()) + rest.reply_tokens


@pytest.mark.parametrize(
    ("family", "part", "start", "thinks"),
    [
        ("qwen3", "reasoning", f"<think>\n{TEXT}", True),  # the model would write the mark itself
        ("qwen3", "response", TEXT, False),
        ("llama", "reasoning", TEXT, True),  # its template opens the reasoning
        ("llama", None, TEXT, True),
        ("llama", "response", f"\n</think>\n\n{TEXT}", False),
    ],
)
def test_a_prefix_opens_the_part_that_it_names(tiny_model, family, part, start, thinks):
    response = answer(tiny_model(family, thinking=True), Request("Q", prefix=Prefix(TEXT, part)))
    assert response.text.startswith(start) and (response.reply_tokens == 0) == thinks


def test_a_prefix_that_cannot_be_applied_is_refused(tiny_model):
    request = Request("Q", prefix=Prefix(TEXT, "reasoning"))
    with pytest.raises(InputError, match="set `thinking: true`"):
        answer(tiny_model("qwen3", thinking=False), request)
    with pytest.raises(InputError, match="A server cannot apply the prefix"):
        refuse_edits([request], {})
