"""What ran to make a stored file, as its stamp's `made_by` has it.

`models` maps each model's path to its revision. `ran` lists every distinct stage behind the file, its
inputs' stages included: `stage`, `commit`, `code` (from `kept_code`), `versions` and, where a model ran,
`device`, `dtype` and `engine`.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from langspan.project import commit
from langspan.storage.digests import digest
from langspan.storage.files import PathLike
from langspan.storage.stamps import read_stamp, versions

Ran = dict[str, Any]
GENERATING = ("edited_responses", "prompted_responses", "method_responses")  # the stages that make responses
UNKNOWN = dict.fromkeys(("commit", "code", "device", "dtype", "engine"))

# Results of these kinds are kept across upgrades. Raise a kind's number with any change that gives the same
# settings another result: nothing runs again, but a report then says which of its parts are older.
CODE_VERSIONS = {"activations": 1, "neurons": 1, "edits": 1, "responses": 1}
KEPT_STAGES = {
    **dict.fromkeys(("activations", "method_activations"), "activations"),
    "method_neurons": "neurons",
    **dict.fromkeys(("edits", "schedule"), "edits"),
    **dict.fromkeys(GENERATING, "responses"),
}
# Earlier releases recorded a digest of files. These are 2db2b66's; any other is of 89e9d70, and means 1.
_OLDER = {"6ecd44ee566af32e", "7b87809042e010d0", "ea98684250616c2b", "8cdde8fa13f73856", "b45af4f04fcb4173"}


def kept_code(stage: str) -> int | None:
    """The version of the code behind a stage that is too costly to repeat after an upgrade; else None."""
    return CODE_VERSIONS[KEPT_STAGES[stage]] if stage in KEPT_STAGES else None


def running_now(stage: str, libraries: Iterable[str] = ()) -> Ran:
    installed = versions() | versions(tuple(libraries))
    return UNKNOWN | {"stage": stage, "commit": commit(), "code": kept_code(stage), "versions": installed}


def what_ran(path: PathLike) -> list[Ran]:
    """The stages behind a stored file. The first release recorded only the last, with libraries' versions."""
    stamp = read_stamp(path)
    first = UNKNOWN | {"stage": stamp["made_by"].get("rule"), "versions": stamp["versions"]}
    stages = stamp["made_by"].get("ran", [first])
    for ran in stages:
        if isinstance(ran.get("code"), str) and ran["stage"] in KEPT_STAGES and ran["code"] not in _OLDER:
            ran["code"] = 1
    return stages


def distinct(ran: Iterable[Ran]) -> list[Ran]:
    return list({digest(entry): entry for entry in ran}.values())


def made_from(made_by: Mapping[str, Any], paths: Iterable[PathLike]) -> dict[str, Any]:
    """`made_by`, with the models and the stages behind these stored files."""
    models: dict[str, Any] = {}
    ran: list[Ran] = []
    for path in paths:
        models |= read_stamp(path)["made_by"].get("models", {})
        ran += what_ran(path)
    return {**made_by, "models": models | made_by["models"], "ran": distinct([*ran, *made_by["ran"]])}
