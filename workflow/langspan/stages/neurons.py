"""How a model's MLP neurons behave in each language of the `fit` corpus, and those that an arm then holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from langspan.data.generation import Neurons
from langspan.errors import InputError
from langspan.geometry.neurons import steering_neurons
from langspan.models import checkpoints
from langspan.models.opening import open_local
from langspan.stages.inputs import Inputs, model_options
from langspan.storage import Arrays, PathLike, write_arrays
from langspan.study.settings import Fit, Shard
from langspan.terminal import progress_bar


def write_statistics(
    fit: Fit, inputs: Inputs, path: PathLike, compute: Mapping[str, Any], made_by: Mapping[str, Any]
) -> None:
    """The arrays `active` and `means`, each (languages, blocks, neurons), over the problems' own tokens."""
    record = checkpoints.verified(inputs.record(fit.model.name))
    backend = open_local(record, **model_options(fit.model, record), **{**compute, "engine": "plain"})
    languages = progress_bar(fit.languages, "Neurons", unit="language")
    active, means = np.stack(
        [backend.neuron_statistics(inputs.questions("fit")[code]) for code in languages], 1
    )
    ran = [made_by["ran"][-1] | backend.ran_on()]
    write_arrays({"active": active, "means": means}, path, {**made_by, "ran": ran})


def arm_neurons(settings: Shard, name: str, inputs: Inputs) -> Neurons:
    """Those that an arm holds in the shard's language, if it has any."""
    if not ((arm := settings.arms.get(name)) and arm.neurons and arm.fit):
        return ()
    stored, language = Arrays(inputs.results / "methods" / "neurons.safetensors"), settings.languages[0]
    held = steering_neurons(stored["active"], stored["means"], arm.neurons, arm.fit.languages.index(language))
    if not held:
        raise InputError(
            f"The arm {name} finds no neuron that is particular to a language in the `fit` corpus."
        )
    return held
