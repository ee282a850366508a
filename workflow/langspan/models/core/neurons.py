"""A model's MLP neurons, which are the outputs of its activation functions: counting and setting them."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from langspan.data.generation import Neurons
from langspan.errors import InputError
from langspan.models.core.hooks import decoder_blocks, hooked

_FUNCTIONS = ("act_fn", "activation_fn", "activation", "act")  # as architectures name theirs
_EXPERTS = ("num_experts", "num_local_experts", "n_routed_experts")


def _activation_functions(network: Any) -> list[torch.nn.Module]:
    """Each block's. Its output is (..., neurons)."""
    config, blocks = network.config.get_text_config(), decoder_blocks(network)
    found = [[m for name, m in b.named_modules() if name.rpartition(".")[2] in _FUNCTIONS] for b in blocks]
    if any(getattr(config, name, 0) for name in _EXPERTS) or any(len(own) != 1 for own in found):
        raise InputError(
            f"`neurons` needs a model with one dense MLP in each block, which {network.name_or_path} is not."
        )
    return [function for (function,) in found]


def with_neurons(network: Any, neurons: Neurons) -> ExitStack:
    """Hold these neurons at their values, at every token, for the length of a `with` block."""
    if not neurons:
        return ExitStack()
    held = {}
    for block, own in groupby(sorted(neurons), lambda neuron: neuron[0]):
        _, places, values = zip(*own, strict=True)
        held[block] = torch.tensor(places), torch.tensor(values)

    def change(block: int, output: Tensor) -> None:
        if block in held:
            places, values = held[block] = held[block][0].to(output.device), held[block][1].to(output)
            output[..., places] = values

    return hooked(_activation_functions(network), change)


@torch.inference_mode()
def neuron_statistics(network: Any, texts: Sequence[Sequence[int]]) -> np.ndarray:
    """Over all tokens of `texts`, how often each neuron is above 0, and its mean: (2, blocks, neurons)."""
    sums: dict[int, Tensor] = {}

    def count(block: int, output: Tensor) -> None:
        values = output.flatten(0, -2).float()
        sums[block] = sums.get(block, 0) + torch.stack([(values > 0).sum(0), values.sum(0)]).double()

    with hooked(_activation_functions(network), count):
        for tokens in texts:  # one at a time, so that no padding is counted
            network.base_model(input_ids=torch.tensor([tokens], device=network.device), use_cache=False)
    if len({total.shape for total in sums.values()}) > 1:
        raise InputError(f"`neurons` needs MLPs of one width, and those of {network.name_or_path} differ.")
    return np.stack([sums[block].cpu().numpy() for block in sorted(sums)], axis=1) / sum(map(len, texts))
