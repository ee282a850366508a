"""A block's arithmetic on a CPU, where many small operations would take a fifth of the time.

Matrix products go through oneDNN, with weights that are laid out for it once.
"""

import math
import platform
from typing import Any

import torch
from torch import Tensor, nn

from langspan.models.core.devices import free_bytes
from langspan.models.engines.fast.attention import Attention

FUSED = ("granite", "granitemoehybrid", "llama", "mistral", "qwen2")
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


def fusable(network: Any) -> bool:
    """Whether the blocks are Llama's: no experts, no other activation, and no adapter in them."""
    config = network.config
    return (
        config.model_type in FUSED
        and config.hidden_act == "silu"
        and not getattr(config, "num_local_experts", 0)
        and all(type(m).__module__.startswith(("torch.", "transformers.")) for m in network.modules())
    )


def complex_rotation(cos: Tensor, sin: Tensor) -> Tensor:
    """transformers' (1, tokens, D), whose two halves are equal → (1, tokens, 1, D / 2)."""
    return torch.complex(cos.chunk(2, dim=-1)[0], sin.chunk(2, dim=-1)[0])[:, :, None]


class FusedBlock:
    """What `block`, a decoder layer of a `fusable` network, computes, in a few large operations.

    The norms' weights and Granite's residual multiplier are folded into the matrices beside them. Queries,
    keys and values come from one product, and each product's kernel does the activation or the addition
    after it. The dimensions of queries and keys are reordered alike, which changes no attention score, so
    that the rotary embedding is one complex multiplication.
    """

    def __init__(self, block: Any) -> None:
        attention, norms = block.self_attn, (block.input_layernorm, block.post_attention_layernorm)
        self._scale, self._width = attention.scaling, attention.head_dim
        q, k, v = attention.q_proj, attention.k_proj, attention.v_proj
        self._heads = [linear.out_features // self._width for linear in (q, k, v)]
        # x / √(mean(x²) + ε) = √n · x / hypot(‖x‖, √(nε))
        self._floor = torch.tensor((q.in_features * norms[0].variance_epsilon) ** 0.5)
        first, second = (norm.weight * q.in_features**0.5 for norm in norms)
        multiplier = getattr(block, "residual_multiplier", 1)

        def qkv(name: str) -> Tensor:
            halves = (getattr(x, name).unflatten(0, (-1, 2, self._width // 2)) for x in (q, k))
            return torch.cat([*(x.transpose(1, 2).flatten(0, 2) for x in halves), getattr(v, name)])

        def scaled(linear: nn.Linear) -> Product:
            bias = None if linear.bias is None else linear.bias * multiplier
            return Product(linear.weight * multiplier, bias)

        if mlp := getattr(block, "shared_mlp", None):
            inner, down = [(half, None) for half in mlp.input_linear.weight.chunk(2)], mlp.output_linear
        else:
            inner = [(linear.weight, linear.bias) for linear in (block.mlp.gate_proj, block.mlp.up_proj)]
            down = block.mlp.down_proj
        self._qkv = Product(qkv("weight") * first, None if q.bias is None else qkv("bias"))
        self._gate, self._up = (Product(weight * second, bias) for weight, bias in inner)
        self._out, self._down = scaled(attention.o_proj), scaled(down)

    def __call__(self, hidden: Tensor, rotation: Tensor, attention: Attention) -> Tensor:
        heads = self._qkv(self._normed(hidden)).view(len(hidden), -1, self._width)
        heads.view(torch.complex64)[:, : -self._heads[-1]].mul_(rotation[0])
        q, k, v = heads.split_with_sizes(self._heads, dim=1)
        hidden = self._out(attention(q, k, v, self._scale).reshape(len(hidden), -1), "add", hidden)
        normed = self._normed(hidden)
        return self._down(self._up(normed, "mul", self._gate(normed, "swish")), "add", hidden)

    def _normed(self, x: Tensor) -> Tensor:
        return x / torch.linalg.vector_norm(x, dim=-1, keepdim=True).hypot_(self._floor)
