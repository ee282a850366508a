"""`Model`, and the faults that other tools have had with checkpoints."""

import inspect
import json
import subprocess
import sys
from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

import langspan
from langspan import InputError
from langspan.data.generation import Decoding, Request
from langspan.models.core.sampling import next_tokens
from langspan.models.core.work import checked_arm
from langspan.models.options import ModelOptions
from langspan.models.tokenizer import ChatTokenizer
from langspan.storage.activations import BEFORE_THINK, Activations
from references import argmax_loop, backend, block_outputs, generate, random_edit
from tiny import FAMILIES, save_tiny_model

PROMPTS = ["Zwei Äpfel", "How many eggs are left? " * 8, "答案", "How many eggs are left? " * 8 + "Two."]


def test_importing_the_library_and_its_analyses_loads_no_torch():
    code = (
        "import sys, langspan, langspan.cli, langspan.stages.responses, langspan.presentation.report;"
        "langspan.fit_edit, langspan.capture, langspan.score, langspan.load_edits;"
        "sys.exit(bool({'torch', 'transformers'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_help_lists_every_keyword_with_its_type_and_default():
    def keywords(function):
        return {name: (p.annotation, p.default) for name, p in inspect.signature(function).parameters.items()}

    model, options = keywords(langspan.Model), keywords(ModelOptions)
    del model["path"], options["path"], options["every_block"]
    assert model == options
    generate, sweep = keywords(langspan.Model.generate), keywords(langspan.Model.sweep)
    del generate["edits"], sweep["arms"]
    assert generate == sweep and "max_new_tokens" in generate


def test_a_warning_of_another_template_points_at_the_callers_line(tiny_model):
    model = tiny_model("qwen3", thinking=True)
    edits = {1: replace(random_edit(64, 0), fitted_on={"thinking": False})}
    with pytest.warns(UserWarning, match="thinking=False") as warned:
        model.generate(["Q"], edits, max_new_tokens=1)
        model.sweep(["Q"], {"edited": edits}, max_new_tokens=1)
    assert [warning.filename for warning in warned] == [__file__] * 2


def test_an_arm_keeps_no_copy_of_its_prefill_edits_on_the_device():
    arm = checked_arm("arm", {1: random_edit(64, 0), 2: random_edit(64, 0).in_phase("decode")}, 4, 64)
    for block in (1, 2):
        arm.by_position(block, torch.ones(3, 64), prompt=2)
    assert list(arm._on_device) == [2]


@pytest.mark.parametrize("engine", ["fast", "plain"])
@pytest.mark.parametrize("family", FAMILIES)
def test_activations_are_block_outputs_before_the_final_norm(tiny_model, family, engine):
    model = tiny_model(family, engine=engine)
    expected = [block_outputs(model, prompt)[:, -1] for prompt in PROMPTS]
    np.testing.assert_allclose(model.activations(PROMPTS), expected, rtol=1e-3, atol=2e-3)


@pytest.mark.parametrize(("family", "back"), [("glm4", 2), ("llama", 3)])
def test_a_dump_also_holds_the_token_before_the_thinking_prefix(tiny_model, tmp_path, family, back):
    model, path = tiny_model(family, batch_tokens=600), tmp_path / "de.safetensors"
    backend(model).dump_activations({"de": PROMPTS}, {"de": path}, tmp_path / "progress", {})
    expected = np.array([block_outputs(model, prompt)[2, [-1, -back]] for prompt in PROMPTS])
    stored = Activations([path])
    found = np.stack([stored.layer(2)[0], stored.layer(2, BEFORE_THINK)[0]], axis=1)
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=2e-3)


def test_a_bfloat16_dump_reads_back_exactly(tiny_model, tmp_path):
    model, path = tiny_model(dtype="bfloat16"), tmp_path / "de.safetensors"
    backend(model).dump_activations({"de": PROMPTS}, {"de": path}, tmp_path / "progress", {})
    np.testing.assert_array_equal(Activations([path]).layer(3)[0], model.activations(PROMPTS)[:, 3])
    assert load_file(path)["last/3"].dtype == torch.bfloat16


@pytest.mark.parametrize("engine", ["fast", "plain"])
def test_a_checkpoints_own_sampling_and_penalty_are_ignored(tmp_path, engine):
    shipped = {"do_sample": True, "temperature": 5.0, "repetition_penalty": 5.0, "no_repeat_ngram_size": 1}
    model = langspan.Model(save_tiny_model(tmp_path, generation=shipped), device="cpu", engine=engine)
    found = model.generate(PROMPTS[:2], max_new_tokens=20)
    assert [r.token_ids for r in found] == [argmax_loop(model, p, {}, 20) for p in PROMPTS[:2]]


def test_there_is_exactly_one_bos(checkpoint):
    tokenizer = ChatTokenizer(ModelOptions(str(checkpoint("llama"))))
    tokens = tokenizer.encode("Q")
    assert tokens[0] == tokenizer.config.bos_token_id and tokens.count(tokens[0]) == 1


@pytest.mark.parametrize(
    ("family", "thinking", "ending", "opened"),
    [
        ("qwen2", None, "Q<|im_end|>\n<|im_start|>assistant\n", False),
        ("qwen3", True, "<|im_start|>assistant\n", False),
        ("qwen3", False, "assistant\n<think>\n\n</think>\n\n", False),
        ("glm4", None, "[gMASK]<sop><|user|>\nQ<|assistant|>\n<think>", True),
        ("llama", None, "<｜User｜>Q<｜Assistant｜><think>\n", True),
    ],
)
def test_the_rendered_prompt_decides_whether_reasoning_is_open(tiny_model, family, thinking, ending, opened):
    model = tiny_model(family, thinking=thinking)
    assert model._session.tokenizer.render("Q").endswith(ending)
    assert model.generate(["Q"], max_new_tokens=1)[0].reasoning_open is opened


def test_reasoning_marks_stay_in_the_text_though_they_are_special_tokens(checkpoint):
    tokenizer = ChatTokenizer(ModelOptions(str(checkpoint("qwen3")), thinking=False))
    assert tokenizer.decode(tokenizer.encode("৩ 元")) == "user\n৩ 元\nassistant\n<think>\n\n</think>\n\n"


def test_a_tokeniser_that_loses_text_is_refused(tmp_path):
    file = save_tiny_model(tmp_path, "llama") / "tokenizer.json"
    lossy = {"normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": ""}}
    file.write_text(json.dumps(json.loads(file.read_text()) | lossy))
    with pytest.raises(InputError, match="loses text"):
        langspan.Model(tmp_path)


def test_a_prompt_that_does_not_fit_is_refused_by_name(tmp_path):
    model = langspan.Model(save_tiny_model(tmp_path, "llama", context=100), device="cpu")
    requests = [Request("short", label="Language de"), Request("x" * 90, label="Language te")]
    with pytest.raises(InputError, match=r"Language te: the prompt has 95 tokens and may add 8 .* is 100"):
        generate(model, requests, {}, Decoding(8), None)
    with pytest.raises(InputError, match="105 tokens"):
        model.activations(["x" * 100])


@pytest.mark.parametrize(("fault", "message"), [("nan", "not finite"), ("missing", "lacks 1 of its weights")])
def test_broken_weights_give_no_result(tmp_path, fault, message):
    file = save_tiny_model(tmp_path) / "model.safetensors"
    weights, name = load_file(file), "model.layers.1.mlp.up_proj.weight"
    weights[name] = weights[name] * torch.nan
    save_file({k: v for k, v in weights.items() if fault == "nan" or k != name}, file, {"format": "pt"})
    with pytest.raises(InputError, match=message):
        langspan.Model(tmp_path, device="cpu").activations(["Q"])


@pytest.mark.parametrize(
    ("prompts", "edits", "message"),
    [
        ("one string", {}, "put a single prompt in a list"),
        (["Q"], {4: random_edit(64, 0)}, "blocks 0 to 3"),
        (["Q"], {-1: random_edit(64, 0)}, "blocks 0 to 3"),
        (["Q"], {1: random_edit(32, 0)}, "width 32"),
        (["Q"], random_edit(64, 0), "mapping from block"),
    ],
)
def test_wrong_arguments_are_named(tiny_model, prompts, edits, message):
    with pytest.raises(InputError, match=message):
        tiny_model().generate(prompts, edits)


@pytest.mark.parametrize(("top_p", "top_k"), [(1.0, 0), (0.95, 20), (0.95, 0), (0.5, 3)])
def test_samples_follow_the_distribution_that_transformers_defines(top_p, top_k):
    logits = torch.randn(1, 600, generator=torch.Generator().manual_seed(0))
    scores = TemperatureLogitsWarper(0.6)(None, logits)
    scores = TopPLogitsWarper(top_p)(None, TopKLogitsWarper(top_k or 600)(None, scores))
    expected, draws, stream = scores.softmax(-1)[0].numpy(), 6000, Random(0)
    tokens = next_tokens(logits.expand(draws, -1), Decoding(1, 0.6, top_p, top_k), [stream] * draws)
    found = np.bincount(tokens, minlength=600) / draws
    assert not found[expected == 0].any()
    assert np.abs(found.cumsum() - expected.cumsum()).max() < 1.63 / draws**0.5  # Kolmogorov's test at 1%
