"""A checkpoint's chat template, tokeniser and limits. Loads no weights."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from more_itertools import collapse
from transformers import AutoConfig, AutoTokenizer, GenerationConfig, PreTrainedTokenizerFast
from transformers.convert_slow_tokenizer import bytes_to_unicode

from langspan.data.generation import Messages, Prefix, Prompt, Request, Response, messages_of
from langspan.errors import InputError
from langspan.models import adapters, checkpoints
from langspan.models.options import ModelOptions
from langspan.scoring import reasoning

ROUND_TRIP = "Zwei Äpfel\nkosten ৩ 元"
# Some templates print today's date, which would make every day's prompts different ones.
TODAY = datetime(2024, 7, 26)
_DATE = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


class ChatTokenizer:
    """Turns prompts into the model's tokens, and its tokens into responses. `raw` is transformers' own."""

    def __init__(self, options: ModelOptions) -> None:
        self.path, self.thinking, self._templated = options.path, options.thinking, options.chat_template
        self._marks = reasoning.checked_marks(options.reasoning_marks)
        self._check_roles_once = cache(self._check_roles)
        try:
            self.config = AutoConfig.from_pretrained(self.path, trust_remote_code=False, **options.source)
            self.raw = _load_tokenizer(self.path, options.source)
        except (OSError, ValueError) as error:
            if Path(self.path, adapters.CONFIG).exists() and not Path(self.path, "config.json").exists():
                raise InputError(
                    f"{self.path} is an adapter alone: give its base model as the path, and it as `adapter`."
                ) from error
            raise InputError(f"The model {self.path} cannot be loaded: {error}") from error
        if self._templated and not self.raw.chat_template:
            raise InputError(checkpoints.NO_TEMPLATE.format(self.path))

        text_config = self.config.get_text_config()
        limit = getattr(text_config, "max_position_embeddings", None)
        self.context: int = limit or self.raw.model_max_length

        ends = [self.raw.eos_token_id, getattr(text_config, "eos_token_id", None)]
        with suppress(OSError):  # generation_config.json is optional
            ends.append(GenerationConfig.from_pretrained(self.path, **options.source).eos_token_id)
        self.end_tokens: frozenset[int] = frozenset(collapse(ends)) - {None}

        added = self.raw.added_tokens_decoder.items()
        special = {i: token.content for i, token in added if token.special and i not in self.end_tokens}
        kept = {i: text for i, text in special.items() if reasoning.is_mark_token(text, self._marks)}
        self.special_marks: tuple[str, ...] = tuple(kept.values())  # special tokens that decoding keeps
        self._unwritten = special.keys() - kept.keys() | self.end_tokens
        whole = "|".join(re.escape(mark.strip()) for mark in collapse(reasoning.all_marks(self._marks)))
        self._mark_or_piece = re.compile("|".join([f"({whole})", *map(re.escape, self.special_marks)]))

    def render(self, prompt: Prompt | Messages) -> str:
        """The exact text that the model reads. A last message of the assistant is left open."""
        messages = messages_of(prompt)
        if not self._templated:
            start = self.raw.bos_token if self.raw.encode("x")[0] == self.raw.bos_token_id else ""
            return start + "\n\n".join(content for _, content in messages)
        if (roles := tuple(role for role, _ in messages)) != ("user",):
            self._check_roles_once(roles)
        return self._through_template(messages, self.thinking)

    def renders_alike(self, thinking: bool | None) -> bool:
        """Whether this other `thinking` setting would give the same prompts."""
        return not self._templated or self.render("Q") == self._through_template(messages_of("Q"), thinking)

    def _through_template(self, messages: Messages, thinking: bool | None) -> str:
        begun = messages[-1][0] == "assistant"
        template = _DATE.sub(lambda call: repr(TODAY.strftime(call[2])), self.raw.get_chat_template())
        try:
            return self.raw.apply_chat_template(
                [{"role": role, "content": content} for role, content in messages],
                tokenize=False,
                add_generation_prompt=not begun,
                continue_final_message=begun,
                chat_template=template,
                **({} if thinking is None else {"enable_thinking": thinking}),
            )
        except (TemplateError, ValueError) as error:
            roles = ", ".join(role for role, _ in messages)
            raise InputError(
                f"The chat template of {self.path} refuses messages of {roles}: {error}"
            ) from error

    def _check_roles(self, roles: tuple[str, ...]) -> None:
        """Some templates leave out a system prompt, or all but one message, without a word."""
        probe = tuple((role, f"message number {i}.") for i, role in enumerate(roles))
        text = self._through_template(probe, self.thinking)
        for i, (role, content) in enumerate(probe):
            if content not in text:
                raise InputError(f"The chat template of {self.path} leaves out message {i} ({role}).")

    def encode(self, prompt: Prompt | Messages) -> list[int]:
        """The rendered prompt's tokens. The rendered text has any BOS already, so none is added."""
        return self.encode_text(self.render(prompt))

    def encode_text(self, text: str) -> list[int]:
        """The tokens of a bare text, with no template and no BOS."""
        return self.raw.encode(text, add_special_tokens=False, verbose=False)

    def encode_prefix(self, prefix: Prefix | None, messages: Messages) -> tuple[int, ...]:
        """A prefix's tokens, after the mark that leads to its part if the prompt ends in the other."""
        if prefix is None:
            return ()
        text, known = self.render(messages), reasoning.all_marks(self._marks)
        opened = next((pair for pair in known if text.rstrip().endswith(pair.open.strip())), None)
        mark = ""
        if prefix.part == "response" and opened:
            mark = f"\n{opened.close}\n\n"
        elif prefix.part == "reasoning" and not opened:
            if text.rstrip().endswith(tuple(pair.close for pair in known)):
                raise InputError(f"{self.path} has no reasoning for a prefix to open: set `thinking: true`.")
            own = self._marks or next((p for p in known if p.open in self.raw.get_added_vocab()), None)
            if own is None:
                raise InputError(
                    f"A prefix cannot open the reasoning of {self.path}: give its `reasoning_marks`, "
                    "or set `prefix_in: response`."
                )
            mark = f"{own.open}\n"
        return tuple(self.encode_text(mark + prefix.text))

    def spellings(self) -> list[bytes]:
        """The bytes of each token that has a logit. They need not be whole characters, and some have none."""
        added = self.raw.added_tokens_decoder
        byte_of = {sign: byte for byte, sign in bytes_to_unicode().items()}
        byte_level = "ByteLevel" in str(self.raw.backend_tokenizer.decoder)

        def spelt(token: int, piece: str) -> bytes:
            if token in added and added[token].special:
                return b""
            if byte_level and token not in added:
                return bytes(byte_of[sign] for sign in piece) if set(piece) <= byte_of.keys() else b""
            byte = re.fullmatch(r"<0x([0-9A-F]{2})>", piece)  # SentencePiece's form
            return bytes.fromhex(byte[1]) if byte else piece.replace("▁", " ").encode()

        pieces = {token: piece for piece, token in self.raw.get_vocab().items()}
        return [spelt(i, pieces.get(i, "")) for i in range(self.config.get_text_config().vocab_size)]

    def control_tokens(self) -> frozenset[int]:
        """Those that end a response, and the reasoning marks that are tokens of their own."""
        marks = {*collapse(reasoning.all_marks(self._marks)), *self.special_marks}
        return self.end_tokens | {i for text, i in self.raw.get_added_vocab().items() if text in marks}

    def decode(self, tokens: Iterable[int]) -> str:
        """A response's text: the reasoning marks stay; end tokens and other special tokens go."""
        written = [token for token in tokens if token not in self._unwritten]
        text = self.raw.decode(written, skip_special_tokens=False, clean_up_tokenization_spaces=False)
        return self._mark_or_piece.sub(r"\1", text)  # `<|im_start|>` stays only as part of a mark

    def response(self, tokens: Sequence[int], truncated: bool, reasoning_open: bool) -> Response:
        """The response that these new tokens spell. The marks count as tokens of the reasoning."""
        text = self.decode(tokens)
        parts = reasoning.split(text, reasoning_open, self._marks)
        before = text[: parts.reply_start]
        if parts.closed:
            thought = bisect_left(
                range(len(tokens)), True, key=lambda n: self.decode(tokens[:n]).startswith(before)
            )
        else:
            thought = 0 if parts.closed is None else len(tokens)
        return Response(text, tuple(tokens), truncated, reasoning_open, thought, len(tokens) - thought)

    def opens_reasoning(self, prompt: Prompt | Messages) -> bool:
        """Whether the response starts inside a block of reasoning."""
        messages = messages_of(prompt)
        text, (role, begun) = self.render(messages), messages[-1]
        if role == "assistant":
            opened = reasoning.opening_at(text[: text.rfind(begun.strip())], self._marks) is not None
            return reasoning.split(begun, opened, self._marks).closed is False
        return reasoning.opening_at(text, self._marks) is not None

    def before_think(self, prompt: Prompt | Messages) -> int:
        """The index of the last token before the reasoning mark that the template opens."""
        text = self.render(prompt)
        start = reasoning.opening_at(text, self._marks)
        encoding = self.raw(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        return next(i for i, (_, stop) in enumerate(encoding["offset_mapping"]) if stop > start) - 1

    def encode_all(self, requests: Sequence[Request], max_new_tokens: int) -> list[tuple[int, ...]]:
        """Each request's tokens, its prefix's too, once all leave room for `max_new_tokens`."""
        encode = cache(lambda prefix, asked: (*self.encode(asked), *self.encode_prefix(prefix, asked)))
        tokens = [encode(request.prefix, request.messages) for request in requests]
        if () in tokens:
            raise InputError(f"{requests[tokens.index(())].label or 'A prompt'} is empty.")
        if over := [i for i, prompt in enumerate(tokens) if len(prompt) > self.context - max_new_tokens]:
            worst = max(over, key=lambda i: len(tokens[i]))
            new = f" and may add {max_new_tokens} new ones" if max_new_tokens else ""
            raise InputError(
                f"{requests[worst].label or f'Prompt {worst}'}: the prompt has "
                f"{len(tokens[worst])} tokens{new}, but the context of {self.path} is "
                f"{self.context} ({len(over)} of {len(requests)} prompts do not fit). "
                "Use fewer examples, shorter problems or a lower max_new_tokens."
            )
        return tokens


def _load_tokenizer(path: str, source: dict[str, Any]) -> Any:
    # A checkpoint may name a class that rebuilds its byte-level tokeniser wrongly; the generic class
    # takes tokenizer.json as it is.
    for loader in (AutoTokenizer, PreTrainedTokenizerFast):
        tokenizer: Any = loader.from_pretrained(path, trust_remote_code=False, **source)
        tokens = tokenizer.encode(ROUND_TRIP, add_special_tokens=False)
        text = tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
        if text == ROUND_TRIP:
            return tokenizer
    raise InputError(f"its tokeniser loses text: {ROUND_TRIP!r} comes back as {text!r}.")
