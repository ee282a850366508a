"""What the tests that start vLLM share: tiny models that its kernels take, and arms of every kind."""

import json
import shutil
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

import langspan
from langspan.data.generation import Decoding, Request
from langspan.models.backend import in_order
from langspan.models.engines.vllm.environment import VARIABLE, usable_environment
from langspan.models.engines.vllm.session import OPTIONS_VARIABLE, VllmSession
from langspan.models.options import ModelOptions
from references import generate, random_edit, random_shift
from tiny import save_tiny_model

WIDTH = 128  # vLLM has no attention for heads narrower than 32
GREEDY = Decoding(12)
EXAMPLES = "Frage: Ben hat 1 Ball und kauft 8 dazu. Wie viele?\nDie Antwort lautet 9.\n\n"
PROMPTS = [EXAMPLES + "Tom hat 2 Äpfel. " * n + f"Wie viele sind {n}?" for n in (3, 0, 1)]
CONFIGS = {
    "cohere": {"tie_word_embeddings": True, "initializer_range": 0.4},  # tied as Aya's, which vLLM assumes
    "qwen3_moe": {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": WIDTH},
    "gemma3_text": {"sliding_window": 48, "layer_types": ["sliding_attention", "full_attention"] * 2},
    "granite": {"residual_multiplier": 0.5, "embedding_multiplier": 3.0, "attention_multiplier": 0.1},
    "granitemoehybrid": {
        "layer_types": ["attention"] * 4,
        "num_local_experts": 0,
        "num_experts_per_tok": 0,
        "shared_intermediate_size": 2 * WIDTH,
        "position_embedding_type": "rope",
        "residual_multiplier": 0.5,
        "attention_multiplier": 0.1,
    },
}


def save_model(folder, family="qwen2", **config):
    return save_tiny_model(folder, family, width=WIDTH, context=1024, **CONFIGS.get(family, {}) | config)


def arms():
    """Every phase, every term of the formula, several ranks, and phases that differ within an arm."""
    oblique, vector = random_edit(WIDTH, 0), random_shift(WIDTH, 0)
    return {
        "baseline": {},
        "prefill": {0: oblique, 2: random_edit(WIDTH, 1, -0.5, rank=10)},
        "decode": {1: oblique.in_phase("decode").scaled(3)},
        "vector": {1: vector},
        "every term": {1: replace(oblique, vector=vector.vector, phase="all").scaled(0.5)},
        "mixed phases": {0: oblique.scaled(-1), 1: vector.in_phase("decode"), 3: vector},
    }


@contextmanager
def vllm_session(folder, *, dtype="float32", batch_tokens=4096, adapter=None, gpus=1, runner=None, **options):
    """`runner` 2 is the one that a GPU takes. By default vLLM chooses."""
    with pytest.MonkeyPatch.context() as patch:
        if runner == 2:
            patch.setenv(VARIABLE, str(on_second_runner(folder.with_name(f"{folder.name}-vllm"))))
        patch.setenv(OPTIONS_VARIABLE, json.dumps(options))
        session = VllmSession(
            ModelOptions(str(folder), dtype=dtype, batch_tokens=batch_tokens, adapter=adapter, gpus=gpus)
        )
    with closing(session):
        yield session


def requests_for(swept, prompts=PROMPTS):
    return [Request(prompt, arm, seed) for arm in swept for seed, prompt in enumerate(prompts)]


def answers(session, requests, swept, decoding=GREEDY, progress=None, **options):
    return in_order(session.generate(requests, swept, decoding, progress, **options))


def assert_as_in_transformers(session, swept, prompts=PROMPTS, decoding=GREEDY, adapter=None):
    """The responses are those of `generate()` with hooks, under arms that all give different ones."""
    plain = langspan.Model(session.options.path, device="cpu", engine="plain", adapter=adapter)
    requests = requests_for(swept, prompts)
    expected = generate(plain, requests, swept, decoding, None)
    by_arm = {tuple(r for r, asked in zip(expected, requests, strict=True) if asked.arm == a) for a in swept}
    assert len(by_arm) == len(swept)
    assert answers(session, requests, swept, decoding) == expected


def on_second_runner(folder):
    """An environment in `folder` that is the tests' own, but takes the runner that a GPU does."""
    real = usable_environment(None)
    if real.cuda or real.release > (0, 32):
        return real.folder
    (folder / "bin").mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("interpreter.py"), folder / "sitecustomize.py")
    python = folder / "bin" / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH="$PYTHONPATH:{folder}" exec "{real.python}" "$@"\n')
    python.chmod(0o755)
    return folder
