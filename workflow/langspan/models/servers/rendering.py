"""Our own tokeniser on both sides of a server, so that its responses read as the local engine's do."""

from dataclasses import replace

from langspan.data.generation import Messages, Response
from langspan.errors import InputError
from langspan.models.servers.client import Choice
from langspan.models.servers.dialects import Prompt
from langspan.models.tokenizer import ChatTokenizer

# Every ChatML model has this token. Only s1 marks reasoning with it, and the scorer knows s1's text without.
TURN_TOKENS = {"<|im_start|>"}


class Renderer:
    """Turns a user message into the exact prompt that the server receives, and its reply into a response.

    A `text_only` server takes no token ids, and leaves special tokens out of what it returns.
    """

    def __init__(self, chat: ChatTokenizer, *, text_only: bool) -> None:
        self.chat = chat
        self._raw = self.chat._tokenizer
        self._text_only = text_only
        self._added = self._raw.decode(self._raw.encode(""))  # what the tokeniser puts first if allowed to
        self.end_tokens = {token: self._raw.decode([token]) for token in sorted(self.chat.end_tokens)}
        if text_only and (lost := set(chat.special_marks) - TURN_TOKENS):
            raise InputError(
                f"This kind of server leaves special tokens out of responses, and {max(lost)} is one for "
                f"{chat.path}: reasoning would be scored as the answer. Use another server.kind."
            )

    def prompt(self, turn: str | Messages, label: str) -> Prompt:
        tokens = self.chat.encode(turn)
        text = self.chat.render(turn).removeprefix(self._added)
        if self._text_only and self._raw.encode(text, verbose=False) != tokens:
            raise InputError(
                f"This kind of server takes only text, and would add special tokens to {label} that the "
                f"chat template of {self.chat.path} does not have. Use another server.kind."
            )
        return Prompt(tuple(tokens), text, label, self.chat.special_marks)

    def response(self, turn: str | Messages, choice: Choice) -> Response:
        tokens = tuple(token for token in choice.token_ids or () if token not in self.end_tokens)
        truncated, opened = choice.finish_reason == "length", self.chat.opens_reasoning(turn)
        if tokens:
            return self.chat.response(tokens, truncated, opened)
        again = self._raw.encode(choice.text, add_special_tokens=False, verbose=False)
        return replace(self.chat.response(again, truncated, opened), text=choice.text, token_ids=())
