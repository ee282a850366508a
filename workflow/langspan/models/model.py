"""`langspan.Model`: a causal language model to read activations from, and to generate from under edits."""

import os
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from langspan.data.generation import BASELINE, Decoding, Prompt, Request, Response, messages_of, stream_seed
from langspan.edit import Edit, Edits
from langspan.errors import InputError
from langspan.models.backend import Arms, in_order
from langspan.models.core.session import Session
from langspan.models.opening import open_session
from langspan.models.options import ModelOptions
from langspan.storage import PathLike


class Model:
    """A Hugging Face causal model, from a hub id or a folder.

    `thinking` sets the chat template's `enable_thinking`; None leaves its default. `chat_template=False`
    gives a base model its prompts as bare text. `adapter` is a PEFT adapter's folder or hub id.
    `reasoning_marks` is an (open, close) pair for a format of reasoning that langspan does not know.
    `local_files_only=True` keeps it off the network.

    Unless `dtype` and `device` say otherwise, it runs in bfloat16 on a GPU where there is one, else in
    float32. `engine="plain"` forces `generate()` with hooks; `"fast"` makes falling back to it an error;
    `"vllm"` generates inside vLLM, whose environment is `LANGSPAN_VLLM` or `envs/vllm`. `gpus` spreads the
    model over so many. `batch_tokens` replaces the KV cache's budget, which is taken from free memory.
    """

    def __init__(
        self,
        path: PathLike,
        revision: str | None = None,
        *,
        thinking: bool | None = None,
        dtype: str | None = None,
        device: str | None = None,
        engine: str = "auto",
        batch_tokens: int | None = None,
        local_files_only: bool = False,
        adapter: PathLike | None = None,
        chat_template: bool = True,
        reasoning_marks: Sequence[str] | None = None,
        gpus: int = 1,
    ) -> None:
        path = os.fspath(path)
        options = {name: value for name, value in locals().items() if name != "self"}
        self._session: Session = open_session(ModelOptions(**options, every_block=True))
        self.layers: int = self._session.layers
        self.width: int = self._session.width

    @property
    def engine(self) -> str:
        """The engine in use: `fast`, `plain` or `vllm`."""
        return self._session.engine_name

    def close(self) -> None:
        """Stop vLLM, if it runs, and so free its GPU. The next `generate` starts it again."""
        self._session.close()

    def activations(self, prompts: Sequence[Prompt]) -> np.ndarray:
        """Each block's output at the last prompt token: float32 (prompts, layers, width).

        vLLM does not give them. It is stopped, and the model is loaded here for the length of the call.
        """
        return self._session.activations(_listed(prompts))

    def generate(
        self,
        prompts: Sequence[Prompt],
        edits: Edits | None = None,
        *,
        max_new_tokens: int = 512,
        temperature: float = 0.0,
        top_p: float = 1.0,
        top_k: int = 0,
        seed: int = 0,
    ) -> list[Response]:
        """A response to each prompt: a user turn, or a list of messages. `edits` maps a block to its edit.

        Temperature 0 is greedy. A sampled response's random stream follows from `seed`, the prompt and
        how often that prompt came before in `prompts`.
        """
        decoding = Decoding(max_new_tokens, temperature, top_p, top_k)
        return self._answers(prompts, {BASELINE: {} if edits is None else edits}, decoding, seed)[BASELINE]

    def sweep(
        self,
        prompts: Sequence[Prompt],
        arms: Mapping[str, Edits],
        *,
        max_new_tokens: int = 512,
        temperature: float = 0.0,
        top_p: float = 1.0,
        top_k: int = 0,
        seed: int = 0,
    ) -> dict[str, list[Response]]:
        """`generate` under each arm's edits. What the arms have in common is computed once."""
        return self._answers(prompts, arms, Decoding(max_new_tokens, temperature, top_p, top_k), seed)

    def _answers(
        self, prompts: Sequence[Prompt], arms: Arms, decoding: Decoding, seed: int
    ) -> dict[str, list[Response]]:
        if not isinstance(arms, Mapping):
            raise InputError("`arms` maps each arm's name to its edits, such as {'steered': {12: edit}}.")
        self._warn_of_another_template(arms)
        seen: Counter[object] = Counter()
        seeded = []
        for i, prompt in enumerate(_listed(prompts)):
            messages = messages_of(prompt, f"Prompt {i}")
            key = messages[0][1] if len(messages) == 1 else messages  # a user turn is the same in both forms
            seen[key] += 1
            seeded.append(Request(prompt, seed=stream_seed(seed, key, seen[key]), label=f"Prompt {i}"))
        requests = [replace(request, arm=arm) for arm in arms for request in seeded]
        responses = iter(in_order(self._session.generate(requests, arms, decoding, None)))
        return {arm: [next(responses) for _ in seeded] for arm in arms}

    def _warn_of_another_template(self, arms: Mapping[str, Edits]) -> None:
        tokenizer = self._session.tokenizer
        edits = [edit for arm in arms.values() if isinstance(arm, Mapping) for edit in arm.values()]
        settings = {e.fitted_on.get("thinking", tokenizer.thinking) for e in edits if isinstance(e, Edit)}
        for thinking in settings - {tokenizer.thinking}:
            if not tokenizer.renders_alike(thinking):
                warnings.warn(
                    f"An edit was fitted with thinking={thinking}, and this model has thinking="
                    f"{tokenizer.thinking}, which renders its prompts differently. "
                    f"Load it as Model({tokenizer.path!r}, thinking={thinking}).",
                    stacklevel=4,
                )


def _listed(prompts: Sequence[Prompt]) -> list[Prompt]:
    listed = list(prompts)
    if isinstance(prompts, str | Mapping) or any(isinstance(prompt, Mapping) for prompt in listed):
        raise InputError(
            "`prompts` is a list of user turns or of message lists: put a single prompt in a list."
        )
    return listed
