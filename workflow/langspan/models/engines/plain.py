"""The reference engine: transformers' `generate()` on padded batches, with edits as forward hooks."""

from collections.abc import Sequence
from itertools import groupby, takewhile
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessorList

from langspan.edit import DECODE, PREFILL
from langspan.models.core.hooks import decoder_blocks, hooked
from langspan.models.core.loading import adapted
from langspan.models.core.neurons import with_neurons
from langspan.models.core.sampling import Sampler
from langspan.models.core.work import Job, Steps, TokenRequest, Tokens, batched

ROWS = 16


class PlainEngine:
    """Runs any causal model, one arm and at most `ROWS` requests at a time."""

    name = "plain"

    def __init__(self, network: Any) -> None:
        self._network = network

    def generate(self, job: Job, requests: Sequence[TokenRequest], budget: int) -> Steps:
        """Fill in each request's `output`. Yields those just finished."""

        def size(request: TokenRequest) -> int:
            return len(job.prompts[request.prompt]) + job.decoding.max_new_tokens

        for arm, same_arm in groupby(sorted(requests, key=lambda r: (r.arm, size(r))), lambda r: r.arm):
            adapter = job.arms[arm].adapter
            network = adapted(self._network, adapter) if adapter else self._network
            for batch in batched(same_arm, budget, job.max_rows or ROWS, size):
                for request, output in zip(batch, self._generate(network, job, batch), strict=True):
                    request.output, request.finished = output, True
                yield list(batch)

    @torch.inference_mode()
    def _generate(self, network: Any, job: Job, batch: Sequence[TokenRequest]) -> list[list[int]]:
        arm, sampler, phase = job.arms[batch[0].arm], Sampler(job, batch, network.device), PREFILL
        tokens, mask = self._padded([job.prompts[request.prompt] for request in batch], "left")

        def choose(_so_far: Tensor, logits: Tensor) -> Tensor:
            nonlocal phase
            phase = DECODE
            chosen = torch.tensor(sampler(logits, batch), device=logits.device)
            job.count_tokens(len(batch))
            return torch.full_like(logits, -torch.inf).scatter_(1, chosen[:, None], 0.0)

        ends = sorted(job.end_tokens)
        settings = GenerationConfig(
            max_new_tokens=job.decoding.max_new_tokens,
            do_sample=False,
            use_cache=True,
            eos_token_id=ends or None,
            pad_token_id=ends[0] if ends else 0,
        )
        with (
            with_neurons(network, job.neurons),
            hooked(decoder_blocks(network), lambda block, hidden: arm.at_block(block, phase, hidden)),
        ):
            out = network.generate(
                tokens,
                attention_mask=mask,
                generation_config=settings,
                logits_processor=LogitsProcessorList([choose]),
            )
        new = out[:, tokens.shape[1] :].tolist()
        return [list(takewhile(lambda token: token not in job.end_tokens, row)) for row in new]

    @torch.inference_mode()
    def activations(self, prompts: Sequence[Tokens], picks: Sequence[Sequence[int]], budget: int) -> Tensor:
        """Block outputs at the picked token indices: (prompts, picks, layers, width), on the CPU."""
        order = sorted(range(len(prompts)), key=lambda i: len(prompts[i]))
        parts = [
            self._block_outputs([prompts[i] for i in batch], torch.tensor([picks[i] for i in batch]))
            for batch in batched(order, budget, ROWS, lambda i: len(prompts[i]))
        ]
        return torch.cat(parts)[torch.tensor(order).argsort()]

    def _block_outputs(self, prompts: Sequence[Tokens], picks: Tensor) -> Tensor:
        outputs = []

        def keep(_: int, hidden: Tensor) -> Tensor:
            outputs.append(hidden[torch.arange(len(prompts))[:, None], picks].cpu())
            return hidden

        tokens, mask = self._padded(prompts, "right")  # on the right, padding shifts no position
        with hooked(decoder_blocks(self._network), keep):
            self._network.base_model(input_ids=tokens, attention_mask=mask, use_cache=False)
        return torch.stack(outputs, dim=2)

    def _padded(self, prompts: Sequence[Tokens], side: str) -> tuple[Tensor, Tensor]:
        rows = [torch.tensor(prompt) for prompt in prompts]
        tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1, padding_side=side)
        tokens = tokens.to(self._network.device)
        return tokens.clamp(min=0), (tokens >= 0).long()
