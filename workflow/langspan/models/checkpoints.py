"""Fetch a model's files once, and record exactly which ones every later job must use. Needs no torch."""

import glob
import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import huggingface_hub  # it loads its parts on use, which saves every job 0.2 s

from langspan.errors import InputError
from langspan.models import adapters
from langspan.storage import PathLike
from langspan.storage.digests import files_digest
from langspan.storage.models import recorded_folders

# Config, tokeniser, chat template and weights; not the ONNX copies and training logs that lie beside them.
PATTERNS = ["*.json", "*.jinja", "*.model", "*.tiktoken", "merges.txt", "vocab.txt", "model*.safetensors"]
DOWNLOADED = (*PATTERNS, *adapters.FILES)
# What transformers reads of a folder beside the weights. A folder is known by these files and its weights.
READ = [
    *("config.json", "generation_config.json", "model.safetensors.index.json"),
    *("tokenizer*.json", "special_tokens_map.json", "added_tokens.json", "vocab.json", "tekken.json"),
    *("*.model", "*.tiktoken", "merges.txt", "vocab.txt"),
    *("chat_template.json", "*.jinja", "additional_chat_templates/*.jinja"),
]
TEMPLATE_FILES = ("chat_template.jinja", "chat_template.json")
NO_TEMPLATE = (
    "The model {} has no chat template: use its instruction-tuned release, or set `chat_template` to false "
    "to give it prompts as bare text."
)
PUT_BACK = "Put it back, or run the study with its new path."
SIZES = {
    "layers": ("num_hidden_layers", "n_layer", "num_layers"),
    "width": ("hidden_size", "n_embd", "d_model"),
    "context": ("max_position_embeddings", "n_positions", "seq_length", "max_seq_len"),
}


def fetch(path: str, revision: str | None = None, adapter: str | None = None) -> dict[str, Any]:
    """The record of a hub id or a folder. `revision` is the hub's commit, or a digest of a folder's files.

    With an adapter, named or lying beside the weights, it also has `adapter` and `adapter_revision`.
    """
    local = Path(path).is_dir()
    if local and revision is not None:
        raise InputError(f"The model {path} is a folder, so it has no revision: remove `revision`.")
    files = located(path, revision, offline=False)
    if not local and (absent := [name for name in _shards(path, files) if not (files / name).exists()]):
        located(path, files.name, offline=False, patterns=absent)  # only the index says what they are called
    sizes = read_sizes(files, path)
    record = {"path": path, "revision": folder_digest(path) if local else files.name, "local": local} | sizes
    if revision is not None:
        record["asked_revision"] = revision
    if found := find_adapter(files, adapter):
        adapters.check_fits(found, files)
        record |= {"adapter": adapter, "adapter_revision": files_digest(found, adapters.FILES)}
    return record


def still_holds(record: Mapping[str, Any], path: str, revision: str | None, adapter: str | None) -> bool:
    """Whether `fetch` made this record for these arguments, and no file of it that is here has changed.

    A folder that keeps the `revision` that an earlier release gave it has today's digest under `files`.
    """
    if (record["path"], record.get("adapter")) != (path, adapter) or (record["local"] and revision):
        return False
    if Path(path).is_dir() and record.get("files", record["revision"]) != folder_digest(path):
        return False
    if not record["local"] and revision not in (record.get("asked_revision"), record["revision"]):
        files = files_at_hand(path, revision) if revision else None  # format 1 kept only the commit
        if not files or files.name != record["revision"]:
            return False
    if not Path(adapter or path).is_dir():
        return True
    found = find_adapter(Path(path), adapter, offline=True)
    return record.get("adapter_revision") == (found and files_digest(found, adapters.FILES))


def gone_folders(record: Mapping[str, Any]) -> list[str]:
    return [folder for folder in recorded_folders(record) if not Path(folder).is_dir()]


def verify(record: Mapping[str, Any]) -> None:
    """Stop a job that is about to load the model, if its files have gone or changed since the record."""
    if gone := gone_folders(record):
        raise InputError(f"The folder {gone[0]} is gone, and this job must run its model. {PUT_BACK}")
    if not still_holds(record, record["path"], record.get("asked_revision"), record.get("adapter")):
        raise InputError(f"The files of the model {record['path']} have changed during this run: run again.")


def files_at_hand(path: str, revision: str | None) -> Path | None:
    """The model's folder, if it is one or is in the hub's cache. Never uses the network."""
    with suppress(InputError):
        return located(path, revision, offline=True)
    return None


def check_at_hand(path: str, revision: str | None, adapter: str | None, chat_template: bool) -> None:
    """Refuse a model without the chat template, or with another model's adapter, if its files are here."""
    files = files_at_hand(path, revision)
    if not (files and (files / "config.json").is_file()):
        return
    if chat_template and not any((files / name).is_file() for name in TEMPLATE_FILES):
        settings = files / "tokenizer_config.json"
        if not (settings.is_file() and _read_json(path, settings).get("chat_template")):
            raise InputError(NO_TEMPLATE.format(path))
    if (adapter is None or Path(adapter).is_dir()) and (found := find_adapter(files, adapter)):
        adapters.check_fits(found, files)


def sizes_at_hand(path: str, revision: str | None) -> dict[str, int] | None:
    """The record's four sizes, if the model is a folder or in the hub's cache. Never uses the network."""
    with suppress(InputError):
        return read_sizes(located(path, revision, offline=True), path)
    return None


def find_adapter(model: Path, adapter: PathLike | None, *, offline: bool = False) -> Path | None:
    """The folder of `adapter` (a folder or a hub id), else of one beside the model's weights, else None."""
    beside = model if (model / adapters.CONFIG).exists() else None
    if adapter is None:
        return beside
    named = located(str(adapter), None, offline=offline, patterns=adapters.FILES)
    if beside and not beside.samefile(named):
        raise InputError(
            f"The model {model} has an adapter beside its weights, and {adapter} is a second one. "
            f"Move {' and '.join(adapters.FILES)} to a folder of their own."
        )
    return named


def located(path: str, revision: str | None, *, offline: bool, patterns: Sequence[str] = DOWNLOADED) -> Path:
    """A model's or an adapter's own folder, or that of the download of its files that match."""
    if Path(path).is_dir():
        return Path(path)
    wanted: dict[str, Any] = {"allow_patterns": list(patterns), "ignore_patterns": "*/*"}
    try:
        return Path(
            huggingface_hub.snapshot_download(path, revision=revision, local_files_only=offline, **wanted)
        )
    except ValueError as error:
        raise InputError(f"{path} is neither a folder nor a hub id.") from error
    except OSError as error:
        raise InputError(
            f"{path} is not a folder, and could not be had from the hub or its cache: {error}\n"
            f"To go on by hand, run `hf download {path} --revision {revision or 'main'} --local-dir FOLDER` "
            "on a machine that reaches the hub, copy FOLDER here, and give it in place of that name."
        ) from error


def _read_json(path: str, file: Path) -> dict[str, Any]:
    try:
        return json.loads(file.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise InputError(f"The model {path} has no readable {file.name}: {error}") from error


def read_sizes(files: Path, path: str) -> dict[str, int]:
    """The `SIZES` and `parameters` of the model `path`. Counting those shows that no file is cut short."""
    config = _read_json(path, files / "config.json")
    config |= config.get("text_config") or {}
    sizes = {}
    for size, keys in SIZES.items():
        stated = [config[key] for key in keys if isinstance(config.get(key), int)]
        if not stated:
            raise InputError(f"The config.json of the model {path} has none of {', '.join(keys)}.")
        sizes[size] = stated[0]
    shapes = adapters.read_shapes(files / shard for shard in _shards(path, files))
    return sizes | {"parameters": sum(map(math.prod, shapes.values()))}


def _shards(path: str, files: Path) -> list[str]:
    index = files / "model.safetensors.index.json"
    if index.exists() and not (files / "model.safetensors").exists():
        return sorted(set(_read_json(path, index)["weight_map"].values()))
    return ["model.safetensors"]


def folder_digest(path: str) -> str:
    """A digest of the files that decide what a model in a folder computes."""
    return files_digest(Path(path), [*READ, *map(glob.escape, _shards(path, Path(path)))])


def local_digests(path: str, adapter: str | None) -> dict[str, str]:
    """A digest of a model's files and one of its adapter's, by folder, as far as they are in folders."""
    folders = [folder for folder in (path, adapter) if folder and Path(folder).is_dir()]
    digests = {folder: files_digest(Path(folder), adapters.FILES) for folder in folders}
    if path in digests:  # an adapter may lie beside the weights
        digests[path] += f" {folder_digest(path)}"
    return digests
