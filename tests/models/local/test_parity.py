"""The fast engine against `generate()` with hooks, and both against a bare loop: token for token."""

import logging
import math
import re

import numpy as np
import pytest
import torch

import langspan
from langspan.data.generation import Decoding, Request
from langspan.edit import function_edit
from langspan.errors import InputError
from langspan.models.core import sampling
from langspan.models.engines.fast import attention, check, decode, kv_cache, scheduler
from langspan.models.engines.fast.blocks import ARCHITECTURES
from references import argmax_loop, generate, random_edit, random_shift
from tiny import DEVICE, FAMILIES, save_tiny_model

EXAMPLES = "Frage: Ben hat 1 Ball und kauft 8 dazu. Wie viele?\nDie Antwort lautet 9.\n\n" * 3
MIXED = [EXAMPLES + "Tom hat 2 Äpfel. " * n + f"Wie viele sind {n}?" for n in (5, 0, 2, 9, 1)]
ENDS = list(range(0, 256, 12))
PROMPTS = {
    "mixed lengths": MIXED,
    "one prompt": MIXED[:1],
    "no common prefix": ["Zwei", "答案是多少？" * 6, "x", "How many eggs are left?"],
    "identical": [MIXED[1]] * 3,
    "two prefixes, and a prompt inside another": [*MIXED[:2], EXAMPLES, *("Q " * 70 + end for end in "abc")],
}


def arms(width=64, last=3):
    first, middle = random_edit(width, 0), random_edit(width, 1)
    return {
        "baseline": {},
        "first": {0: first},
        "last": {last: random_edit(width, 2, 3.0)},
        "middle": {1: middle},
        "middle and more": {1: middle, 2: first.scaled(-1)},
        "weaker": {1: middle.scaled(0.5), 2: first.scaled(-1)},
    }


def phased_arms():
    """Strengths of one vector, which a decoding step applies together, among edits of every phase."""
    vector, oblique = random_shift(64, 0), random_edit(64, 1)
    return {
        "baseline": {},
        **{f"strength {s}": {1: vector.scaled(s)} for s in (-1, 0.5, 2)},
        "prefill": {1: vector.in_phase("prefill")},
        "decode": {1: vector.in_phase("decode")},
        "oblique": {0: oblique.in_phase("all"), 2: oblique.in_phase("decode")},
        "last": {1: oblique, 3: random_shift(64, 1)},
    }


def load(folder, engine, **options):
    """`fast` is an error wherever the plain engine would take over."""
    model = langspan.Model(folder, device=DEVICE, dtype="float32", engine=engine, **options)
    assert model.engine == engine
    return model


def same_under_both_engines(folder, prompts, swept, **options):
    quick, slow = load(folder, "fast"), load(folder, "plain")
    found = quick.sweep(prompts, swept, **options)
    assert found == slow.sweep(prompts, swept, **options)
    return found


@pytest.mark.parametrize("case", PROMPTS)
@pytest.mark.parametrize("family", FAMILIES)
def test_same_tokens(tiny_model, family, case):
    quick, slow = (tiny_model(family, engine=engine) for engine in ("fast", "plain"))
    assert (quick.engine, slow.engine) == ("fast", "plain")
    found = quick.sweep(PROMPTS[case], arms(), max_new_tokens=10)
    assert found == slow.sweep(PROMPTS[case], arms(), max_new_tokens=10)


@pytest.mark.parametrize("family", sorted(set(ARCHITECTURES) - set(FAMILIES)))
def test_same_tokens_in_every_other_architecture_that_the_fast_engine_takes(tmp_path, family):
    experts = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
    granite = {
        "embedding_multiplier": 3,
        "logits_scaling": 4,
        "residual_multiplier": 0.5,
        "attention_multiplier": 0.2,
    }
    dense = {"layer_types": ["attention"] * 4, "num_local_experts": 0, "position_embedding_type": "rope"}
    extra = {
        "qwen3_moe": experts,
        "mistral": {"sliding_window": None},
        "granite": granite,
        "granitemoehybrid": granite | dense | {"shared_intermediate_size": 128, "mamba_n_heads": 8},
        "cohere": {"logit_scale": 0.25, "use_qk_norm": True},
        "smollm3": {"no_rope_layer_interval": 2},
    }
    folder = save_tiny_model(tmp_path, family, **extra.get(family, {}))
    swept = arms() | {"steered": {1: random_shift(64, 0)}}
    same_under_both_engines(
        folder, MIXED[1:3], swept, max_new_tokens=6, temperature=0.7
    )  # shows a logit scale


def as_in_a_bare_loop(tiny_model, family, prompts, swept, steps):
    """The responses of both engines, once they are seen to have the tokens of `argmax_loop`."""
    quick, slow = (tiny_model(family, engine=engine) for engine in ("fast", "plain"))
    found = quick.sweep(prompts, swept, max_new_tokens=steps)
    assert found == slow.sweep(prompts, swept, max_new_tokens=steps)
    for name, edits in swept.items():
        assert [r.token_ids for r in found[name]] == [argmax_loop(slow, p, edits, steps) for p in prompts]
    return found


@pytest.mark.parametrize("family", FAMILIES)
def test_every_row_is_edited_at_the_prompts_positions_and_no_others(tiny_model, family):
    found = as_in_a_bare_loop(tiny_model, family, MIXED[:3], arms(), 5)
    assert found.pop("baseline") not in found.values()


def test_each_edit_acts_in_its_phase_and_no_other(tiny_model):
    found = as_in_a_bare_loop(tiny_model, "qwen2", MIXED[1:3], phased_arms(), 6)
    assert len({tuple(responses) for responses in found.values()}) == len(phased_arms())


def test_arms_that_are_edited_in_decoding_share_each_step(tiny_model, monkeypatch):
    model, sizes, real = tiny_model(engine="fast"), [], decode.DecodeStep.logits
    monkeypatch.setattr(decode.DecodeStep, "logits", lambda s: sizes.append(len(s.requests)) or real(s))
    model.sweep(MIXED[1:3], phased_arms(), max_new_tokens=3)
    assert sizes == [2 * len(phased_arms())] * 2


def test_a_function_as_an_edit_takes_the_plain_engine_and_says_so(tiny_model, caplog):
    edit = random_shift(64, 0)
    vector = torch.tensor(edit.vector, device=DEVICE)
    functions = {
        "bare": {1: lambda h: h.add_(vector)},
        "scaled": {1: function_edit(lambda h: h + vector, "decode").scaled(2)},
    }
    same = {"bare": {1: edit.in_phase("prefill")}, "scaled": {1: edit.in_phase("decode").scaled(2)}}
    found = tiny_model().sweep(MIXED[1:3], functions, max_new_tokens=6)
    assert found == tiny_model(engine="fast").sweep(MIXED[1:3], same, max_new_tokens=6)
    assert "an edit is a Python function" in caplog.text
    with pytest.raises(InputError, match="cannot run on the fast engine: an edit is a Python function"):
        tiny_model(engine="fast").sweep(MIXED[:1], functions)
    with pytest.raises(InputError, match=r"must return a tensor of shape .* not NoneType"):
        tiny_model().generate(["Q"], {1: lambda h: None})


@pytest.fixture(scope="module")
def stopping(tmp_path_factory):
    """A model with many end tokens, and its responses on the plain engine."""
    folder = save_tiny_model(tmp_path_factory.mktemp("stopping"), generation={"eos_token_id": ENDS})
    return folder, load(folder, "plain").sweep(MIXED, arms(), max_new_tokens=14)


def test_early_stops_by_any_of_several_end_tokens(stopping):
    folder, expected = stopping
    found = load(folder, "fast").sweep(MIXED, arms(), max_new_tokens=14)
    assert found == expected
    responses = [response for arm in found.values() for response in arm]
    assert len({len(response.token_ids) for response in responses}) > 5
    assert {response.truncated for response in responses} == {True, False}
    assert all(
        r.truncated == (len(r.token_ids) == 14) and not set(ENDS) & set(r.token_ids) for r in responses
    )


def test_rows_are_split_by_length_where_that_saves_enough_padding():
    rows = [kv_cache.Scheduled(None, 0, 0, 0, 0, 0, cached) for cached in (100, 10, 98, 12, 50)]

    def lengths(call_tokens):
        return [[row.cached for row in part] for part in kv_cache.by_length(rows, call_tokens)]

    assert lengths(176) == [[100, 10, 98, 12, 50]]
    assert lengths(175) == [[10, 12], [100, 98, 50]]
    assert lengths(49) == [[10, 12], [50], [100, 98]]


@pytest.mark.parametrize("budget", [900, 10**5])
@pytest.mark.parametrize("call_tokens", [0, 200, math.inf])
def test_splitting_and_merging_kv_caches_changes_no_token(stopping, monkeypatch, call_tokens, budget):
    monkeypatch.setitem(scheduler.CALL_TOKENS, DEVICE, call_tokens)
    monkeypatch.setitem(scheduler.MAX_CACHES, DEVICE, 3)
    folder, expected = stopping
    assert load(folder, "fast", batch_tokens=budget).sweep(MIXED, arms(), max_new_tokens=14) == expected


def test_attending_to_long_kv_caches_in_tiles_changes_no_token(tiny_model, monkeypatch):
    """A GPU does so from 4,096 keys on. Here some tiles are all padding, and the last has 1 to 16 keys."""
    model, slow, widths, real = (
        tiny_model(engine="fast"),
        tiny_model(engine="plain"),
        [],
        attention.attend_in_tiles,
    )
    monkeypatch.setattr(attention, "TILE", 16)
    monkeypatch.setitem(kv_cache.TILED_FROM, DEVICE, 17)
    monkeypatch.setitem(scheduler.CALL_TOKENS, DEVICE, math.inf)
    monkeypatch.setattr(
        kv_cache, "attend_in_tiles", lambda q, k, *rest: widths.append(k.shape[2]) or real(q, k, *rest)
    )
    assert model.generate(MIXED[:3], max_new_tokens=18) == slow.generate(MIXED[:3], max_new_tokens=18)
    assert {width % 16 for width in widths} == set(range(16))


def test_the_token_budget_changes_no_token(tiny_model):
    expected = tiny_model(engine="plain").sweep(MIXED, arms(), max_new_tokens=8)
    for budget in (64, 700, 2500):
        model = tiny_model(engine="fast", batch_tokens=budget)
        assert model.sweep(MIXED, arms(), max_new_tokens=8) == expected, budget


def test_a_preempted_request_keeps_its_tokens_and_its_edits(tiny_model, monkeypatch, caplog):
    monkeypatch.setattr(scheduler, "SHORT_LIMIT", 8)
    monkeypatch.setattr(scheduler, "RESERVE", 8)
    model, drawn, real = tiny_model(engine="fast", batch_tokens=1200), [], sampling.next_tokens
    monkeypatch.setattr(
        sampling, "next_tokens", lambda logits, *a: drawn.append(len(logits)) or real(logits, *a)
    )
    prompts, options = [f"{EXAMPLES[:80]} {i}" for i in range(3)], {"max_new_tokens": 170, "temperature": 0.3}
    swept = {name: phased_arms()[name] for name in ("oblique", "last")}
    found = model.sweep(prompts, swept, **options)
    assert re.search(r"was full: [1-9]\d* preemptions", caplog.text)
    assert sum(drawn) == sum(len(r.token_ids) + (not r.truncated) for arm in found.values() for r in arm)
    assert found == tiny_model(engine="plain").sweep(prompts, swept, **options)


def test_a_sample_depends_on_its_seed_and_not_on_its_batch(tiny_model):
    decoding = Decoding(12, temperature=0.8, top_p=0.95, top_k=20)
    requests = [Request(prompt, seed=seed) for prompt in MIXED[:3] for seed in (1, 2)]
    together = generate(tiny_model(engine="fast"), requests, {}, decoding, None)
    assert len({response.token_ids for response in together}) == 6
    for model in (tiny_model(engine="fast"), tiny_model(engine="plain")):
        assert [generate(model, [request], {}, decoding, None)[0] for request in requests] == together


def test_identical_greedy_prompts_and_arms_of_strength_zero_are_generated_once(tiny_model, monkeypatch):
    model, seen = tiny_model(), []
    real = model._session.engine.generate
    monkeypatch.setattr(
        model._session.engine, "generate", lambda j, rows, b: seen.extend(rows) or real(j, rows, b)
    )
    found = model.sweep([MIXED[0]] * 9, {"none": {}, "zero": {1: random_edit(64, 0, 0.0)}}, max_new_tokens=4)
    assert len(seen) == 1 and found["zero"] == found["none"] == [found["none"][0]] * 9


@pytest.mark.parametrize(
    ("family", "config", "reason"),
    [
        ("mistral", {"sliding_window": 16}, "sliding window"),
        ("gemma2", {}, "soft-caps"),
        ("lfm2", {"layer_types": ["conv", "full_attention"] * 2}, "hybrid"),
    ],
)
def test_what_the_fast_engine_cannot_serve_exactly_takes_the_plain_path(
    tmp_path, caplog, family, config, reason
):
    with caplog.at_level(logging.WARNING):
        model = langspan.Model(save_tiny_model(tmp_path, family, **config), device="cpu")
    assert model.engine == "plain" and reason in caplog.text
    with pytest.raises(InputError, match=f"cannot run on the fast engine.*{reason}"):
        load(tmp_path, "fast")
    edits = phased_arms()["oblique"]
    found = model.generate(MIXED[:2], edits, max_new_tokens=4)
    assert [r.token_ids for r in found] == [argmax_loop(model, p, edits, 4) for p in MIXED[:2]]


def test_bfloat16_differs_from_the_float32_reference_only_by_rounding(tiny_model, monkeypatch):
    """Every step is fed the same token, so that one rounded choice cannot lead the two apart."""

    def logits_of(model):
        seen = []
        monkeypatch.setattr(
            sampling, "next_tokens", lambda x, *_: seen.append(x.float().cpu()) or [70] * len(x)
        )
        model.generate(MIXED[:1], phased_arms()["oblique"], max_new_tokens=6)
        return torch.cat(seen)

    exact, rounded = tiny_model(engine="plain"), tiny_model(engine="fast", dtype="bfloat16")
    pairs = [
        (exact.activations(MIXED), rounded.activations(MIXED)),
        (logits_of(exact), logits_of(rounded)),
    ]
    for expected, found in pairs:
        assert 0 < np.linalg.norm(expected - found) < 0.1 * np.linalg.norm(expected)


def _nan_after_a_masked_tile(q, k, v, scale, mask=None, causal=False):
    out, lse = attention.attend(q, k, v, scale, mask, causal)
    masked = mask is not None and bool((mask[..., :512] < 0).all(-1).any())
    return (out * math.nan if masked else out), lse


def _wrong_for_wide_heads(q, k, v, *rest):
    out, lse = attention.attend(q, k, v, *rest)
    return torch.cat([out[..., :64], 0 * out[..., 64:]], dim=-1), lse


def _first_tile_alone(q, k, v, scale, mask):
    first = slice(attention.TILE)
    return attention.attend(q, k[:, :, first], v[:, :, first], scale, mask[..., first])


def _lse_in_base_two(*arguments):
    out, lse = attention.attend(*arguments)
    return out, lse / math.log(2)


@pytest.mark.parametrize(
    ("module", "name", "wrong", "reason"),
    [
        (check, "attend", _nan_after_a_masked_tile, "wrong for a padded KV cache"),
        (check, "attend", _wrong_for_wide_heads, "heads of width 128"),
        (check, "attend", _lse_in_base_two, "wrong for a shared prefix"),
        (check, "attend_in_tiles", _first_tile_alone, "wrong for a long KV cache"),
        (decode, "_edits_at", lambda *_: [], "logits differ"),
    ],
)
def test_the_self_check_rejects_a_wrong_kernel_or_a_lost_edit(
    tmp_path, monkeypatch, module, name, wrong, reason
):
    folder = save_tiny_model(tmp_path, layers=2, head_dim=128)
    load(folder, "fast")
    monkeypatch.setattr(module, name, wrong)
    with pytest.raises(InputError, match=reason):
        load(folder, "fast")


def test_same_tokens_on_smollm2():
    examples = "Question: Ben has 1 ball and buys 8. How many?\nThe answer is 9.\n\n"
    prompts = [
        examples + "Tom has 2 apples and buys 3. How many?\nAnswer:",
        examples + "3 + 4?",
        "Say only: hi",
    ]
    middle = random_edit(576, 1)
    swept = {"baseline": {}, "ends": {0: random_edit(576, 0), 29: middle}, "band": {11: middle, 21: middle}}
    swept["steered"] = {15: random_shift(576, 0)}
    found = same_under_both_engines("HuggingFaceTB/SmolLM2-135M-Instruct", prompts, swept, max_new_tokens=12)
    assert found["band"] != found["baseline"]
