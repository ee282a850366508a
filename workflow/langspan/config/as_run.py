"""A study's whole config, as a file that runs the same study somewhere else."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, count, pairwise
from pathlib import Path
from typing import Any

import yaml

from langspan.errors import log
from langspan.storage import write_text
from langspan.storage.digests import digest
from langspan.storage.models import stored_records
from langspan.study.schema import WEIGHTS_ONLY, Study

HEADING = "# The whole config as run, for `langspan run --configfile`. Checksum: "
REMOVED = "REMOVED"
_SECRET = r"(?i:[\w-]*(?:(?:api|access|auth|hf)[_-]?(?:key|token)|secret|password|authorization)|key|token)"


def whole_config(study: Study) -> dict[str, Any]:
    """Every setting of the study, with the defaults filled in, and no secret.

    Arms stay as they were written, since one may stand for several and `baselines` adds more.
    """
    config = study.model_dump(mode="json")
    if study.methods:
        config["methods"]["arms"] = study.methods.model_dump(mode="json", exclude_unset=True).get("arms", {})
    if "fit" in study.lacks:
        del config["corpora"]["fit"]
    if "weights" in study.lacks:
        del config["grid"]["model"]
    for name, model in config["models"].items():
        if model["server"]:
            config["models"][name] = {key: model[key] for key in model if key not in WEIGHTS_ONLY}
    sections = [*config["models"].values(), *config["conditions"]["runs"].values()]
    for server in filter(None, [config["reader"], *(section["server"] for section in sections)]):
        server |= {key: _without_secrets(server[key]) for key in ("url", "command", "extra_body")}
    return config


def _without_secrets(value: Any, name: str = "") -> Any:
    """A key belongs in `api_key_variable`, but may stand in a field, after an option, or after `name=`."""
    if isinstance(value, dict):
        return {key: _without_secrets(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_secrets(word, str(before)) for before, word in pairwise(["", *value])]
    if not isinstance(value, str):
        return value
    if re.fullmatch(_SECRET, name):
        return REMOVED
    return re.sub(rf"(?<![\w-])({_SECRET}=|--{_SECRET} +)[^&\s]+", rf"\1{REMOVED}", value)


def with_revisions(config: Mapping[str, Any], results: Path) -> dict[str, Any]:
    """`config` with each hub model at the commit that the study has fetched, since a branch moves on."""
    models = {}
    for name, model in config.get("models", {}).items():
        fetched = (own for own in stored_records(results, name) if own["path"] == model.get("path"))
        record = None if model["server"] else next(fetched, None)
        models[name] = model | {"revision": record["revision"]} if record and not record["local"] else model
    return {**config, "models": models}


def keep_config(config: Mapping[str, Any], results: Path, being_run: Sequence[Path]) -> None:
    """Write `study.yaml`. If that is a user's own file or the one being run, `study.2.yaml` has it."""
    body = yaml.safe_dump(with_revisions(config, results), allow_unicode=True, sort_keys=False)
    names = chain(["study.yaml"], (f"study.{n}.yaml" for n in count(2)))
    for path in (results / name for name in names):
        if path.is_file() and path.read_bytes() == _signed(body).encode():
            break
        if not path.exists() or _replaceable(path, being_run):
            write_text(_signed(body), path)
            break
    if path.name != "study.yaml":
        log.warning("%s is left as it is. The config as run is in %s.", results / "study.yaml", path)
    for earlier in results.glob("study.*.yaml"):
        if earlier != path and _replaceable(earlier, being_run):
            earlier.unlink()


def _signed(body: str) -> str:
    return f"{HEADING}{digest(body)[:12]}\n{body}"


def _replaceable(path: Path, being_run: Sequence[Path]) -> bool:
    """Whether `keep_config` wrote this file, nobody has changed it since, and it is not being run."""
    text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    is_run = path.resolve() in (Path(file).resolve() for file in being_run)
    return text == _signed(text.partition("\n")[2]) and not is_run
