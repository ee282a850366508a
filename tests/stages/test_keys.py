"""Users' stores hold these keys. Release 2db2b66 computed the digests here, and none may ever change."""

import pytest

from langspan.config import load_study, read_config
from langspan.config.files import _merged
from langspan.stages import keys
from langspan.stages.activations import dump_prompts, dump_store
from langspan.stages.inputs import Inputs
from langspan.stages.responses import shard_requests
from langspan.storage.digests import digest
from langspan.study.experiment import grid
from workflow.tiny_study import OUT, shards, unpack_release

RUN = {"max_new_tokens": 6, "temperature": 0.6, "top_k": 5, "conditions": ["instruction"], "seeds": [3]}
TINY = {"path": "./model", "thinking": True, "dtype": "bfloat16", "reasoning_marks": ["<a>", "</a>"]}
ARMS = {
    "told": {"system": "Answer in {language_name}.", "condition": "cue-en"},
    "toward": {"vector": "mean_difference", "blocks": [2, 1], "phase": "decode", "strengths": [-1.5]},
    "mine": {"edits": "vectors/{language}.safetensors", "phase": "prefill"},
}
CHANGES = {
    "as stored": {},
    "model settings": {"models": {"tiny": TINY}, "methods": None},
    "no template": {"models": {"tiny": {"path": "./model", "chat_template": False}}, "methods": None},
    "edit settings": {
        "grid": {"control_scale": 2, "shrinkage": 0.3, "doses": [1, 2]},
        "capture": {"seed": 4},
    },
    "a server": {"conditions": {"runs": {"s": RUN | {"server": {"kind": "vllm", "model": "m"}}}}},
    "a command": {"conditions": {"runs": {"s": RUN | {"server": {"command": ["serve", "{port}"]}}}}},
    "other arms": {"methods": {"arms": ARMS, "temperature": 0.7}},
}
PINNED = {  # a digest of all responses' keys, and one of all dumps' places
    "as stored": ("99753e36fa267ac835914917259623d3", "5e0e970061c4055a42c16f898c34f378"),
    "model settings": ("d1e98144fc0380252efbaa65f7e26962", "8f21e862bc01093a6eef7b25e518318d"),
    "no template": ("9c262b63ea562451963bd5e3808be5d0", "f08d10af33c377097312136067cdf90b"),
    "edit settings": ("858a66f2b3ee84a40a971b81f867230a", "5e0e970061c4055a42c16f898c34f378"),
    "a server": ("e117ac2c8dac4b7dae8cbbdfad6a72cd", "5e0e970061c4055a42c16f898c34f378"),
    "a command": ("ed026398d5cff2514e7a750d0eab6069", "5e0e970061c4055a42c16f898c34f378"),
    "other arms": ("5b274224d4b5d47e4d3a311595b6ddeb", "5e0e970061c4055a42c16f898c34f378"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return unpack_release(2, tmp_path_factory.mktemp("keys"))


@pytest.mark.parametrize("name", CHANGES)
def test_responses_and_dumps_have_the_keys_of_the_release(folder, monkeypatch, name):
    monkeypatch.chdir(folder)
    study, inputs = load_study(_merged(read_config("study.yaml"), CHANGES[name])), Inputs(OUT)
    jobs = shards(study)
    responses = [
        [
            keys.response_folder(job, inputs).removeprefix("responses/"),
            [a.key for a in shard_requests(job, inputs)],
        ]
        for job in jobs
    ]
    dumps = [study.dump_settings(m, role, study.languages) for m in study.models for role in ("fit", "eval")]
    places = [
        dump_store(dump, inputs).place(texts)["file"]
        for dump in dumps
        for texts in dump_prompts(dump, inputs).values()
    ]
    assert (digest(responses), digest(places)) == PINNED[name]


def test_edits_and_schedules_keep_the_keys_with_which_they_first_entered_the_store(folder, monkeypatch):
    monkeypatch.chdir(folder)
    study, energies = load_study(read_config("study.yaml")), [f"{OUT}/edits/grid/0.parquet"]
    assert keys.edits_key(grid(study).edits[0], Inputs(OUT)) == "2354244a07b0ebefd46e411a4b5246e4"
    assert keys.schedule_key(grid(study).schedule, energies) == "f4acc3d10c1f0d3863b04f3699b86bf7"
