"""The fast engine: groups prompts by their shared prefix, and runs the model for the scheduler."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor

from langspan.edit import DECODE, PREFILL
from langspan.models.core.arms import Editor
from langspan.models.core.sampling import next_tokens
from langspan.models.core.script_mask import Masker
from langspan.models.core.work import Job, TokenRequest, Tokens, batched
from langspan.models.engines.fast.blocks import Blocks
from langspan.models.engines.fast.decode import DecodeStep
from langspan.models.engines.fast.kv_cache import KVCache, Scheduled
from langspan.models.engines.fast.lora import Loras
from langspan.models.engines.fast.packing import PackedPrompts
from langspan.models.engines.fast.prefill import Prefill, Prefilled
from langspan.models.engines.fast.prefixes import shared_prefixes
from langspan.models.engines.fast.scheduler import Scheduler

CHUNK_TOKENS = {"cpu": 768, "cuda": 8192}  # enough for full-rate products; on a CPU, few enough for its cache

Sampler = Callable[[Tensor, Sequence[Scheduled]], list[int]]


class PrefixGroup(NamedTuple):
    """Prompts that share `prefix` tokens, shortest first, and the arms that all of them are asked under."""

    prefix: int
    prompts: list[int]
    arms: tuple[int, ...]


class FastEngine:
    """Continuous batching on the model's own blocks, with a prefix cache that arms share."""

    name = "fast"

    def __init__(self, network: Any) -> None:
        self._network, self.blocks = network, Blocks(network)

    @torch.inference_mode()
    def generate(
        self, job: Job, requests: Sequence[TokenRequest], budget: int, sampler: Sampler | None = None
    ) -> Iterator[list[TokenRequest]]:
        groups, queue = plan(job, requests, budget)
        sampler = sampler or (
            lambda logits, rows: next_tokens(logits, job.decoding, [r.stream for r in rows])
        )
        adapters = list(dict.fromkeys(arm.adapter for arm in job.arms if arm.adapter))
        blocks = Blocks(self._network, Loras(self._network, adapters)) if adapters else self.blocks
        runner = ModelRunner(blocks, job, groups, _chunk_tokens(blocks, budget), sampler)
        yield from Scheduler(runner, job, budget, self.blocks.device.type).run(queue)

    @torch.inference_mode()
    def activations(self, prompts: Sequence[Tokens], picks: Sequence[Sequence[int]], budget: int) -> Tensor:
        order, outputs = [], []
        for group in shared_prefixes([p[: min(picked)] for p, picked in zip(prompts, picks, strict=True)]):
            members = sorted(group.members, key=lambda i: len(prompts[i]))
            packed = PackedPrompts(
                [prompts[i] for i in members],
                group.prefix,
                [picks[i] for i in members],
                _chunk_tokens(self.blocks, budget),
                None,
                self.blocks.device,
            )
            outputs.append(Prefill(self.blocks, packed).activations().unflatten(0, (len(members), -1)).cpu())
            order += members
        return torch.cat(outputs)[torch.tensor(order).argsort()]


def plan(
    job: Job, requests: Sequence[TokenRequest], budget: int
) -> tuple[list[PrefixGroup], list[Scheduled]]:
    """The prefix groups, and the requests in the order that shares most: by group, then by arm."""
    groups = list(_prefix_groups(job.prompts, [r for r in requests if not r.output], budget))
    places = {p: (g, member) for g, group in enumerate(groups) for member, p in enumerate(group.prompts)}
    queue = []
    for request in requests:
        if request.output:  # begun before a restart, whose prefix cache is gone
            groups.append(PrefixGroup(0, [request.prompt], (request.arm,)))
        group, member = (len(groups) - 1, 0) if request.output else places[request.prompt]
        prefix = groups[group].prefix
        own = len(job.prompts[request.prompt]) - prefix
        limit = own + job.decoding.max_new_tokens - 1  # the last token is never fed back
        queue.append(Scheduled(request, group, member, prefix, own, limit, request.stream()))
    return groups, sorted(queue, key=lambda r: (*r.prefill_key, r.member, r.request.seed))


def _prefix_groups(
    prompts: Sequence[Tokens], requests: Sequence[TokenRequest], budget: int
) -> Iterator[PrefixGroup]:
    arms_of, alike = defaultdict(set), defaultdict(list)
    for request in requests:
        arms_of[request.prompt].add(request.arm)
    for prompt in sorted(arms_of):
        alike[tuple(sorted(arms_of[prompt]))].append(prompt)
    for arms, indices in alike.items():
        for shared in shared_prefixes([prompts[i][:-1] for i in indices]):  # a request owns its last token
            own = {indices[i]: len(prompts[indices[i]]) - shared.prefix for i in shared.members}
            for members in batched(sorted(own, key=own.__getitem__), own.__getitem__, budget // 4):
                yield PrefixGroup(shared.prefix, members, arms)


class ModelRunner:
    """The scheduler's `Runner` for a real model. It keeps the prefill of the latest group and arm only."""

    def __init__(
        self, blocks: Blocks, job: Job, groups: Sequence[PrefixGroup], chunk_tokens: int, sampler: Sampler
    ) -> None:
        self._blocks, self._job, self._groups = blocks, job, groups
        self._chunk_tokens, self._sampler, self._editor = chunk_tokens, sampler, Editor()
        self._prefills: dict[int, Prefill] = {}
        self._results: dict[tuple[int, int], Prefilled] = {}
        self._masker = job.mask and Masker(job.mask)

    def _choose(self, logits: Tensor, requests: Sequence[Scheduled]) -> list[int]:
        if self._masker:
            logits = self._masker(logits, {r: r.request.output for r in requests})
        return self._sampler(logits, requests)

    def decoder(self, caches: Sequence[KVCache]) -> Callable[[], list[int]]:
        step = DecodeStep(self._blocks, caches, self._job.arms, self._editor)

        def decode() -> list[int]:
            self._use_adapters(step.requests)
            return self._choose(step.logits(), step.requests)

        return decode

    def _use_adapters(self, rows: Sequence[Scheduled]) -> None:
        if self._blocks.loras:
            self._blocks.loras.use([self._job.arms[r.request.arm].adapter for r in rows])

    def prefill(self, requests: Sequence[Scheduled], caches: Sequence[KVCache]) -> list[int]:
        if requests[0].request.output:
            hidden = [self._recompute(r, caches) for r in requests]
        else:
            hidden = [
                self._start(list(same), caches) for _, same in groupby(requests, lambda r: r.prefill_key)
            ]
        return self._choose(self._blocks.logits(torch.cat(hidden)), requests)

    def _start(self, requests: list[Scheduled], caches: Sequence[KVCache]) -> Tensor:
        """Prefill requests of one group and arm. Returns the last block's output at their last tokens."""
        key = index, arm = requests[0].prefill_key
        if key not in self._results:
            self._results.clear()  # each goes before the next is made
            if index not in self._prefills:
                self._prefills.clear()
                group = self._groups[index]
                packed = self._packed([self._job.prompts[i] for i in group.prompts], group.prefix)
                self._prefills[index] = Prefill(self._blocks, packed, [self._job.arms[i] for i in group.arms])
            self._use_adapters(requests[:1])
            self._results[key] = self._prefills[index].run(self._job.arms[arm])
        result, starts = self._results[key], self._prefills[index].packed.starts
        for cache in caches:
            cache.fill({r: starts[r.member] for r in requests}, result.caches)
        for r in requests:
            r.prefix_cache = result.prefix_cache
        self._job.count_tokens(0)
        last = result.hidden[0][[r.member for r in requests]]
        return Editor().at_block(result.arm, len(self._blocks) - 1, PREFILL, last)

    def _recompute(self, r: Scheduled, caches: Sequence[KVCache]) -> Tensor:
        """Read a preempted request's prompt and output in one pass, each under the edits of its phase."""
        prompt, arm = self._job.prompts[r.request.prompt], self._job.arms[r.request.arm]
        packed = self._packed([(*prompt, *r.request.output)], r.prefix)
        self._use_adapters([r])
        result = Prefill(self._blocks, packed).run(arm, output_start=len(prompt))
        for cache in caches:
            cache.fill({r: r.prefix}, result.caches)
        r.prefix_cache = r.prefix_cache or result.prefix_cache
        return self._editor.at_block(arm, len(self._blocks) - 1, DECODE, result.hidden[0])

    def _packed(self, prompts: Sequence[Tokens], prefix: int) -> PackedPrompts:
        lasts = [[len(prompt) - 1] for prompt in prompts]
        return PackedPrompts(
            prompts, prefix, lasts, self._chunk_tokens, self._job.max_rows, self._blocks.device
        )


def _chunk_tokens(blocks: Blocks, budget: int) -> int:
    return min(CHUNK_TOKENS[blocks.device.type], max(budget // 4, 16))
