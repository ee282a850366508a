"""The keys that costly results are stored under: digests of all that decides them.

Users' stores hold these keys, so none may change: tests/stages/test_keys.py pins them. `digest` leaves out
whatever is None. A new setting therefore enters a key as None at its default, and results that were stored
before the setting existed still match.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from langspan.data.generation import Decoding, Request
from langspan.stages.inputs import Inputs
from langspan.storage import PathLike
from langspan.storage.digests import digest, file_digest, signature
from langspan.storage.store import FOLDERS
from langspan.study.cells import MOST_ALPHA
from langspan.study.settings import (
    ArmSettings,
    BandFit,
    Dosed,
    EditsSettings,
    Fit,
    ModelSetup,
    ScheduleSettings,
    Shard,
)

_prompt_digest = lru_cache(digest)  # a problem's arms, which come in a row, mostly share their prompt


def model_key(model: ModelSetup, inputs: Inputs) -> str:
    """The key of a model's activations. Its revision covers the chat template and the tokeniser too."""
    record, server = inputs.record(model.name), model.server
    parts = {
        "weights": record["revision"],
        "adapter": model.adapter or record.get("adapter_revision"),
        "thinking": model.thinking,
        "dtype": model.dtype,
        "chat_template": model.chat_template,
        "reasoning_marks": model.reasoning_marks,
        "server": server and {"kind": server.kind, "model": server.model, "command": server.command},
    }
    return digest(parts)


def fit_key(fit: Fit, inputs: Inputs) -> str:
    problems = {code: inputs.question_digests("fit")[code] for code in fit.languages}
    shape = {"bands": fit.bands, "shrinkage": fit.shrinkage} if isinstance(fit, BandFit) else {}
    return digest({"model": model_key(fit.model, inputs), "languages": problems} | shape)


def edits_key(settings: EditsSettings, inputs: Inputs) -> str:
    """The key of fitted edits. It covers the activations' files, so new activations give new edits."""
    edits = {name: edit.model_dump() for name, edit in settings.edits.items()}
    dumps = [signature(dump) for dump in inputs.dumps(settings.fit.model.name, settings.fit.languages)]
    return digest(fit_key(settings.fit, inputs), edits, settings.share, dumps)


def schedule_key(settings: ScheduleSettings, energies: Sequence[PathLike]) -> str:
    arms = [[name, _dosed(arm)] for name, arm in settings.arms(0).items()]
    files = sorted(file_digest(path).hex() for path in energies)
    return digest(arms, settings.search and settings.search.languages, files)


def setup_key(model: ModelSetup, decoding: Decoding, inputs: Inputs) -> str:
    """The key of all that a job's responses share, including what a server at a `url` last said it serves."""
    key = _key_of_settings(model, decoding, inputs)
    if not (model.server and model.server.url):
        return key
    served = last_served_file(inputs.results, model.server.url, model.server.model)
    claim = server_claim_file(model, decoding, inputs)
    serving, claimed = (json.loads(file.read_bytes()) if file.exists() else None for file in (served, claim))
    return key if serving in (None, claimed) else digest(key, serving)


def response_folder(shard: Shard, inputs: Inputs) -> str:
    """The folder within the store that holds the responses of this model and decoding."""
    return f"{FOLDERS['responses']}/{setup_key(shard.model, shard.decoding, inputs)}"


def _key_of_settings(model: ModelSetup, decoding: Decoding, inputs: Inputs) -> str:
    return digest(model_key(model, inputs), asdict(decoding))


def last_served_file(results: Path, url: str | None, name: str | None) -> Path:
    """The file with a digest of what the server at `url` last said it serves under this name."""
    return results / "store" / "servers" / f"{digest(url, name)}.json"


def server_claim_file(model: ModelSetup, decoding: Decoding, inputs: Inputs) -> Path:
    """The file that names the served model behind responses whose keys do not, as an earlier release's."""
    return inputs.store / FOLDERS["responses"] / _key_of_settings(model, decoding, inputs) / "served.json"


def arm_key(arm: ArmSettings, language: str, fit: BandFit | None, inputs: Inputs) -> str:
    """The key of an arm: every field but those that its prompt or model covers, or that locate its edits.

    An edit enters it by its settings and what it is fitted from, not by its numbers.
    """
    parts = arm.model_dump(exclude={"condition", "instruction", "cell", "file", "fit", "adapter"})
    parts["again"], source = arm.again or None, arm.fit
    if isinstance(arm.edits, Dosed):
        parts["edits"], source = _dosed(arm.edits), source or fit
    if arm.edits or arm.neurons:
        parts |= {"language": language, "fit": source and fit_key(source, inputs)}
    return digest(parts)


def neurons_key(fit: Fit, inputs: Inputs) -> str:
    return digest("neurons", fit_key(fit, inputs))


def response_key(setup: str, arm: str, request: Request, decoding: Decoding) -> str:
    """The key of one response, from those of its setup and its arm. Its seed counts only if it is sampled."""
    return digest(setup, arm, _prompt_digest(request.prompt), None if decoding.greedy else request.seed)


def _dosed(edits: Dosed) -> dict[str, Any]:
    return edits.model_dump(exclude={"most"} if edits.most == MOST_ALPHA else None)
