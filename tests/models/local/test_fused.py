"""Fused blocks against the model's own, with norms and biases other than a new model's ones and zeros."""

import pytest
import torch
from transformers import AutoModelForCausalLM

from langspan.models.engines.fast.cpu import FUSED, packing_pays
from langspan.models.engines.fast.engine import FastEngine
from tiny import save_tiny_model

BIASES = {"attention_bias": True, "mlp_bias": True}
GRANITE = {"residual_multiplier": 0.5, "attention_multiplier": 0.2, "embedding_multiplier": 3} | BIASES
HYBRID = GRANITE | {
    "layer_types": ["attention"] * 4,
    "position_embedding_type": "rope",
    "shared_intermediate_size": 96,
    "mamba_n_heads": 8,
}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 2048, "rope_theta": 1e4}
CASES = [
    ("granite", GRANITE, True),
    ("granitemoehybrid", HYBRID | {"num_local_experts": 0}, True),
    ("llama", BIASES | {"rms_norm_eps": 0.1, "head_dim": 24}, True),
    ("mistral", {"sliding_window": None}, True),
    ("qwen2", {"rope_parameters": YARN}, True),
    ("llama", {"hidden_act": "gelu"}, False),
    ("granitemoehybrid", HYBRID | {"num_local_experts": 2}, False),
]


def test_every_fused_architecture_has_a_case():
    assert {family for family, _, fused in CASES if fused} == set(FUSED)


@pytest.mark.parametrize(("family", "config", "fused"), CASES)
def test_block_outputs_are_the_models_own(tmp_path, family, config, fused):
    network = AutoModelForCausalLM.from_pretrained(save_tiny_model(tmp_path, family, **config))
    if not packing_pays(network.requires_grad_(False)):
        pytest.skip("blocks are fused on x86 CPUs only")
    generator = torch.Generator().manual_seed(0)
    for parameter in network.parameters():
        if parameter.ndim == 1:
            parameter += 0.3 * torch.randn(len(parameter), generator=generator)
    tokens, expected = tuple(range(5, 45)), []
    engine = FastEngine(network)
    found = engine.activations([tokens], [[3, 39]], 4096)[0]
    for block in network.model.layers:
        block.register_forward_hook(lambda _module, _inputs, output: expected.append(output[0, [3, 39]]))
    network(torch.tensor([tokens]), use_cache=False)
    assert engine.blocks.fused == fused
    assert (found - torch.stack(expected, dim=1)).norm() < 1e-5 * found.norm()
