"""The client of a chat API. It learns from the API's refusals how a request must be spelt there."""

import logging
import re
from typing import Any

from langspan.data.generation import Decoding, Messages
from langspan.errors import InputError
from langspan.models.servers.chat_reply import Choice, Reply
from langspan.models.servers.connection import Connection, Refused

log = logging.getLogger(__name__)
Body = dict[str, Any]  # a field that is None is not sent

# Each value turns off something that a server may do by default, as vLLM applies a checkpoint's penalty
# and drops reasoning marks. An API that refuses such a field does not have the feature.
NEUTRAL = {"repetition_penalty": 1.0, "skip_special_tokens": False, "spaces_between_special_tokens": False}
NEUTRAL_SAMPLING = {"top_p": 1.0, "top_k": -1, "min_p": 0.0}
# A test prompt's limits, tried in turn: a model with a thinking budget takes none below that budget.
TEST_LIMITS = (16, 2000, 4000, 8000, 16000, 32000, 64000, 128000)
ABOUT_THE_LIMIT = re.compile(r"(?i)budget|max_\w*tokens")
# Refusals that say how this one request ended, by the `finish_reason` that they stand for.
ENDINGS = {
    "length": re.compile(r"(?i)output limit was reached|finish the message because max_"),
    "content_filter": re.compile(
        r"(?i)content[ _](filter|(management )?policy|exists risk)|data_inspection_failed|was flagged"
    ),
}


class ChatClient:
    """Makes the requests of one job, which all have the same fields. Safe to share between threads."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self._settings = connection, connection.settings
        self._accepted: Body | None = None  # the changes with which the API first took a request

    def complete(self, messages: Messages, decoding: Decoding, seed: int, label: str) -> Reply:
        """The reply under this decoding. A refused field is left out only if that changes no result."""
        fields = {"temperature": decoding.temperature, **NEUTRAL}
        if not decoding.greedy:
            fields |= NEUTRAL_SAMPLING | {"top_p": decoding.top_p, "top_k": decoding.top_k or -1}
            fields["seed"] = seed
        reply, changes = self._ask(messages, decoding.max_new_tokens, fields, label, self._accepted)
        if self._accepted is None and changes is not None:
            self._accepted = changes
            if dropped := [field for field in fields if field in changes]:
                said = f"The server at {self.connection.base} is asked without {', '.join(dropped)}"
                log.warning("%s: it refuses the request with them.", said)
        return reply

    def test(self, messages: Messages, least: int = 0, fields: Body | None = None) -> Reply:
        """The reply to a test prompt, under the lowest limit from `least` on that the API takes."""
        *lower, highest = (limit for limit in TEST_LIMITS if limit >= least)
        for limit in lower:
            try:
                reply, changes = self._ask(messages, limit, fields or {}, "a test prompt", None)
            except Refused as refusal:
                if not ABOUT_THE_LIMIT.search(refusal.said):
                    raise
            else:
                if changes is not None or reply.choices[0].finish_reason != "length":
                    return reply
        return self._ask(messages, highest, fields or {}, "a test prompt", None)[0]

    def _ask(
        self, messages: Messages, limit: int, fields: Body, label: str, accepted: Body | None
    ) -> tuple[Reply, Body | None]:
        """The reply, and the changes that the request needed; None for them if a refusal was the reply."""
        settings, changes = self._settings, accepted or {}
        body = {
            "model": settings.model,
            "messages": [{"role": role, "content": content} for role, content in messages],
            settings.limit_field: limit,
        }
        while True:
            whole = body | fields | changes | settings.extra_body
            sent = {field: value for field, value in whole.items() if value is not None}
            try:
                return self.connection.ask("chat/completions", sent, Reply, label), changes
            except Refused as refusal:
                for reason, words in ENDINGS.items():
                    if words.search(refusal.said):
                        return Reply(choices=[Choice(finish_reason=reason)]), None
                if accepted is not None or refusal.status not in (400, 422):
                    raise
                changes = changes | self._mended(sent, refusal)

    def _mended(self, sent: Body, refusal: Refused) -> Body:
        """What to change in a refused request. It is an error if that would change the result."""
        named = [field for field in sent if re.search(rf"\b{re.escape(field)}\b", refusal.said)]
        if "max_tokens" in named and "max_completion_tokens" in refusal.said:
            return {"max_tokens": None, "max_completion_tokens": sent["max_tokens"]}
        ours = {field: value for field, value in sent.items() if field not in self._settings.extra_body}
        neutral = [field for field, value in (NEUTRAL | NEUTRAL_SAMPLING).items() if ours.get(field) == value]
        if spare := [field for field in named if field in neutral or field == "seed"]:
            return dict.fromkeys(spare)
        if shaping := [field for field in ("top_k", "top_p", "temperature") if field in named]:
            raise InputError(
                f"{refusal}\nWith `server.extra_body: {{{shaping[0]}: null}}` the field is left out, and "
                f"the API's own {shaping[0]} applies in place of the study's."
            )
        if not neutral:
            raise refusal
        return dict.fromkeys(neutral)  # some APIs do not say which field they refuse
