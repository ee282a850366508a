"""Follows the batches of vLLM's model runner, which has no documented way to be asked for them.

All that langspan needs of a runner is here. The tests look for each of these names in vLLM's newest wheel.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor


class Batch(NamedTuple):
    """One step: its `requests` by their index in the job, and their `counts` of tokens.

    `positions` and `tokens` are on the device, with one request's after another's, and then any padding.
    """

    requests: np.ndarray
    counts: np.ndarray
    positions: Tensor
    tokens: Tensor


def _index(request: Any) -> int:
    """The runner's own warm-up requests have none."""
    return int((request.sampling_params.extra_args or {}).get("index", -1))


def follow_second_runner(runner: Any, before_step: Callable[[Batch], None]) -> None:
    """A request keeps its row until it ends or is preempted. Its draws follow from its seed and position."""
    requests = np.full(runner.max_num_reqs, -1)
    add_requests, prepare_inputs = runner.add_requests, runner.prepare_inputs

    def add(scheduled: Any) -> None:
        add_requests(scheduled)
        for new in scheduled.scheduled_new_reqs:
            requests[runner.req_states.req_id_to_index[new.req_id]] = _index(new)

    def prepare(*arguments: Any, **options: Any) -> Any:
        batch = prepare_inputs(*arguments, **options)
        indices = requests[batch.idx_mapping_np]
        before_step(Batch(indices, batch.num_scheduled_tokens, batch.positions, batch.input_ids))
        return batch

    runner.add_requests, runner.prepare_inputs = add, prepare


def follow_first_runner(
    runner: Any, before_step: Callable[[Batch], None], seeds: Callable[[], Tensor]
) -> None:
    """For a CPU build that has no other. Its own draws follow from how many came before, so a resumed
    response would repeat them. These follow from the job's `seeds` and the position."""
    from vllm.v1.sample.ops.topk_topp_sampler import apply_top_k_top_p

    prepare_inputs, keys = runner._prepare_inputs, np.zeros(runner.max_num_reqs, np.int64)

    def prepare(scheduled: Any, counts: np.ndarray) -> Any:
        prepared = prepare_inputs(scheduled, counts)
        indices = np.array([_index(runner.requests[name]) for name in runner.input_batch.req_ids])
        before_step(Batch(indices, counts, runner.positions, runner.input_ids.gpu))
        last = runner.positions.numpy()[counts.cumsum() - 1]
        keys[: len(last)] = _scrambled(_scrambled(seeds().numpy()[indices]) + last)
        runner.input_batch.generators.clear()  # vLLM would wind them back, which a CPU's cannot do
        return prepared

    def draw(logits: Tensor, _generators: Any, top_k: Tensor | None, top_p: Tensor | None) -> Any:
        allowed = apply_top_k_top_p(logits, top_k, top_p).float()
        return torch.ops._C.fused_gumbel_argmax(allowed, torch.from_numpy(keys[: len(logits)])), None

    runner._prepare_inputs, runner.sampler.topk_topp_sampler.forward = prepare, draw


def _scrambled(numbers: np.ndarray) -> np.ndarray:
    """SplitMix64's hash, which puts neighbours far apart."""
    bits = numbers.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits.astype(np.int64)
