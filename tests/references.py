"""Independent long forms of what the engines compute: one prompt at a time, no padding, no sharing."""

import numpy as np
import torch

from langspan import Edit


def random_edit(width, seed, strength=0.8, rank=4):
    """Oblique and centred, so that a swapped matrix or a lost centre shows."""
    rng = np.random.default_rng(seed)
    a = np.linalg.qr(rng.normal(size=(width, rank))).Q
    return Edit(a, a + rng.normal(size=a.shape) / width**0.5, rng.normal(size=width), strength)


@torch.inference_mode()
def argmax_loop(model, prompt, edits, steps):
    """No cache: every step reads the whole text again, and edits the prompt's positions alone."""
    network, tokenizer = model._session.network, model._session.tokenizer
    tokens = tokenizer.encode(prompt)
    length = len(tokens)

    def hook(edit):
        return lambda _module, _inputs, h: torch.cat(
            [torch.from_numpy(edit(h[:, :length].numpy())), h[:, length:]], dim=1
        )

    hooks = [network.model.layers[block].register_forward_hook(hook(edit)) for block, edit in edits.items()]
    for _ in range(steps):
        token = int(network(torch.tensor([tokens]), use_cache=False).logits[0, -1].argmax())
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
    network(torch.tensor([model._session.tokenizer.encode(prompt)]))
    for handle in hooks:
        handle.remove()
    return torch.stack(outputs).numpy()
