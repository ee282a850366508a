"""The fast engine: groups prompts by their shared prefix, and runs the model for the scheduler."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import torch
from more_itertools import map_reduce
from torch import Tensor

from langspan.edit import DECODE, PREFILL
from langspan.models.core.sampling import Sampler
from langspan.models.core.work import Job, Steps, TokenRequest, Tokens, batched
from langspan.models.engines.fast.blocks import Blocks
from langspan.models.engines.fast.decode import DecodeStep
from langspan.models.engines.fast.kv_cache import KVCache, Scheduled
from langspan.models.engines.fast.prefill import Prefill
from langspan.models.engines.fast.scheduler import Scheduler

OVERHEAD = 64  # what one more group costs, as tokens of prefill


class SharedPrefix(NamedTuple):
    """Prompts, by index, whose first `prefix` tokens are the same."""

    prefix: int
    members: tuple[int, ...]

    @property
    def saving(self) -> int:
        return (len(self.members) - 1) * self.prefix - OVERHEAD


class PrefixGroup(NamedTuple):
    """Prompts that share `prefix` tokens, shortest first, and the arms that all of them are asked under."""

    prefix: int
    prompts: Sequence[int]
    arms: tuple[int, ...]


class FastEngine:
    """Continuous batching on the model's own blocks, with a prefix cache that arms share."""

    name = "fast"

    def __init__(self, network: Any) -> None:
        self._network, self.blocks = network, Blocks(network)

    @torch.inference_mode()
    def generate(self, job: Job, requests: Sequence[TokenRequest], budget: int) -> Steps:
        groups, queue = plan(job, requests, budget)
        adapters = list(dict.fromkeys(arm.adapter for arm in job.arms if arm.adapter))
        blocks = Blocks(self._network, adapters) if adapters else self.blocks
        runner = ModelRunner(blocks, job, groups, budget, Sampler(job, requests, blocks.device))
        yield from Scheduler(runner.prefill, runner.decoder, job, budget, blocks.device.type).run(queue)

    @torch.inference_mode()
    def activations(self, prompts: Sequence[Tokens], picks: Sequence[Sequence[int]], budget: int) -> Tensor:
        order, outputs = [], []
        for group in shared_prefixes([p[: min(picked)] for p, picked in zip(prompts, picks, strict=True)]):
            members = sorted(group.members, key=lambda i: len(prompts[i]))
            own, picked = [prompts[i] for i in members], [picks[i] for i in members]
            found = Prefill(self.blocks, own, group.prefix, picked, budget).activations()
            outputs.append(found.unflatten(0, (len(members), -1)).cpu())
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
        # One that was begun before a restart is in no group, since its prefix cache is gone.
        group, member = (len(groups), 0) if request.output else places[request.prompt]
        prefix = 0 if request.output else groups[group].prefix
        own = len(job.prompts[request.prompt]) - prefix
        limit = own + job.decoding.max_new_tokens - 1  # the last token is never fed back
        queue.append(Scheduled(request, group, member, prefix, own, limit))
    return groups, sorted(queue, key=lambda r: (*r.prefill_key, r.member, r.request.seed))


def _prefix_groups(
    prompts: Sequence[Tokens], requests: Sequence[TokenRequest], budget: int
) -> Iterator[PrefixGroup]:
    arms_of = map_reduce(requests, lambda r: r.prompt, lambda r: r.arm, set)
    alike = map_reduce(sorted(arms_of), lambda prompt: tuple(sorted(arms_of[prompt])))
    for arms, indices in alike.items():
        for shared in shared_prefixes([prompts[i][:-1] for i in indices]):  # a request owns its last token
            own = {indices[i]: len(prompts[indices[i]]) - shared.prefix for i in shared.members}
            shortest_first = sorted(own, key=own.__getitem__)
            for members in batched(shortest_first, budget // 4 or 1, get_len=own.__getitem__):
                yield PrefixGroup(shared.prefix, members, arms)


def shared_prefixes(heads: Sequence[Tokens]) -> list[SharedPrefix]:
    """Partition prompts, given as the part of each that may be shared, so that few tokens are computed.

    This walks the prompts' trie from the leaves. At each branching, the groups below that would save
    more with this shorter prefix in common become one.
    It compares token ids: text can merge across a prefix's end.
    """
    order = sorted(range(len(heads)), key=heads.__getitem__)
    branchings: list[tuple[int, list[SharedPrefix]]] = []
    groups: list[SharedPrefix] = []
    for place, i in enumerate(order):
        groups = [SharedPrefix(len(heads[i]), (i,))]
        depth = _common(heads[i], heads[order[place + 1]]) if place + 1 < len(order) else -1
        while branchings and branchings[-1][0] > depth:
            prefix, earlier = branchings.pop()
            groups = _joined(earlier + groups, prefix)
        if branchings and branchings[-1][0] == depth:
            branchings[-1][1].extend(groups)
        else:
            branchings.append((depth, groups))
    return groups


def _joined(groups: list[SharedPrefix], prefix: int) -> list[SharedPrefix]:
    joining = [group for group in groups if len(group.members) * prefix >= group.saving]
    joined = SharedPrefix(prefix, tuple(i for group in joining for i in group.members))
    if len(joining) < 2 or joined.saving < sum(group.saving for group in joining):
        return groups
    return [group for group in groups if len(group.members) * prefix < group.saving] + [joined]


def _common(a: Tokens, b: Tokens) -> int:
    return bisect_left(range(1, min(len(a), len(b)) + 1), True, key=lambda n: a[:n] != b[:n])


class ModelRunner:
    """Runs the model for the scheduler. It keeps the prefill of the latest group only."""

    def __init__(
        self, blocks: Blocks, job: Job, groups: Sequence[PrefixGroup], budget: int, sampler: Sampler
    ) -> None:
        self._blocks, self._job, self._groups = blocks, job, groups
        self._budget, self._sampler = budget, sampler
        self._prefills: dict[int, Prefill] = {}

    def decoder(self, caches: Sequence[KVCache]) -> Callable[[], list[int]]:
        """A function that chooses the next token of every request, for as long as none joins or leaves."""
        step = DecodeStep(self._blocks, caches, self._job.arms)
        requests = [r.request for r in step.requests]
        self._blocks.loras.use([self._job.arms[request.arm].adapter for request in requests])
        return lambda: self._sampler(step.logits(), requests)

    def prefill(self, requests: Sequence[Scheduled], caches: Sequence[KVCache]) -> list[int]:
        """Read the requests' prompts and outputs so far into `caches`, and choose each one's next token."""
        hidden = [self._read(list(same), caches) for _, same in groupby(requests, lambda r: r.prefill_key)]
        return self._sampler(self._blocks.logits(torch.cat(hidden)), [r.request for r in requests])

    def _read(self, requests: list[Scheduled], caches: Sequence[KVCache]) -> Tensor:
        """Prefill requests of one group and arm. Returns the last block's output at their last tokens."""
        job, first = self._job, requests[0]
        arm, output = job.arms[first.request.arm], first.request.output
        self._blocks.loras.use([arm.adapter])
        if output:  # a preempted request comes alone, and its prompt and output are read in one pass
            prompt = job.prompts[first.request.prompt]
            prefill, members = self._prefill([(*prompt, *output)], first.prefix), [0]
            result = prefill.run(arm, output_start=len(prompt))
        else:
            prefix, prompts, arms = self._groups[first.group]
            if first.group not in self._prefills:
                self._prefills.clear()  # it goes before the next is made
                self._prefills[first.group] = self._prefill([job.prompts[i] for i in prompts], prefix)
            prefill, members = self._prefills[first.group], [r.member for r in requests]
            result = prefill.run(arm, [job.arms[i] for i in arms if i >= first.request.arm])
        for cache in caches:
            cache.fill({r: prefill.starts[i] for r, i in zip(requests, members, strict=True)}, result.caches)
        for r in requests:
            r.prefix_cache = r.prefix_cache or result.prefix_cache
        job.count_tokens(0)
        return arm.at_block(len(self._blocks) - 1, DECODE if output else PREFILL, result.hidden[0][members])

    def _prefill(self, prompts: Sequence[Tokens], prefix: int) -> Prefill:
        lasts = [[len(prompt) - 1] for prompt in prompts]
        return Prefill(self._blocks, prompts, prefix, lasts, self._budget, self._job.max_rows)
