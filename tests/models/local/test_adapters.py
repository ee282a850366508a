"""PEFT adapters: the same tokens as PEFT's own model, and a refusal of one that does not fit."""

import json
import shutil

import pytest
from peft import PeftModel
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

import langspan
from langspan import InputError
from langspan.models import adapters, checkpoints
from langspan.models.opening import open_backend
from langspan.study.server import ServerSettings
from references import argmax_loop, random_shift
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
        save_file({k: v for k, v in load_file(weights).items() if ".1." not in k}, weights)
    with pytest.raises(InputError, match=message):
        langspan.Model(checkpoint("qwen2"), adapter=folder)
