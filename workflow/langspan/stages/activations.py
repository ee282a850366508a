"""Every block's output at the end of each zero-shot prompt, computed once per prompt.

A *dump* is the file that holds these for one model, corpus and language.
"""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from langspan.data.prompts import build_prompt
from langspan.models import checkpoints
from langspan.models.opening import open_local
from langspan.stages.inputs import Inputs, model_options
from langspan.stages.keys import model_key
from langspan.stages.work import Work
from langspan.storage import PathLike
from langspan.storage.digests import digest
from langspan.storage.dumps import DumpStore
from langspan.storage.output_records import OutputRecord
from langspan.storage.provenance import made_from
from langspan.storage.store import FOLDERS, link
from langspan.study.settings import DumpSettings

log = logging.getLogger(__name__)


def dump_prompts(settings: DumpSettings, inputs: Inputs) -> dict[str, list[str]]:
    """Each language's prompts: the bare problem in `fit`, and with the answer keyword in `eval`."""
    problems = inputs.questions(settings.role)
    return {
        code: [build_prompt(text, keyword) for text in problems[code]]
        for code, keyword in settings.keywords.items()
    }


def dump_folder(settings: DumpSettings, inputs: Inputs) -> str:
    """The folder within the store that holds this model's activations."""
    return f"{FOLDERS['activations']}/{model_key(settings.model, inputs)}"


def dump_place(folder: str, prompts: Sequence[str]) -> OutputRecord:
    """Where the dump of these prompts belongs in the store, and what its rows are."""
    return {"file": DumpStore(folder).path(prompts).as_posix(), "prompts": list(map(digest, prompts))}


def write_dumps(
    settings: DumpSettings, paths: Sequence[PathLike], work: Work, made_by: Mapping[str, Any]
) -> None:
    """Write each language's dump. Unless the job is forced, it computes only what the store lacks."""
    inputs = Inputs(work.results)
    prompts, folder = dump_prompts(settings, inputs), dump_folder(settings, inputs)
    store = DumpStore(work.results / "store" / folder)
    missing = prompts if work.since else store.missing(prompts)
    log.info("Computing %d of %d prompts.", sum(map(len, missing.values())), sum(map(len, prompts.values())))
    if missing:
        record = checkpoints.verified(inputs.record(settings.model.name))
        backend = open_local(record, **model_options(settings.model, record), **work.compute)
        ran = [made_by["ran"][-1] | backend.ran_on()]
        places = {code: store.expect(texts) for code, texts in missing.items()}
        backend.dump_activations(missing, places, work.progress / folder, {**made_by, "ran": ran})
    for texts, path in zip(prompts.values(), paths, strict=True):
        link(store.gather(texts, made_from({**made_by, "ran": []}, store.sources(texts))), path)
        work.stored[str(path)] = dump_place(folder, texts)
