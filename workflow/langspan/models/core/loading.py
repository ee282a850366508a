"""Loads a checkpoint's weights and adapter onto a device, with none of its own decoding settings."""

import copy
import logging
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM, GenerationConfig
from transformers.utils import find_adapter_config_file, is_accelerate_available
from transformers.utils.logging import disable_progress_bar

from langspan.errors import InputError
from langspan.models import adapters, checkpoints
from langspan.storage import PathLike

log = logging.getLogger(__name__)


def find_adapter(path: str, source: dict[str, Any], adapter: PathLike | None) -> tuple[str, Path | None]:
    """Where to load the model from, and the folder of the adapter that is named or lies beside it."""
    if not Path(path).is_dir() and find_adapter_config_file(path, **source):
        path = str(local_folder(path, source))
    return path, adapters.locate(path, adapter, offline=source["local_files_only"])


def local_folder(path: str, source: dict[str, Any]) -> Path:
    """The model's own folder, or that of its download."""
    return checkpoints.located(path, source["revision"], offline=source["local_files_only"])


def load_network(
    path: str, source: dict[str, Any], device: str, dtype: torch.dtype, adapter: Path | None
) -> Any:
    """`source` holds the `revision` and `local_files_only`. Attention is SDPA where that is supported."""
    if not sys.stderr.isatty():
        disable_progress_bar()
    if (Path(path) / adapters.CONFIG).exists():
        log.warning("The model %s runs with the adapter that lies beside its weights.", path)
        # transformers would load that adapter unchecked, and then report none of the model's missing weights.
        with TemporaryDirectory() as scratch:
            bare = adapters.without_adapter(Path(path), Path(scratch, "model"))
            network = _weights(str(bare), path, source, device, dtype)
        network.name_or_path = network.config.name_or_path = path
    else:
        network = _weights(path, path, source, device, dtype)
    network.generation_config = GenerationConfig()
    if adapter:
        _add_adapter(network, adapter, path)
    return (network if device == "auto" else network.to(device)).eval().requires_grad_(False)


def _weights(files: str, name: str, source: dict[str, Any], device: str, dtype: torch.dtype) -> Any:
    try:
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            files,
            dtype=dtype,
            device_map=device if is_accelerate_available() else None,  # the benchmarks run without it
            trust_remote_code=False,
            output_loading_info=True,
            **source,
        )
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"The model {name} cannot be loaded: {error}") from error
    network, report = loaded
    if missing := sorted(report["missing_keys"]):  # transformers would fill them with random numbers
        raise InputError(f"The model {name} lacks {len(missing)} of its weights, such as {missing[0]}.")
    return network


def adapted(network: Any, folder: Path) -> Any:
    """A copy of the network that shares its weights, with an adapter that passes `check_as_an_arm`."""
    own = copy.deepcopy(network, {id(x): x for x in (*network.parameters(), *network.buffers())})
    _add_adapter(own, folder, network.name_or_path)
    if any(getattr(module, "lora_variant", None) for module in own.modules()):
        raise InputError(f"The adapter {folder} is a variant of LoRA: give it as a model's `adapter`.")
    return own.eval().requires_grad_(False)


def _add_adapter(network: Any, folder: Path, name: str) -> None:
    """Put PEFT's layers into the network. They stay unmerged: bfloat16 would round a small update away."""
    from peft import PeftModel

    shapes = {key: tuple(weight.shape) for key, weight in network.named_parameters()}
    adapters.check_shapes(folder, shapes, name)
    adapters.warn_of_another_base(folder, name)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Found missing adapter keys")  # PEFT would go on without them
            PeftModel.from_pretrained(network, folder, torch_device="cpu")
    except (OSError, ValueError, RuntimeError, UserWarning) as error:
        raise InputError(f"The adapter {folder} does not fit {name}: {error!s:.400}") from error


def file_states(folder: Path, adapter: Path | None) -> list[tuple[str, int, int]]:
    """The name, size and time of each file of a model and its adapter."""
    patterns = ("config.json", "*.safetensors", "*.bin")
    files = sorted(file for pattern in patterns for file in folder.glob(pattern))
    files += [adapter / name for name in adapters.FILES] if adapter else []
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def identity(network: Any, adapter: Path | None) -> dict[str, Any]:
    """What decides this network's numbers, as JSON data: progress saved under another is not reused."""
    on_gpu = network.device.type == "cuda"
    return {
        "path": network.name_or_path,
        "commit": getattr(network.config, "_commit_hash", None),
        "files": file_states(Path(network.name_or_path), adapter),
        "dtype": str(network.dtype),
        "device": torch.cuda.get_device_capability(network.device) if on_gpu else torch.get_num_threads(),
    }
