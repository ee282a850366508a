"""`apply_edits` on a user's own transformers model."""

import pytest
import torch
from transformers import AutoModelForCausalLM

from langspan import InputError
from langspan.models.core.hooks import apply_edits
from references import argmax_loop, random_edit, random_shift

PROMPT = "Zwei Äpfel"
EDITS = {0: random_edit(64, 0), 1: random_shift(64, 0, "decode"), 2: random_shift(64, 1, "all")}


@pytest.fixture(scope="module")
def theirs(checkpoint):
    return AutoModelForCausalLM.from_pretrained(checkpoint("qwen2"))


@pytest.mark.parametrize(
    "options", [{}, {"use_cache": False}, {"prefill_chunk_size": 7}, {"prompt_lookup_num_tokens": 3}]
)
def test_generate_gives_the_engines_tokens_and_the_model_is_left_as_it_was(tiny_model, theirs, options):
    tokens = torch.tensor([tiny_model()._session.tokenizer.encode(PROMPT)])

    def written():
        return tuple(theirs.generate(tokens, max_new_tokens=6, **options)[0, tokens.shape[1] :].tolist())

    with apply_edits(theirs, EDITS):
        assert written() == written() == argmax_loop(tiny_model(), PROMPT, EDITS, 6)
    assert written() == argmax_loop(tiny_model(), PROMPT, {}, 6) and "generate" not in vars(theirs)


def test_in_a_loop_of_ones_own_the_calls_that_extend_a_cache_are_decoding(tiny_model, theirs):
    tokens, cache, written = torch.tensor([tiny_model()._session.tokenizer.encode(PROMPT)]), None, []
    with apply_edits(theirs, EDITS):
        for _ in range(4):
            output = theirs(tokens, past_key_values=cache)
            tokens, cache = output.logits[:, -1:].argmax(-1), output.past_key_values
            written.append(tokens.item())
    assert tuple(written) == argmax_loop(tiny_model(), PROMPT, EDITS, 4)


def test_what_does_not_fit_is_refused(tiny_model, theirs):
    with pytest.raises(InputError, match="width 32"), apply_edits(theirs, {1: random_shift(32, 0)}):
        pass
    with pytest.raises(InputError, match="takes a transformers model"), apply_edits(tiny_model(), EDITS):
        pass
