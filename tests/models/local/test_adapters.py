"""PEFT adapters: the same tokens as PEFT's own model, and a refusal of one that does not fit."""

import json
import shutil
from dataclasses import replace

import pytest
from peft import PeftModel
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

import langspan
from langspan import InputError
from langspan.data.generation import Decoding, Request
from langspan.models import adapters, checkpoints
from langspan.models.backend import refuse_edits
from langspan.models.engines.fast import scheduler
from langspan.models.opening import open_backend
from langspan.study.server import ServerSettings
from references import argmax_loop, generate, random_edit, random_shift
from tiny import save_tiny_adapter, save_tiny_model

PROMPTS, EDITS = ["Zwei Äpfel", "Zwei Äpfel und drei Birnen"], {1: random_shift(64, 0).scaled(0.2)}


@pytest.fixture(scope="module")
def lora(checkpoint, tmp_path_factory):
    return save_tiny_adapter(tmp_path_factory.mktemp("lora"), checkpoint("qwen2"))


def tokens(model):
    return [response.token_ids for response in model.generate(PROMPTS, EDITS, max_new_tokens=6)]


@pytest.mark.parametrize(
    ("engine", "config"),
    [
        ("fast", {}),
        ("plain", {"layers_to_transform": [0, 1]}),
        ("fast", {"use_dora": True, "target_modules": ["q_proj", "lm_head"]}),
    ],
)
def test_an_adapter_gives_the_tokens_of_pefts_own_model(checkpoint, tiny_model, tmp_path, engine, config):
    base = checkpoint("qwen2")
    adapters.check_fits(save_tiny_adapter(tmp_path, base, **config), base)
    model = langspan.Model(base, adapter=tmp_path, engine=engine, device="cpu")
    theirs = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(base), tmp_path)
    assert tokens(model) == [argmax_loop(model, p, EDITS, 6, theirs) for p in PROMPTS] != tokens(tiny_model())


def test_an_adapter_beside_the_weights_is_applied_once_and_never_dropped(checkpoint, lora, tmp_path, caplog):
    both = shutil.copytree(lora, shutil.copytree(checkpoint("qwen2"), tmp_path / "both"), dirs_exist_ok=True)
    expected = tokens(langspan.Model(checkpoint("qwen2"), adapter=lora))
    assert tokens(langspan.Model(both)) == expected and "beside its weights" in caplog.text
    with pytest.raises(InputError, match="is a second one"):
        langspan.Model(both, adapter=lora)
    with pytest.raises(InputError, match="is an adapter alone"):
        langspan.Model(lora)
    with pytest.raises(InputError, match="server cannot apply the adapter"):
        open_backend(checkpoints.fetch(str(both)), server=ServerSettings())


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"width": 32}, r"needs \S+ of shape \(\d+, \d+\) in block 0"),
        ({"layers": 2}, "changes block 3, and the model has blocks 0 to 1"),
        ({"layers": 6}, "ends at block 3, and the model has blocks 0 to 5"),
        ({"family": "phi3"}, "_proj, which block 0 of the model lacks"),
    ],
)
def test_an_adapter_for_another_model_is_refused_from_the_headers(lora, tmp_path, other, message):
    with pytest.raises(InputError, match=f"was made for .*qwen2.*{message}"):
        adapters.check_fits(lora, save_tiny_model(tmp_path, **other))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("kind", "is PREFIX_TUNING"),
        ("pickle", "needed as whole safetensors"),
        ("gap", "missing adapter keys"),
        ("half", "only half of the weights"),
    ],
)
def test_an_adapter_that_would_run_only_in_part_is_refused(checkpoint, lora, tmp_path, fault, message):
    folder = shutil.copytree(lora, tmp_path / "lora")
    weights = folder / adapters.WEIGHTS
    if fault == "kind":
        (folder / adapters.CONFIG).write_text(json.dumps({"peft_type": "PREFIX_TUNING"}))
    elif fault == "pickle":
        weights.rename(weights.with_suffix(".bin"))
    else:
        lost = ".1." if fault == "gap" else "lora_B"
        save_file({k: v for k, v in load_file(weights).items() if lost not in k}, weights)
    with pytest.raises(InputError, match=message):
        langspan.Model(checkpoint("qwen2"), adapter=folder)


EXAMPLES = "Frage: Ben hat 1 Ball und kauft 8 dazu. Wie viele?\n" * 3
ARMS = {"edited": EDITS | {2: random_edit(64, 0)}}
ASKED = [Request(EXAMPLES + p, arm, i) for i, p in enumerate(PROMPTS) for arm in ("baseline", "edited")]
SAMPLED = Decoding(12, temperature=0.7)


@pytest.fixture(scope="module")
def alone(checkpoint, tmp_path_factory):
    """Adapters of other ranks, scalings and layers, and none: the responses of a model that has only that."""
    configs = [
        {},
        {"r": 6, "use_rslora": True, "target_modules": "all-linear", "lora_dropout": 0.5},
        {"layers_to_transform": [2, 3], "rank_pattern": {"v_proj": 2}, "alpha_pattern": {"q_proj": 20}},
    ]
    base = checkpoint("qwen2")
    saved = [save_tiny_adapter(tmp_path_factory.mktemp("arm"), base, i, **c) for i, c in enumerate(configs)]
    return {
        adapter: generate(
            langspan.Model(base, adapter=adapter, engine="plain", device="cpu"), ASKED, ARMS, SAMPLED, None
        )
        for adapter in (*map(str, saved), None)
    }


@pytest.mark.parametrize(("engine", "budget"), [("plain", None), ("fast", None), ("fast", 400)])
def test_adapters_as_arms_give_the_tokens_of_each_one_alone(tiny_model, alone, engine, budget):
    model = tiny_model(engine=engine, batch_tokens=budget)
    requests = [replace(request, adapter=adapter) for adapter in alone for request in ASKED]
    assert len({tuple(responses) for responses in alone.values()}) == len(alone)
    assert generate(model, requests, ARMS, SAMPLED, None) == [r for own in alone.values() for r in own]
    assert generate(model, ASKED, ARMS, SAMPLED, None) == alone[None]  # the model is left as it was


def test_a_resumed_response_keeps_its_adapter(tiny_model, alone, tmp_path, monkeypatch):
    monkeypatch.setattr("langspan.models.core.session.SAVE_SECONDS", 0)
    model, real = tiny_model(engine="fast"), scheduler.Scheduler._grow
    requests = [replace(request, adapter=adapter) for adapter in alone for request in ASKED]

    def stop_halfway(self):
        if self.steps == 5:
            raise KeyboardInterrupt
        real(self)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(scheduler.Scheduler, "_grow", stop_halfway)
        generate(model, requests, ARMS, SAMPLED, tmp_path)
    assert generate(model, requests, ARMS, SAMPLED, tmp_path) == [r for own in alone.values() for r in own]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"use_dora": True}, "lora_magnitude_vector"),
        ({"modules_to_save": ["lm_head"]}, "lm_head"),
        ({"init_lora_weights": "olora"}, "changes the model's weights"),
    ],
)
def test_an_adapter_that_is_more_than_a_plain_lora_is_no_arm(
    checkpoint, tiny_model, tmp_path, config, message
):
    request = Request("Eins", adapter=str(save_tiny_adapter(tmp_path, checkpoint("qwen2"), **config)))
    with pytest.raises(InputError, match=message):
        generate(tiny_model(), [request], {}, SAMPLED, None)


def test_an_arms_adapter_is_refused_where_it_would_be_lost_or_stacked(checkpoint, lora):
    requests = [Request("Eins", adapter=str(lora))]
    with pytest.raises(InputError, match="no arm can add"):
        generate(langspan.Model(checkpoint("qwen2"), adapter=lora), requests, {}, SAMPLED, None)
    with pytest.raises(InputError, match="server cannot apply"):
        refuse_edits(requests, {})
