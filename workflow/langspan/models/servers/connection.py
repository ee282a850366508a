"""HTTP requests to an inference server: its key, retries, and the pauses that it asks for."""

import logging
import os
import re
import threading
import time
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from pydantic import BaseModel, ValidationError
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from langspan.errors import InputError
from langspan.study.server import ServerSettings

log = logging.getLogger(__name__)
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0  # seconds; the pause doubles with each retry
CONNECT_TIMEOUT = 30
TOO_MANY_REQUESTS = 429
SHOWN = 500  # characters of what a server said

Reply = TypeVar("Reply", bound=BaseModel)


class Refused(InputError):
    """The server has answered, and asking again would not help. `said` is all of its answer."""

    def __init__(self, message: str, status: int, said: str) -> None:
        super().__init__(message)
        self.status, self.said = status, said


class Busy(InputError):
    """The server is there, and no try brought a usable reply."""


class Empty(Busy):
    """A reply with nothing in it. A reply's validator raises this, and so does `ask` after the last try."""


class Connection:
    """Safe to share between threads. A request that fails is retried, and in the end is an error."""

    def __init__(self, settings: ServerSettings, url: str | None = None) -> None:
        """`url` is that of a server that this job has started."""
        url = url or str(settings.url)
        self.settings, self.base, self._query = settings, settings.api_base(url), urlsplit(url).query
        self._closed = threading.Event()
        self._not_before = 0.0  # by `Retry-After`, which holds for every thread
        self._answered = 0
        variable = settings.api_key_variable
        self._key = os.environ.get(variable, "").strip() if variable else ""
        if variable and not self._key:
            raise InputError(f"server.api_key_variable names {variable}, which is not set.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"The API key in {variable} has a line break or a character that no key has.")
        self._headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        if self._key and self._query:  # Azure, which is told by its `api-version`
            self._headers["api-key"] = self._key

    def close(self) -> None:
        """Make the calls that are waiting to retry give up."""
        self._closed.set()

    def ask(self, path: str, body: dict[str, Any] | None, shape: type[Reply], label: str) -> Reply:
        """POST `body`, or GET without one. A reply that is not of this `shape` counts as a failure."""
        url, answered = f"{self.base}/{path}", self._answered
        fault = InputError  # for as long as no try has reached the server
        failures, pause = 0, FIRST_PAUSE
        while True:
            try:
                reply = shape.model_validate_json(self._once(url, body, label))
            except (requests.RequestException, ValidationError) as error:
                if _is_limit(error) and answered < self._answered:  # others got through: its turn will come
                    failures = 0
                if not isinstance(error, requests.ConnectionError):
                    fault = Empty if _is_empty(error) else Busy
                failures, answered = failures + 1, self._answered
                cause = self._without_key(_cause(error))[:SHOWN]
            else:
                self._answered += 1
                return reply
            if failures <= self.settings.retries:
                seconds = max(pause, self._not_before - time.monotonic())
                log.warning("%s failed, and is tried again in %.3g s: %s", label, seconds, cause)
            if failures > self.settings.retries or self._closed.wait(seconds):
                raise fault(f"The server at {url} gave no response to {label} in {failures} tries: {cause}")
            pause = min(2 * pause, LONGEST_PAUSE)

    def _once(self, url: str, body: dict[str, Any] | None, label: str) -> bytes:
        while (left := self._not_before - time.monotonic()) > 0:
            if self._closed.wait(left):
                raise InputError(f"{label} was not sent: the job has stopped.")
        with requests.Session() as session:
            session.trust_env = self.settings.url is not None  # a site's proxy cannot reach our loopback
            reply = session.request(
                "GET" if body is None else "POST",
                url,
                json=body,
                params=self._query,
                headers=self._headers,
                allow_redirects="api-key" not in self._headers,  # a redirect would pass that header on
                timeout=(CONNECT_TIMEOUT, self.settings.timeout),
            )
        status = reply.status_code
        if 400 <= status < 500 and status not in (408, TOO_MANY_REQUESTS):
            said, advice = self._without_key(reply.text), self._advice(status, body)
            message = f"The server at {url} refused {label} (HTTP {status}): {said[:SHOWN]}{advice}"
            raise Refused(message, status, said)
        if not reply.ok:
            self._obey(reply.headers.get("Retry-After", ""), url)
            raise requests.HTTPError(f"HTTP {status}: {self._without_key(reply.text)}", response=reply)
        return reply.content

    def _obey(self, retry_after: str, url: str) -> None:
        with suppress(InvalidHeader):
            if (seconds := Retry().parse_retry_after(retry_after)) > self.settings.timeout:
                raise Busy(
                    f"The server at {url} asks for a pause of {seconds:.0f} s, which is more than "
                    "server.timeout. Run again then: the responses so far are kept."
                )
            self._not_before = max(self._not_before, time.monotonic() + seconds)

    def _advice(self, status: int, body: dict[str, Any] | None) -> str:
        if status in (401, 403):
            return "\nCheck the key in the environment variable that server.api_key_variable names."
        model = f"server.model ({(body or {}).get('model')})"
        if self.settings.kind != "chat":
            return f"\nCheck server.kind ({self.settings.kind}) and {model}."
        return f"\nCheck {model} and server.url (Azure's ends in `?api-version=…`)." if status == 404 else ""

    def _without_key(self, text: str) -> str:
        """Some servers quote the key in an error, and errors go to log files."""
        return re.sub("".join(map(_spellings, self._key)), "[the key]", text) if self._key else text


def _spellings(character: str) -> str:
    """A pattern for a character as it is, or escaped for JSON, a URL or HTML, once or several times."""
    code = ord(character)
    escapes = rf"\\(?:u00|x){code:02x}|%(?:25)*{code:02x}|&(?:amp;)*#(?:0*{code}|x0*{code:02x});"
    named = "" if character.isalnum() else r"|&(?:amp;)*[a-z]+;"
    return rf"\\{{0,15}}(?:(?i:{escapes}){named}|{re.escape(character)})"


def _is_limit(error: Exception) -> bool:
    reply = error.response if isinstance(error, requests.HTTPError) else None
    return reply is not None and reply.status_code == TOO_MANY_REQUESTS


def _is_empty(error: Exception) -> bool:
    faults = error.errors() if isinstance(error, ValidationError) else []
    return any(isinstance(fault.get("ctx", {}).get("error"), Empty) for fault in faults)


def _cause(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"])) or "body"
    return f"the reply's {place}: {fault['msg'].removeprefix('Value error, ')}, in {fault['input']!r}"
