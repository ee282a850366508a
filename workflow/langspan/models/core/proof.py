"""The proof, at every start of an engine, that it applies edits and adapters as transformers does.

An engine that loses a hook runs unedited without a word, and an edit of the wrong tensor still changes the
text. So both read the same few tokens in one batch: unedited, and with one block edited in prefill or in
decoding. Their logits must agree far better than the edits change them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from langspan.edit import DECODE, PREFILL, Edit
from langspan.models.core.arms import Arm, Editor, checked_arm
from langspan.models.core.hooks import decoder_blocks, hooked

STEPS, WATCHED = 3, 128  # tokens generated; tokens of the vocabulary whose logits are compared
# The share of an edit's effect that rounding may explain. A lost edit has an error of 1.
LIMITS = {torch.float32: 0.02, torch.bfloat16: 0.3}


@dataclass(frozen=True)
class Reference:
    """transformers' `logits` (arms, `STEPS`, `watched`) as it answers `prompt` with its last token again and
    again. The first arm is unedited. `unadapted` has its logits without the adapter, if there is one."""

    prompt: list[int]
    arms: list[Arm]
    watched: list[int]
    logits: np.ndarray
    unadapted: np.ndarray | None
    limit: float

    def errors(self, found: np.ndarray) -> list[float]:
        """Each arm's distance from transformers, as a share of its edit's effect, or of the least effect."""
        effects = [_distance(edited, self.logits[0]) for edited in self.logits[1:]]
        if not effects:
            return []
        pairs = zip(found, self.logits, [min(effects), *effects], strict=True)
        return [_distance(theirs, ours) / effect for theirs, ours, effect in pairs]

    def fault(self, found: np.ndarray) -> str | None:
        """What is wrong with these log-probabilities, of the shape of `logits`, if anything is."""
        if self.unadapted is not None:
            bare, adapted = (_distance(found[0], logits) for logits in (self.unadapted, self.logits[0]))
            if not 2 * bare >= adapted:
                return "its logits are those of the model without its adapter"
        for arm, error in zip(self.arms, self.errors(found), strict=False):
            if not error <= self.limit:
                return (
                    f"for {_case(arm)}, its logits differ from transformers' by {error:.0%} of the "
                    f"edit's effect, where rounding explains {self.limit:.0%}"
                )
        return None


def _case(arm: Arm) -> str:
    cases = (f"an edit of block {block} in {edit.phase}" for block, edit in arm.edits.items())
    return next(cases, "an unedited request among edited ones")


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    """How far apart two models' logits or log-probabilities are, ignoring a constant in each step's."""
    difference = first - second
    return float(np.linalg.norm(difference - difference.mean(axis=-1, keepdims=True)))


@torch.inference_mode()
def reference(
    network: Any, prompt: Sequence[int], blocks: Sequence[int], *, adapted: bool = False
) -> Reference:
    """What transformers' `network` gives, with test edits on the first of each kind among the sorted
    `blocks`, and on the last one."""
    tokens = torch.tensor([*prompt, *[prompt[-1]] * (STEPS - 1)], device=network.device)
    modules, config = decoder_blocks(network), network.config.get_text_config()
    watched = sorted(set(np.linspace(0, config.vocab_size - 1, WATCHED, dtype=int).tolist()))
    editor, outputs = Editor(), {}

    def logits(arms: Sequence[Arm]) -> np.ndarray:
        def change(block: int, hidden: Tensor) -> Tensor:
            outputs[block] = hidden[0]
            rows = zip(arms, hidden, strict=True)
            return torch.stack([editor.by_position(arm, block, row, len(prompt)) for arm, row in rows])

        with hooked(network, change):
            result = network(tokens.expand(len(arms), -1), use_cache=False, logits_to_keep=STEPS)
        return np.asarray(result.logits[..., watched].double().cpu())

    def arm(edits: dict[int, Edit]) -> Arm:
        return checked_arm("The proof", edits, len(modules), config.hidden_size)

    arms = [arm({})]
    found = logits(arms)
    if blocks:
        firsts = {tuple(map(type, modules[block].children())): block for block in reversed(blocks)}
        tests = [(block, PREFILL) for block in sorted(firsts.values())] + [(blocks[-1], DECODE)]
        for block, phase in tests:
            arms.append(arm({block: _test_edit(np.asarray(outputs[block].double().cpu()), phase)}))
        found = np.concatenate([found, logits(arms[1:])])
    unadapted = None
    if adapted:
        for module in network.modules():
            if hasattr(module, "base_layer"):  # one of PEFT's layers
                module.enable_adapters(False)
        (unadapted,) = logits(arms[:1])
    return Reference(list(prompt), arms, watched, found, unadapted, LIMITS[network.dtype])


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
