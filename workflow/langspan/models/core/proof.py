"""The proof, at every start of an engine, that it applies edits and adapters as transformers does.

An engine that loses a hook runs unedited without a word, and an edit of the wrong tensor still changes the
text. So both read the same few tokens in one batch: unedited, and with one block edited in prefill or in
decoding. Their logits must agree far better than the edits change them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from langspan.data.generation import Decoding
from langspan.edit import DECODE, PREFILL, Edit
from langspan.models.core.hooks import decoder_blocks, hooked
from langspan.models.core.loading import adapted
from langspan.models.core.work import Arm, Job, Steps, TokenRequest, Tokens, checked_arm

STEPS, WATCHED = 3, 128  # tokens generated; tokens of the vocabulary whose logits are compared
# The share of an edit's effect that rounding may explain. A lost edit has an error of 1.
LIMITS = {torch.float32: 0.02, torch.bfloat16: 0.3}
ROUNDINGS, LEAST_ROUNDING = 3, 1e-5  # an adapter may round so many times worse than the bare model


@dataclass(frozen=True)
class Reference:
    """transformers' `logits` (arms, `STEPS`, watched tokens) for the one prompt of `job`.

    The job's first arm is the bare model. Each of the others has one edit, or an adapter.
    """

    job: Job
    logits: np.ndarray
    limit: float

    def read(self, run: Callable[[Job, list[TokenRequest]], Steps], *beside: Tokens) -> np.ndarray:
        """The same from the engine that `run` starts, with any prompts `beside` ours in its batch."""
        job = replace(self.job, prompts=[*self.job.prompts, *beside])
        requests = [TokenRequest(p, arm, 0) for p in range(len(job.prompts)) for arm in range(len(job.arms))]
        list(run(job, requests))
        return np.array([request.logits for request in requests if request.prompt == 0])

    def errors(self, found: np.ndarray) -> list[float]:
        """Each arm's distance from transformers, as a share of its effect. The first is held to the least
        effect of an edit. An adapter may have next to none, and is then held to the first arm's rounding."""
        distances = [_distance(theirs, ours) for theirs, ours in zip(found, self.logits, strict=True)]
        effects = [_distance(logits, self.logits[0]) for logits in self.logits]
        of_edits = [effect for effect, arm in zip(effects, self.job.arms, strict=True) if arm.edits]
        effects[0] = min(of_edits, default=_distance(self.logits[0], np.zeros(1)))
        least = ROUNDINGS * max(LEAST_ROUNDING * effects[0], distances[0]) / self.limit
        return [
            distance / (max(effect, least) if arm.adapter else effect)
            for arm, distance, effect in zip(self.job.arms, distances, effects, strict=True)
        ]

    def fault(self, found: np.ndarray) -> str | None:
        """What is wrong with these log-probabilities, of the shape of `logits`, if anything is."""
        for arm, error in zip(self.job.arms, self.errors(found), strict=True):
            if not error <= self.limit:
                return (
                    f"for {_case(arm)}, its logits differ from transformers' by {error:.0%} of the effect, "
                    f"where rounding explains {self.limit:.0%}"
                )
        return None


def _case(arm: Arm) -> str:
    for block, edit in arm.edits.items():
        return f"an edit of block {block} in {edit.phase}"
    return f"the adapter {arm.adapter}" if arm.adapter else "an unedited request among edited ones"


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    """How far apart two models' logits or log-probabilities are, ignoring a constant in each step's."""
    difference = first - second
    return float(np.linalg.norm(difference - difference.mean(axis=-1, keepdims=True)))


@torch.inference_mode()
def reference(
    network: Any, prompt: Sequence[int], blocks: Sequence[int], adapters: Sequence[Path] = ()
) -> Reference:
    """What transformers' `network` gives, with test edits on the first of each kind among the sorted
    `blocks`, and on the last one; and with each of the `adapters`."""
    tokens = torch.tensor([*prompt, *[prompt[-1]] * (STEPS - 1)], device=network.device)
    modules, config = decoder_blocks(network), network.config.get_text_config()
    watched = sorted(set(np.linspace(0, config.vocab_size - 1, WATCHED, dtype=int).tolist()))
    outputs = {}

    def logits(network: Any, arms: Sequence[Arm]) -> np.ndarray:
        def change(block: int, hidden: Tensor) -> Tensor:
            outputs[block] = hidden[0]
            rows = zip(arms, hidden, strict=True)
            return torch.stack([arm.by_position(block, row, len(prompt)) for arm, row in rows])

        with hooked(decoder_blocks(network), change):
            result = network(tokens.expand(len(arms), -1), use_cache=False, logits_to_keep=STEPS)
        return np.asarray(result.logits[..., watched].double().cpu())

    def arm(edits: dict[int, Edit], adapter: Path | None = None) -> Arm:
        return checked_arm("The proof", edits, len(modules), config.hidden_size, adapter)

    arms = [arm({})]
    found = [logits(network, arms)]
    if blocks:
        firsts = {tuple(map(type, modules[block].children())): block for block in reversed(blocks)}
        tests = [(block, PREFILL) for block in sorted(firsts.values())] + [(blocks[-1], DECODE)]
        for block, phase in tests:
            arms.append(arm({block: _test_edit(np.asarray(outputs[block].double().cpu()), phase)}))
        found.append(logits(network, arms[1:]))
    for folder in adapters:
        arms.append(arm({}, folder))
        found.append(logits(adapted(network, folder), arms[-1:]))
    job = Job([tuple(prompt)], arms, Decoding(STEPS), frozenset(), watched=watched)
    return Reference(job, np.concatenate(found), LIMITS[network.dtype])


def _test_edit(states: np.ndarray, phase: str) -> Edit:
    """An edit with every term, of about half the size of a block's output. Most of it depends on that output.

    It is blind to the first token's state, which is often huge and would make the result chaotic.
    """
    first, typical = states[0], states[1:].mean(axis=0) if phase == PREFILL else states[-1]
    direction = typical - first * (first @ typical) / (first @ first)
    size = np.median(np.linalg.norm(states, axis=1))
    a, vector = np.random.default_rng(0).normal(size=(2, len(typical))) * size / len(typical) ** 0.5
    b = direction / (direction @ typical)
    return Edit(a[:, None], b[:, None], typical / 4, 0.7, vector / 3, phase)
