"""How each server spells a request. Every setting is sent, so that no default of its own applies."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langspan.data.generation import Decoding


@dataclass(frozen=True)
class Call:
    """One completion. Only the check that a server reads the setting changes `repetition_penalty`."""

    token_ids: list[int]
    text: str  # what a server that tokenises by itself turns into `token_ids`
    label: str
    marks: tuple[str, ...]  # the special tokens of reasoning, which must stay in the response
    ends: Mapping[int, str]  # the end tokens, with their texts
    decoding: Decoding
    seed: int
    repetition_penalty: float = 1.0


def _common(call: Call) -> dict[str, Any]:
    return {
        "max_tokens": call.decoding.max_new_tokens,
        "temperature": call.decoding.temperature,
        "top_p": call.decoding.top_p,
        "seed": call.seed,
        "stream": False,
    }


def _vllm(call: Call) -> dict[str, Any]:
    return _common(call) | {
        "prompt": call.token_ids,
        "add_special_tokens": False,
        "top_k": call.decoding.top_k,
        "min_p": 0.0,
        "repetition_penalty": call.repetition_penalty,
        "frequency_penalty": 0.0,
        "presence_penalty": 0.0,
        "watermarking": False,
        "stop_token_ids": list(call.ends),
        "return_token_ids": True,
    }


def _transformers(call: Call) -> dict[str, Any]:
    config = {
        "do_sample": not call.decoding.greedy,
        "top_k": call.decoding.top_k,
        "min_p": 0.0,
        "typical_p": 1.0,
        "epsilon_cutoff": 0.0,
        "eta_cutoff": 0.0,
        "repetition_penalty": call.repetition_penalty,
        "no_repeat_ngram_size": 0,
        "num_beams": 1,
        "min_length": 0,
        "min_new_tokens": 0,
        "eos_token_id": list(call.ends),
    }
    return _common(call) | {"prompt": call.text, "generation_config": json.dumps(config)}


def _llama_cpp(call: Call) -> dict[str, Any]:
    return _common(call) | {
        "prompt": call.token_ids,
        "samplers": ["penalties", "temperature", "top_k", "top_p"],  # its own order cuts before it scales
        "top_k": call.decoding.top_k,
        "repeat_penalty": call.repetition_penalty,
        "frequency_penalty": 0.0,
        "presence_penalty": 0.0,
        "dynatemp_range": 0.0,
        "mirostat": 0,
        "cache_prompt": False,  # with it, a response depends on what its slot served before
        "preserved_tokens": [*call.marks, *call.ends.values()],
        "stop": list(call.ends.values()),
    }


DIALECTS = {"vllm": _vllm, "transformers": _transformers, "llama.cpp": _llama_cpp}
