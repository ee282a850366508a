"""Several LoRA adapters beside one set of weights, so that requests with different ones share a batch."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from langspan.models.core.loading import adapted


class Loras:
    """Adds to a linear layer's output, in float32 as PEFT does, x Aᵀ Bᵀ with the adapter of each row.

    A layer's adapters lie end to end in one A and one B, each padded with zeros to the highest rank. A row
    is multiplied with all that are in use, and masked between A and B to its own.
    """

    def __init__(self, network: Any, folders: Sequence[Path], blocks: nn.ModuleList) -> None:
        """The adapters act in `blocks`, which are copies of the network's."""
        self._folders, self._device = list(folders), network.device
        pairs: dict[str, dict[int, tuple[Tensor, Tensor]]] = defaultdict(dict)  # by layer, then by adapter
        for index, folder in enumerate(folders):
            for name, layer in adapted(network, folder).base_model.layers.named_modules():
                if hasattr(layer, "lora_A"):
                    a, b = layer.lora_A["default"].weight, layer.lora_B["default"].weight
                    pairs[name][index] = a, b.T * layer.scaling["default"]
        self._rank = max((len(a) for own in pairs.values() for a, _ in own.values()), default=0)
        for name, own in pairs.items():
            a, b = self._end_to_end(own)
            blocks.get_submodule(name).register_forward_hook(partial(self._add, a, b))

    def _end_to_end(self, pairs: dict[int, tuple[Tensor, Tensor]]) -> list[Tensor]:
        """A (adapters · rank, inputs), and Bᵀ (adapters · rank, outputs)."""
        rows = len(self._folders) * self._rank
        whole = [torch.zeros(rows, part.shape[1], device=self._device) for part in pairs[min(pairs)]]
        for index, pair in pairs.items():
            for matrix, part in zip(whole, pair, strict=True):
                matrix[index * self._rank :][: len(part)] = part
        return whole

    def use(self, folders: Sequence[Path | None]) -> None:
        """Name the adapter, or none, of each row that passes from now on. A single one holds for all rows."""
        if not self._folders:
            return
        rows = [self._folders.index(folder) if folder else -1 for folder in folders]
        first = min((index for index in rows if index >= 0), default=0)
        self._in_use = slice(first * self._rank, (max(rows) + 1) * self._rank)
        owners = torch.arange(self._in_use.start, self._in_use.stop) // self._rank
        self._mask = (torch.tensor(rows)[:, None] == owners).float().to(self._device)

    def _add(self, a: Tensor, b: Tensor, _layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        inner = nn.functional.linear(inputs[0].float(), a[self._in_use]) * self._mask
        return (output + inner @ b[self._in_use]).to(output.dtype)
