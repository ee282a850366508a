"""Matrix products on a CPU through oneDNN, with weights that are laid out for it once."""

import math
import platform
from typing import Any

import torch
from torch import Tensor, nn

from langspan.models.core.memory import free_bytes

PACKED_ROWS = 128  # see `PackedLinear`


class Product:
    """x Wᵀ + b, with the operation that follows it done in the same kernel."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._operands = torch.ops.mkldnn._reorder_linear_weight(weight, 256), bias

    def __call__(self, x: Tensor, then: str = "none", other: Tensor | None = None) -> Tensor:
        """`then` is `swish`, or `add` or `mul` with `other`."""
        if other is None:
            return torch.ops.mkldnn._linear_pointwise.default(x, *self._operands, then, [], "")
        return torch.ops.mkldnn._linear_pointwise.binary(x, other, *self._operands, then)


class PackedLinear(nn.Module):
    """A `Product` in place of a linear layer. The default BLAS lays the weights out anew at every call.

    For many rows that costs little, and the default is then the faster of the two, except in bfloat16
    and on AMD's processors with AVX-512.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias  # an adapter's layers read these
        self._product = Product(linear.weight, linear.bias)
        wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
        amd = wide and "AMD" in torch.cpu.get_capabilities()["cpu_name"]
        self._most = math.inf if amd or linear.weight.dtype == torch.bfloat16 else PACKED_ROWS

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[-2] > self._most:
            return nn.functional.linear(x, self.weight, self.bias)
        return self._product(x)


def packing_pays(network: Any) -> bool:
    """Packed weights are a second copy, so they need memory to spare, and in bfloat16 instructions for it."""
    return (
        network.device.type == "cpu"
        and (network.dtype == torch.float32 or bool(torch.cpu.get_capabilities().get("avx512_bf16")))
        and platform.machine().lower() in ("x86_64", "amd64")
        and torch.backends.mkldnn.is_available()
        and 2 * network.get_memory_footprint() < free_bytes(network.device)
    )
