"""Independent long forms of what the engines compute: one prompt at a time, no padding, no sharing."""

import numpy as np
import torch

from langspan.edit import Edit, shift
from langspan.models.backend import in_order


def backend(model):
    return model._session


def generate(model, *arguments, **options):
    """The responses of the model's `Backend.generate`, in order."""
    return in_order(backend(model).generate(*arguments, **options))


def random_edit(width, seed, strength=0.8, rank=4):
    """Oblique and centred, so that a swapped matrix or a lost centre shows."""
    rng = np.random.default_rng(seed)
    a = np.linalg.qr(rng.normal(size=(width, rank))).Q
    return Edit(a, a + rng.normal(size=a.shape) / width**0.5, rng.normal(size=width), strength)


def random_shift(width, seed, phase="all"):
    return shift(3 * np.random.default_rng(seed).normal(size=width), phase)


@torch.inference_mode()
def argmax_loop(model, prompt, edits, steps, network=None):
    """No cache: every step reads the whole text again, and edits the positions of each edit's phase."""
    network, tokenizer = network or model._session.network, model._session.tokenizer
    tokens = tokenizer.encode(prompt)
    length = len(tokens)

    def hook(edit):
        where = {"prefill": slice(length), "decode": slice(length, None), "all": slice(None)}[edit.phase]

        def change(_module, _inputs, h):
            x = h[0].double().cpu().numpy()
            x[where] += (
                edit.strength * edit.vector - edit.strength * (x[where] - edit.centre) @ edit.b @ edit.a.T
            )
            return torch.from_numpy(x)[None].to(h)

        return change

    hooks = [network.get_decoder().layers[k].register_forward_hook(hook(edit)) for k, edit in edits.items()]
    for _ in range(steps):
        token = int(
            network(torch.tensor([tokens], device=network.device), use_cache=False).logits[0, -1].argmax()
        )
        if token in tokenizer.end_tokens:
            break
        tokens.append(token)
    for handle in hooks:
        handle.remove()
    return tuple(tokens[length:])


@torch.inference_mode()
def block_outputs(model, prompt):
    """(layers, tokens, width)."""
    network, outputs = model._session.network, []
    hooks = [b.register_forward_hook(lambda _m, _i, h: outputs.append(h[0])) for b in network.model.layers]
    network(torch.tensor([model._session.tokenizer.encode(prompt)], device=network.device))
    for handle in hooks:
        handle.remove()
    return torch.stack(outputs).cpu().numpy()
