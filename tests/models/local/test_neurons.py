"""Counting and setting MLP neurons, against the weights themselves."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from langspan.data.generation import Decoding, Request
from langspan.errors import InputError
from langspan.models.backend import in_order
from langspan.models.core.neurons import neuron_statistics, with_neurons
from tiny import save_tiny_model

TEXTS = [[5, 6, 7, 8, 9], [40, 41]]


def test_the_statistics_are_over_every_token_of_the_gate(tiny_model):
    network, gates = tiny_model()._session.network, []
    with network.model.layers[2].mlp.gate_proj.register_forward_hook(lambda *call: gates.append(call[2][0])):
        active, mean = neuron_statistics(network, TEXTS)
    values = torch.nn.functional.silu(torch.cat(gates)).cpu().numpy()
    assert active.shape == (4, 128) and len(values) == 7
    np.testing.assert_allclose([active[2], mean[2]], [(values > 0).mean(0), values.mean(0)], atol=1e-5)


@torch.no_grad()
def test_a_neuron_held_at_zero_is_one_without_weights(tiny_model):
    network = tiny_model()._session.network
    cut, tokens = deepcopy(network), torch.tensor(TEXTS[:1], device=network.device)
    cut.model.layers[1].mlp.down_proj.weight[:, [3, 70]] = 0
    with with_neurons(network, ((1, 3, 0.0), (1, 70, 0.0))):
        torch.testing.assert_close(network(tokens).logits, cut(tokens).logits)
    assert not torch.allclose(network(tokens).logits, cut(tokens).logits)


def test_only_the_requests_with_neurons_change_and_the_plain_engine_is_announced(tiny_model, caplog):
    requests = [Request("Q"), Request("Q", neurons=tuple((0, n, 9.0) for n in range(20)))]
    free, held = in_order(tiny_model()._session.generate(requests, {}, Decoding(6), None))
    assert held != free == tiny_model().generate(["Q"], max_new_tokens=6)[0]
    assert "plain, slower path: an arm sets MLP neurons" in caplog.text
    with pytest.raises(InputError, match="cannot run on the fast engine: an arm sets MLP neurons"):
        in_order(tiny_model(engine="fast")._session.generate(requests, {}, Decoding(6), None))


def test_a_mixture_of_experts_is_refused(tmp_path):
    folder = save_tiny_model(tmp_path, "mixtral", layers=1, num_local_experts=2)
    with pytest.raises(InputError, match="one dense MLP in each block"):
        neuron_statistics(AutoModelForCausalLM.from_pretrained(folder), TEXTS)
