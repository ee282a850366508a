"""Continuous batching under a token budget: finished requests leave, and waiting ones take their place.

Every decision follows from token counts, never from the clock or from free memory, so the same requests
under the same budget always form the same batches.
"""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import pairwise
from math import inf

from langspan.errors import log
from langspan.models.core.work import Job, Steps, TokenRequest
from langspan.models.engines.fast.kv_cache import GROWTH, KVCache, Scheduled, by_length

MAX_RUNNING = {"cpu": 256, "cuda": 512}
MAX_CACHES = {"cpu": 24, "cuda": 8}  # each KV cache costs an attention call a block; more are merged
CALL_TOKENS = {"cpu": 400, "cuda": inf}  # the padding that costs as much as one more attention call
# A request is admitted with room for its whole output up to this limit, so preemption is rare.
# Under a higher limit it gets room for `RESERVE` tokens: few responses come near such a limit.
SHORT_LIMIT, RESERVE = 1024, 512

# The model, as the scheduler drives it: see `engine.ModelRunner`.
Prefiller = Callable[[Sequence[Scheduled], Sequence[KVCache]], list[int]]
Decoder = Callable[[Sequence[KVCache]], Callable[[], list[int]]]


class Scheduler:
    """One queue for a whole job. `budget` is the most tokens that the KV and prefix caches may hold."""

    def __init__(self, prefill: Prefiller, decoder: Decoder, job: Job, budget: int, device_type: str) -> None:
        self._prefill, self._decoder = prefill, decoder
        self._job, self._budget, self._device = job, budget, device_type
        self._max_running = min(MAX_RUNNING[device_type], job.max_rows or inf)
        limit = job.decoding.max_new_tokens
        self.reserve = limit if limit <= SHORT_LIMIT else RESERVE
        self._waiting: deque[Scheduled] = deque()
        self._preempted: list[Scheduled] = []
        self._caches: list[KVCache] = []
        self._decode: Callable[[], list[int]] | None = None
        self.steps = self.preemptions = self.recomputed = 0

    def run(self, requests: Sequence[Scheduled]) -> Steps:
        """Yield, after each prefill or decoding step, the requests that it finished."""
        self._preempted = [r for r in requests if r.request.output]
        self._waiting = deque(r for r in requests if not r.request.output)
        while self._waiting or self._preempted or self._caches:
            if self._decode is None and (admitted := self._resumable() or self._admissible()):
                yield self._admit(admitted)
                continue
            self._grow()
            self._decode = self._decode or self._decoder(self._caches)
            for cache in self._caches:
                cache.advance()
            self.steps += 1
            yield self._append(self._running(), self._decode())
        if self.preemptions:
            log.warning(
                "The KV cache of %d tokens was full: %d preemptions, for which %d tokens were read again. "
                "Every preempted request kept its tokens.",
                *(self._budget, self.preemptions, self.recomputed),
            )

    def _running(self) -> list[Scheduled]:
        return [r for cache in self._caches for r in cache.requests]

    def _free(self) -> float:
        """The tokens of the budget that are neither held nor promised to a running request."""
        promised = (
            cache.slots * max(cache.capacity, max(r.own for r in cache.requests) + self.reserve)
            for cache in self._caches
        )
        return self._budget - self._prefix_tokens() - sum(promised)

    def _resumable(self) -> list[Scheduled]:
        """The preempted request that has come furthest, once it and all that run have room to grow."""
        if not self._preempted:
            return []
        first, running = max(self._preempted, key=lambda r: len(r.request.output)), len(self._running())
        needed = first.own + len(first.request.output) + (running + 1) * GROWTH
        if running and (running >= self._max_running or needed > self._free()):
            return []
        self._preempted.remove(first)
        self.recomputed += first.prefix + first.own + len(first.request.output)
        return [first]

    def _admissible(self) -> list[Scheduled]:
        """The waiting requests to start now: none, unless enough fit to be worth a KV cache."""
        if self._preempted or not self._waiting:
            return []
        running, free = len(self._running()), self._free()
        count, widest, previous = 0, 0, None
        for r in self._waiting:
            free -= self._prefix_cost(previous, r)
            widest, previous = max(widest, r.own), r
            if running + count == self._max_running or (count + 1) * (widest + self.reserve) > free:
                break
            count += 1
        if running and count < min(len(self._waiting), running / 3):
            return []
        return [self._waiting.popleft() for _ in range(max(count, 1))]

    def _prefix_cost(self, previous: Scheduled | None, r: Scheduled) -> float:
        """The tokens that this request's prefix cache adds to that of the request before it."""
        if previous is None or previous.group != r.group:
            return r.prefix
        if previous.request.arm == r.request.arm:
            return 0
        one, other = self._job.arms[previous.request.arm], self._job.arms[r.request.arm]
        return r.prefix * (1 - (one.fork(other) + 1) / len(one.prefill))

    def _prefix_tokens(self) -> float:
        """A preempted request keeps its prefix cache, which others mostly read too."""
        holders = sorted((*self._running(), *self._preempted), key=lambda r: r.prefill_key)
        return sum(map(self._prefix_cost, [None, *holders], holders))

    def _admit(self, requests: list[Scheduled]) -> list[TokenRequest]:
        for r in requests:
            r.cached = r.own + len(r.request.output)
        caches = [KVCache(list(part)) for part in by_length(requests, CALL_TOKENS[self._device])]
        tokens = self._prefill(requests, caches)
        self._caches += caches
        finished = self._append(requests, tokens)
        while len(self._caches) > MAX_CACHES[self._device]:
            neighbours = pairwise(sorted(self._caches, key=KVCache.longest))
            padding = {(a, b): len(a.requests) * (b.longest() - a.longest()) for a, b in neighbours}
            short, long = min(padding, key=padding.__getitem__)
            long.resize(short)
            self._caches.remove(short)
        return finished

    def _append(self, requests: list[Scheduled], tokens: list[int]) -> list[TokenRequest]:
        """Give each request its next token, and let go of those that end."""
        job, ended = self._job, []
        for r, token in zip(requests, tokens, strict=True):
            if token not in job.end_tokens:
                r.request.output.append(token)
            if token in job.end_tokens or len(r.request.output) == job.decoding.max_new_tokens:
                r.request.finished, r.prefix_cache = True, ()
                ended.append(r)
        job.count_tokens(len(requests))
        if ended:
            self._remove(set(ended))
        return [r.request for r in ended]

    def _remove(self, leaving: set[Scheduled]) -> None:
        self._decode = None
        for cache in self._caches:
            cache.keep([r not in leaving for r in cache.requests])
        self._caches = [cache for cache in self._caches if cache.requests]
        for cache in self._caches:
            if 4 * len(cache.requests) <= 3 * cache.slots and cache.width < cache.capacity:
                cache.resize()

    def _grow(self) -> None:
        """Widen full caches. Past the budget the youngest requests are preempted, but never the last."""
        if all(cache.width < cache.capacity for cache in self._caches):
            return
        sizes: dict[Scheduled, int] = {}
        for cache in self._caches:
            sizes |= dict.fromkeys(cache.requests, cache.next_capacity())
        excess = self._prefix_tokens() + sum(sizes.values()) - self._budget
        preempted = []
        for r in sorted(sizes, key=lambda r: len(r.request.output))[:-1]:
            if excess <= 0:
                break
            preempted.append(r)
            excess -= sizes[r]
        if preempted:
            self.preemptions += len(preempted)
            self._preempted += preempted
            self._remove(set(preempted))
        for cache in self._caches:
            if cache.width == cache.capacity or (preempted and len(cache.requests) < cache.slots):
                cache.resize()
