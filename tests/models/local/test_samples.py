"""Several samples of one prompt."""

import pytest

from langspan.data.generation import Decoding, Request
from langspan.models.engines.fast.blocks import Blocks
from references import generate

PROMPTS = [f"{i} Äpfel und {7 * i} Birnen: wie viele Früchte sind das?" for i in range(3)]
SAMPLED = Decoding(8, temperature=1.0)


@pytest.mark.parametrize("max_rows", [None, 4], ids=["in one batch", "in several"])
def test_the_fast_engine_reads_the_prompt_once(tiny_model, monkeypatch, max_rows):
    model, real, read = tiny_model(engine="fast"), Blocks.run, []
    monkeypatch.setattr(Blocks, "run", lambda self, k, h, *rest: read.append(h) or real(self, k, h, *rest))

    def sample(count):
        requests = [Request(prompt, seed=seed) for seed in range(count) for prompt in PROMPTS]
        read.clear()
        generate(model, requests, {}, Decoding(1, temperature=1.0), None, max_rows=max_rows)  # no decoding
        tokens = sum(map(len, read))
        return generate(model, requests, {}, SAMPLED, None, max_rows=max_rows), tokens

    (first, tokens_for_one), (six, tokens_for_six) = sample(1), sample(6)
    assert tokens_for_six == tokens_for_one > 0
    assert six[: len(first)] == first and len(set(six)) > 2 * len(first)
