"""Loads a checkpoint's weights and adapter onto a device, with none of its own decoding settings."""

import copy
import sys
import warnings
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM, GenerationConfig
from transformers.utils.logging import disable_progress_bar

from langspan.errors import InputError
from langspan.models import adapters


def load_network(
    path: str, source: dict[str, Any], device: str, dtype: torch.dtype, adapter: Path | None
) -> Any:
    """`source` holds the `revision` and `local_files_only`. Attention is SDPA where that is supported."""
    if not sys.stderr.isatty():
        disable_progress_bar()
    try:
        # transformers would load an adapter beside the weights unchecked, and report no missing weights.
        with adapters.without_adapter(path) as bare:
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                bare,
                dtype=dtype,
                device_map=device,
                output_loading_info=True,
                trust_remote_code=False,
                **source,
            )
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"The model {path} cannot be loaded: {error}") from error
    network, report = loaded
    if missing := sorted(report["missing_keys"]):  # transformers would fill them with random numbers
        raise InputError(f"The model {path} lacks {len(missing)} of its weights, such as {missing[0]}.")
    network.name_or_path, network.generation_config = path, GenerationConfig()
    if adapter:
        _add_adapter(network, adapter)
    return network.eval().requires_grad_(False)


def adapted(network: Any, folder: Path) -> Any:
    """A copy of the network that shares its weights, with an adapter that passes `check_as_an_arm`."""
    own = copy.deepcopy(network, {id(x): x for x in (*network.parameters(), *network.buffers())})
    _add_adapter(own, folder)
    if any(getattr(module, "lora_variant", None) for module in own.modules()):
        raise InputError(f"The adapter {folder} is a variant of LoRA: give it as a model's `adapter`.")
    return own.eval().requires_grad_(False)


def _add_adapter(network: Any, folder: Path) -> None:
    """Put PEFT's layers into the network. They stay unmerged: bfloat16 would round a small update away."""
    from peft import PeftModel

    name = network.name_or_path
    adapters.check_fits(folder, name, {key: tuple(x.shape) for key, x in network.named_parameters()})
    adapters.warn_of_another_base(folder, name)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Found missing adapter keys")  # PEFT would go on without them
            PeftModel.from_pretrained(network, folder, torch_device="cpu")
    except (OSError, ValueError, RuntimeError, UserWarning) as error:
        raise InputError(f"The adapter {folder} does not fit {name}: {error!s:.400}") from error
