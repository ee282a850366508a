"""Edits as forward hooks on a transformers model: the plain engine's, or a user's own."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from transformers import Cache

from langspan.edit import Edits
from langspan.errors import InputError
from langspan.models.core.work import checked_arm


def decoder_blocks(network: Any) -> torch.nn.ModuleList:
    count = network.config.get_text_config().num_hidden_layers
    for module in network.get_decoder().modules():
        if isinstance(module, torch.nn.ModuleList) and len(module) == count:
            return module
    raise InputError(f"The model {network.name_or_path} has no list of {count} decoder blocks to edit.")


def hooked(modules: Iterable[torch.nn.Module], change: Callable[[int, Tensor], Tensor | None]) -> ExitStack:
    """Pass the output of one module for each block through `change`, be it a tensor or a tuple's first."""

    def hook(block: int, _module: Any, _inputs: Any, output: Any) -> Any:
        if isinstance(output, Tensor):
            return change(block, output)
        return (change(block, output[0]), *output[1:])

    hooks = ExitStack()
    for block, module in enumerate(modules):
        hooks.enter_context(module.register_forward_hook(partial(hook, block)))
    return hooks


@contextmanager
def apply_edits(model: Any, edits: Edits) -> Iterator[Any]:
    """Put `edits` (block → edit) on your own transformers model for the length of a `with` block.

    In `model.generate`, the tokens passed in are the prefill and the rest are decoding, with a KV cache
    or without. A direct call of the model is prefill, unless it extends a cache that holds tokens.
    """
    if not hasattr(model, "get_decoder"):
        raise InputError(
            f"apply_edits takes a transformers model, not a {type(model).__name__}. "
            "A langspan.Model takes edits in `generate` and `sweep`."
        )
    blocks, generate = decoder_blocks(model), getattr(model, "generate", None)
    arm = checked_arm("apply_edits", edits, len(blocks), model.config.get_text_config().hidden_size)
    prompt: int | None = None  # its length, while `generate` runs
    cached = 0  # tokens that earlier forward passes read

    def note_cache(_module: Any, args: tuple, kwargs: dict[str, Any]) -> None:
        nonlocal cached
        cached = next((int(x.get_seq_length()) for x in (*args, *kwargs.values()) if isinstance(x, Cache)), 0)

    def change(block: int, hidden: Tensor) -> Tensor:
        length = (cached or hidden.shape[-2]) if prompt is None else prompt
        return arm.by_position(block, hidden, length - cached)

    def generate_edited(*args: Any, **kwargs: Any) -> Any:
        nonlocal prompt
        given = [*map(kwargs.get, ("attention_mask", "inputs_embeds", "input_ids", "inputs")), *args[:1]]
        prompt = next((x.shape[1] for x in given if isinstance(x, Tensor)), 1)
        try:
            return generate(*args, **kwargs)  # type: ignore[misc]
        finally:
            prompt = None

    with hooked(blocks, change) as undo:
        undo.enter_context(model.get_decoder().register_forward_pre_hook(note_cache, with_kwargs=True))
        if generate:
            undo.enter_context(patch.object(model, "generate", wraps(generate)(generate_edited)))
        yield model
