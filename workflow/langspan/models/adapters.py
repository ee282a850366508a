"""Checks from the headers of a PEFT adapter's files that it fits a model, and can run. Needs no torch."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from safetensors import SafetensorError, safe_open

from langspan.data.generation import ADAPTER_FILES
from langspan.errors import InputError, log
from langspan.storage import PathLike

FILES = CONFIG, WEIGHTS = ADAPTER_FILES
# These add tokens or choose among adapters in PEFT's own forward pass, which the engines do not run.
_OUTSIDE_THE_LAYERS = re.compile("PROMPT|PREFIX|P_TUNING|CPT|CARTRIDGE|XLORA|POLY")
_IN_A_BLOCK = re.compile(r"\.(\d+)\.(.+)")
_LORA_IN_A_BLOCK = re.compile(r"(?!.*\.experts\.).*\.\d+\..+\.lora_[AB]\.weight")
_LEAVE_THE_WEIGHTS = (True, False, "gaussian", "eva", "orthogonal")  # values of `init_lora_weights`

Shapes = Mapping[str, tuple[int, ...]]


@contextmanager
def without_adapter(model: str) -> Iterator[str]:
    """The model's hub id or folder or, if an adapter lies in it, a folder with links to the rest."""
    if not Path(model, CONFIG).exists():
        yield model
        return
    with TemporaryDirectory(prefix="langspan-model-") as scratch:
        for file in Path(model).absolute().iterdir():
            if file.name not in FILES:
                Path(scratch, file.name).symlink_to(file)
        yield scratch


def lora_rank(folder: Path) -> int:
    """The highest rank in an adapter that vLLM is to apply."""
    config = _config(folder)
    if config["peft_type"] != "LORA":
        raise InputError(f"The adapter {folder} is {config['peft_type']}, and vLLM applies only LoRA.")
    return int(max([config["r"], *(config.get("rank_pattern") or {}).values()]))


def check_fits(folder: Path, model: PathLike, weights: Shapes | None = None) -> None:
    """Refuse an adapter that was made for a model of another shape, or is of a kind that cannot run.

    Unless the shapes of its `weights` are given, they are read from the folder `model`.
    """
    weights = weights or read_shapes(set(Path(model).glob("*.safetensors")) - {Path(model, WEIGHTS)})
    config, tensors = _config(folder), read_shapes([folder / WEIGHTS])
    if not tensors:
        raise InputError(f"The adapter {folder} has no weights in {WEIGHTS}.")
    if fault := _misfit(tensors, weights, every_block=_covers_every_block(config)):
        made_for = config.get("base_model_name_or_path") or "another model"
        raise InputError(f"The adapter {folder} was made for {made_for}, and does not fit {model}: {fault}.")


def check_as_an_arm(folder: Path, model_folder: Path) -> None:
    """Refuse an adapter that cannot share a loaded model with others, since it is more than an A and a B."""
    check_fits(folder, model_folder)
    start = _config(folder).get("init_lora_weights", True)
    extras = [name for name in read_shapes([folder / WEIGHTS]) if not _LORA_IN_A_BLOCK.fullmatch(name)]
    if extras or start not in _LEAVE_THE_WEIGHTS:
        fault = f"has {extras[0]}" if extras else f"changes the model's weights ({start})"
        raise InputError(
            f"The adapter {folder} {fault}. Only a plain LoRA of the blocks' linear layers can be an arm: "
            "give this one as a model's `adapter`."
        )


def warn_of_another_base(folder: Path, model: str) -> None:
    """Models of one shape cannot be told apart by their weights' headers, so compare their names."""
    made_for = _config(folder).get("base_model_name_or_path")
    if made_for and Path(made_for).name.lower() != Path(model).name.lower():
        log.warning("The adapter %s was made for %s, and is applied to %s.", folder, made_for, model)


def _config(folder: Path) -> dict[str, Any]:
    try:
        config: dict[str, Any] = json.loads((folder / CONFIG).read_bytes())
        kind = config["peft_type"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"The adapter {folder} has no {CONFIG} as PEFT writes it: {error}") from error
    if config.get("alora_invocation_tokens") or config.get("layer_replication"):
        kind = "LoRA with invocation tokens or replicated layers"
    elif not _OUTSIDE_THE_LAYERS.search(kind):
        return config
    raise InputError(
        f"The adapter {folder} is {kind}: langspan runs those that change weights, such as LoRA."
    )


def read_shapes(files: Iterable[Path]) -> dict[str, tuple[int, ...]]:
    """The shape of each tensor in these safetensors files, from their headers."""
    shapes: dict[str, tuple[int, ...]] = {}
    for file in files:
        try:
            with safe_open(file, "np") as tensors:
                names = tensors.keys()
                shapes |= {name: tuple(tensors.get_slice(name).get_shape()) for name in names}
        except (OSError, SafetensorError) as error:
            raise InputError(f"{file} cannot be read, and is needed as whole safetensors: {error}") from error
    return shapes


def _covers_every_block(config: Mapping[str, Any]) -> bool:
    """Whether its targets are plain names of modules, which PEFT looks for in all blocks."""
    targets = config.get("target_modules")
    narrowed = config.get("layers_to_transform") is not None or config.get("exclude_modules")
    return isinstance(targets, list) and not narrowed and not any(re.search(r"\d\.", t) for t in targets)


def _misfit(tensors: Shapes, weights: Shapes, *, every_block: bool) -> str | None:
    """How an adapter's weights differ from the model's in shape, if they do.

    Names are compared from the block's number on, because what precedes it varies with how a model was saved.
    """
    ours, theirs = _by_block(weights), _by_block(tensors)
    layers = 1 + max((block for block, _ in ours), default=-1)
    if (last := max((block for block, _ in theirs), default=-1)) >= layers:
        return f"it changes block {last}, and the model has blocks 0 to {layers - 1}"
    if any(".experts." in name for _, name in ours):  # stored one by one, but adapted as one tensor
        theirs = {key: shapes for key, shapes in theirs.items() if ".experts." not in key[1]}
    for (block, name), shapes in theirs.items():
        if not name.endswith(".lora_A.weight"):
            continue
        module = name.removesuffix(".lora_A.weight")
        if not (found := ours.get((block, f"{module}.weight"))):
            return f"it changes {module}, which block {block} of the model lacks"
        needed = {(b[0], a[1]) for a in shapes for b in theirs.get((block, f"{module}.lora_B.weight"), ())}
        if not needed:
            return f"it has only half of the weights for {module} in block {block}"
        if not found & (needed | {shape[::-1] for shape in needed}):  # GPT-2's are transposed
            return (
                f"it needs {module} of shape {min(needed)} in block {block}, and the model's is {min(found)}"
            )
        if every_block and block == last and (last + 1, f"{module}.weight") in ours:
            return f"it ends at block {last}, and the model has blocks 0 to {layers - 1}"
    return None


def _by_block(shapes: Shapes) -> dict[tuple[int, str], set[tuple[int, ...]]]:
    """The weights' shapes by name. A name has several if the model also has a vision encoder, say."""
    found: dict[tuple[int, str], set[tuple[int, ...]]] = {}
    for name, shape in shapes.items():
        if match := _IN_A_BLOCK.search(name):
            found.setdefault((int(match[1]), match[2]), set()).add(shape)
    return found
