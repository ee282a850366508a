"""A model's blocks, run one at a time on packed tokens with attention supplied by the caller."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from langspan.models.core.loading import adapted
from langspan.models.engines.fast.attention import Attention
from langspan.models.engines.fast.cpu import FusedBlock, PackedLinear, complex_rotation, fusable, packing_pays

# Embedding, rotary blocks with full causal attention, norm, head, and between them at most a multiplier.
# The tests hold each against the plain engine.
ARCHITECTURES = (
    "cohere",
    "glm",
    "glm4",
    "granite",
    "granitemoehybrid",
    "llama",
    "mistral",
    "olmo2",
    "phi3",
    "qwen2",
    "qwen3",
    "qwen3_moe",
    "smollm3",
)


def obstacle(network: Any) -> str | None:
    """Why these blocks would not compute exactly what the network does; None if they would."""
    config = network.config.get_text_config()
    window = getattr(config, "sliding_window", None)
    kinds = set(getattr(config, "layer_types", None) or ["sliding_attention"])
    if getattr(config, "attn_logit_softcapping", None) or getattr(config, "final_logit_softcapping", None):
        return "it soft-caps its logits"
    if window and window < config.max_position_embeddings and kinds != {"full_attention"}:
        return "it attends through a sliding window"
    if kinds - {"attention", "full_attention", "sliding_attention"}:
        return "it is a hybrid, with blocks that do not attend to all earlier tokens"
    if network.config.model_type not in ARCHITECTURES:
        return f"its architecture, {network.config.model_type}, is not one of {', '.join(ARCHITECTURES)}"
    if network.base_model.rotary_emb is None:
        return "it has no rotary embedding"
    if config.rope_parameters["rope_type"] not in ("default", "linear", "llama3", "yarn"):
        return "its rotary embedding changes with the length of the batch"
    if getattr(config, "quantization_config", None):
        return "its weights are quantised"
    if {parameter.device for parameter in network.parameters()} != {network.device}:
        return "it is spread over several devices"
    return None


class Blocks:
    """Fused blocks where they apply, else copies of the network's modules. The network stays as loaded."""

    def __init__(self, network: Any, adapters: Sequence[Path] = ()) -> None:
        self.device: torch.device = network.device
        self._decoder, packed = network.base_model, packing_pays(network)
        self.fused = packed and network.dtype == torch.float32 and fusable(network) and not adapters
        config = copy.deepcopy(network.config)
        config._attn_implementation_internal = "langspan"
        shared: dict[int, Any] = {id(x): x for x in (*network.parameters(), *network.buffers())}
        shared[id(network.config)] = config

        def copied(module: nn.Module) -> nn.Module:
            if packed:
                shared.update({id(m): PackedLinear(m) for m in module.modules() if type(m) is nn.Linear})
            return copy.deepcopy(module, shared)

        self._head = copied(network.lm_head)
        copies = nn.ModuleList([] if self.fused else map(copied, self._decoder.layers))
        self.loras = Loras(network, adapters, copies)
        self._blocks: list[Any] = list(map(FusedBlock, self._decoder.layers) if self.fused else copies)
        # Granite scales its embeddings and divides its logits; Cohere multiplies its logits.
        self._embedding_scale = getattr(config, "embedding_multiplier", 1)
        self._logit_scale = getattr(config, "logit_scale", 1) / getattr(config, "logits_scaling", 1)

    def __len__(self) -> int:
        return len(self._blocks)

    def embed(self, tokens: list[int], positions: list[int]) -> tuple[Tensor, Tensor]:
        """The first block's input (tokens, width), and the rotary embedding (any, tokens, ...)."""
        ids = torch.tensor([tokens, positions], device=self.device)
        hidden = self._decoder.embed_tokens(ids[0])
        hidden = hidden if self._embedding_scale == 1 else hidden * self._embedding_scale
        cos, sin = self._decoder.rotary_emb(hidden[None], ids[1:])
        return hidden, complex_rotation(cos, sin) if self.fused else torch.cat([cos, sin])

    def run(self, block: int, hidden: Tensor, rotation: Tensor, attention: Attention) -> Tensor:
        if self.fused:
            return self._blocks[block](hidden, rotation, attention)
        return self._blocks[block](hidden[None], position_embeddings=rotation.split(1), attend=attention)[0]

    def logits(self, hidden: Tensor) -> Tensor:
        logits = self._head(self._decoder.norm(hidden))
        return logits if self._logit_scale == 1 else logits * self._logit_scale


class Loras:
    """Several LoRA adapters beside one set of weights, so that requests with different ones share a batch.

    It adds to a linear layer's output, in float32 as PEFT does, x Aᵀ Bᵀ with the adapter of each row.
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


def _delegate(
    _module: Any, q: Tensor, k: Tensor, v: Tensor, _mask: Any, *, scaling: float, attend: Attention, **_: Any
) -> tuple[Tensor, None]:
    return attend(q[0].transpose(0, 1), k[0].transpose(0, 1), v[0].transpose(0, 1), scaling)[None], None


AttentionInterface.register("langspan", _delegate)
