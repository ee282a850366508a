"""A model reads a corpus, once per prompt: each block's output at the end, and how its neurons behave.

A *dump* is the file that holds the outputs for one model, corpus and language.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from langspan.data.prompts import build_prompt
from langspan.errors import log
from langspan.models.opening import open_local
from langspan.stages.inputs import Inputs, Work
from langspan.stages.keys import model_key
from langspan.stages.models import opening
from langspan.storage import PathLike, write_arrays
from langspan.storage.activations import DumpStore
from langspan.storage.store import FOLDERS, link
from langspan.study.settings import DumpSettings, Fit
from langspan.terminal import progress_bar


def dump_prompts(settings: DumpSettings, inputs: Inputs) -> dict[str, list[str]]:
    """Each language's prompts: the bare problem in `fit`, and with the answer keyword in `eval`."""
    problems = inputs.questions(settings.role)
    return {
        code: [build_prompt(text, keyword) for text in problems[code]]
        for code, keyword in settings.keywords.items()
    }


def dump_store(settings: DumpSettings, inputs: Inputs) -> DumpStore:
    return DumpStore(inputs.store, f"{FOLDERS['activations']}/{model_key(settings.model, inputs)}")


def write_dumps(
    settings: DumpSettings, paths: Sequence[PathLike], work: Work, made_by: Mapping[str, Any]
) -> None:
    """Write each language's dump. Unless the job is forced, it computes only what the store lacks."""
    prompts, store = dump_prompts(settings, work.inputs), dump_store(settings, work.inputs)
    missing = prompts if work.since else store.missing(prompts)
    log.info("Computing %d of %d prompts.", sum(map(len, missing.values())), sum(map(len, prompts.values())))
    if missing:
        backend = open_local(**opening(settings.model, work))
        ran = [made_by["ran"][-1] | backend.ran_on()]
        places = {code: store.expect(texts) for code, texts in missing.items()}
        backend.dump_activations(missing, places, work.progress / store.folder, {**made_by, "ran": ran})
    for texts, path in zip(prompts.values(), paths, strict=True):
        link(store.gather(texts, made_by), path)
        work.stored[str(path)] = store.place(texts)


def write_neurons(fit: Fit, path: PathLike, work: Work, made_by: Mapping[str, Any]) -> None:
    """The arrays `active` and `means`, each (languages, blocks, neurons), over the problems' own tokens."""
    backend, problems = open_local(**opening(fit.model, work, "plain")), work.inputs.questions("fit")
    languages = progress_bar(fit.languages, "Neurons", unit="language")
    active, means = np.stack([backend.neuron_statistics(problems[code]) for code in languages], 1)
    ran = [made_by["ran"][-1] | backend.ran_on()]
    write_arrays({"active": active, "means": means}, path, {**made_by, "ran": ran})
