"""The arithmetic of slots and of the proof, without vLLM."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import langspan
from langspan.edit import DECODE, PREFILL
from langspan.models.core import proof
from langspan.models.engines.vllm.inside.langspan_hooks import edit_output
from langspan.models.engines.vllm.slots import Layout, prefix_depths, slot_arrays, slot_columns
from models.vllm.inside_vllm import WIDTH, arms, save_model
from references import random_edit
from tiny import save_tiny_adapter


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support is in beta")
@pytest.mark.parametrize("sparse", [False, True], ids=["dense", "sparse"])
@pytest.mark.parametrize("name", sorted(arms().keys() - {"baseline"}))
def test_a_hook_computes_the_edits_formula_in_its_phase_and_leaves_other_tokens(name, sparse):
    arm, h = arms()[name], np.random.default_rng(0).normal(size=(3, WIDTH))
    arrays = {key: torch.tensor(array, dtype=torch.float32) for key, array in slot_arrays(arm).items()}
    gate = torch.cat([arrays["acts"], torch.zeros(1, slot_columns(arm))])  # the last token is another arm's
    for k, edit in arm.items():
        block = SimpleNamespace(**{f"edit_{part}": arrays[f"{part}{k}"] for part in ("down", "bias", "up")})
        block.edit_gate = gate.to_sparse_csr() if sparse else gate
        acts = np.array([[edit.acts_in(PREFILL)], [edit.acts_in(DECODE)], [False]])
        whole, other = torch.tensor(h, dtype=torch.float32), torch.linspace(-1, 1, WIDTH).expand(3, -1)
        found = [edit_output(block, None, whole), edit_output(block, None, (whole[None], None))[0][0]]
        for second in (0, 1):
            block.edit_second = torch.tensor([float(second)])
            pair = edit_output(block, None, (whole - second * other, other))
            found.append(pair[0] + second * pair[1])
        for output in found:
            np.testing.assert_allclose(output, np.where(acts, edit(h), h), atol=1e-5)


def test_the_layout_is_sized_from_the_edits():
    narrow, wide = {1: random_edit(WIDTH, 0, rank=3)}, {2: random_edit(WIDTH, 0, rank=33)}
    assert Layout.of([{}], 32) == Layout()
    assert Layout.of([narrow] * 3, 32) == Layout(frozenset({1}), 16)
    assert Layout.of([narrow] * 100, 32).columns == 32
    assert Layout.of([narrow, wide], 32).columns >= slot_columns(wide) > 32
    assert not Layout.of([narrow] * 100, 32).holds({1: wide[2]})
    assert not Layout.of([narrow], 32).holds({2: narrow[1]})


def test_prompts_share_a_cache_unless_one_starts_with_the_other():
    assert prefix_depths([(1, 2, 3), (1, 2), (1, 2, 4), (1, 3), (1, 2, 3, 5)]) == [1, 0, 1, 0, 2]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = save_model(tmp_path_factory.mktemp("model"))
    strong = save_tiny_adapter(tmp_path_factory.mktemp("strong"), folder)
    untrained = save_tiny_adapter(tmp_path_factory.mktemp("untrained"), folder, init_lora_weights=True)
    network = langspan.Model(folder, device="cpu", engine="plain")._session.network
    return proof.reference(network, list(range(40, 52)), [1, 2], [strong, untrained])


def test_the_proof_takes_log_probabilities_rounding_and_an_adapter_without_effect(reference):
    rounding = np.random.default_rng(0).normal(0, 1e-4, reference.logits.shape)
    assert reference.fault(reference.logits - [[3], [5], [4]] + rounding) is None


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([0, 0, 0, 3, 4], "block 1 in prefill"),
        ([0, 1, 0, 3, 4], "block 2 in decode"),
        ([1, 1, 2, 3, 4], "an unedited request"),
        ([0, 1, 2, 0, 4], "adapter .*strong"),
        ([0, 1, 2, 3, 3], "adapter .*untrained"),
    ],
)
def test_the_proof_finds_an_edit_or_an_adapter_that_is_lost_or_leaks(reference, rows, message):
    assert re.search(message, reference.fault(reference.logits[rows]))


def test_the_proof_finds_a_misscaled_adapter_and_numbers_that_are_none(reference):
    found = reference.logits.copy()
    found[3] = 0.9 * found[3] + 0.1 * found[0]
    assert "adapter" in reference.fault(found)
    assert reference.fault(reference.logits * np.nan)


def test_the_proof_edits_each_kind_of_block(tmp_path):
    folder = save_model(tmp_path, "qwen3_moe", mlp_only_layers=[0, 1, 3])
    network = langspan.Model(folder, device="cpu", engine="plain")._session.network
    assert [list(arm.edits) for arm in proof.reference(network, [40, 41, 42], range(4)).job.arms] == [
        [],
        [0],
        [2],
        [3],
    ]
