"""HTTP requests to an inference server: its key, retries, and the pauses that it asks for."""

import os
import re
import threading
import time
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from pydantic import AliasPath, BaseModel, Field, ValidationError
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from langspan.errors import InputError, log
from langspan.study.server import ServerSettings

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0  # seconds; the pause doubles with each retry
CONNECT_TIMEOUT = 30
TOO_MANY_REQUESTS = 429
SHOWN = 500  # characters of what a server said
NOTHING = "it has nothing in it"  # what a shape's validator says of an empty reply

Reply = TypeVar("Reply", bound=BaseModel)


class Refused(InputError):
    """The server has answered, and asking again would not help. `said` is all of its answer."""

    def __init__(self, message: str, status: int, said: str) -> None:
        super().__init__(message)
        self.status, self.said = status, said


class Busy(InputError):
    """The server is there, and no try brought a usable reply."""


class Empty(Busy):
    """The last try brought a reply with nothing in it."""


def within(field: str, *path: str | int, default: Any = None) -> Any:
    """A field of a reply's shape that lies deeper in the server's JSON. `default=...` requires it."""
    return Field(default, validation_alias=AliasPath(field, *path))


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
        """Make the calls that are waiting give up."""
        self._closed.set()

    def ask(self, path: str, body: dict[str, Any] | None, shape: type[Reply], label: str) -> Reply:
        """POST `body`, or GET without one. A reply that is not of this `shape` counts as a failure."""
        url, answered = f"{self.base}/{path}", self._answered
        fault = InputError  # for as long as no try has reached the server
        failures, pause = 0, FIRST_PAUSE
        while True:
            try:
                reply = shape.model_validate_json(self._once(url, body, label))
                self._answered += 1
                return reply
            except requests.ConnectionError as error:
                cause = str(error)
            except requests.RequestException as error:
                fault, cause = Busy, str(error)
                is_limit = error.response is not None and error.response.status_code == TOO_MANY_REQUESTS
                if is_limit and answered < self._answered:  # others got through: its turn will come
                    failures = 0
            except ValidationError as error:
                first = error.errors()[0]
                fault = Empty if first["msg"].endswith(NOTHING) else Busy
                place = ".".join(map(str, first["loc"])) or "body"
                cause = f"the reply's {place}: {first['msg']}, in {first['input']!r}"
            failures, answered, cause = failures + 1, self._answered, self._without_key(cause)[:SHOWN]
            if failures > self.settings.retries:
                raise fault(f"The server at {url} gave no response to {label} in {failures} tries: {cause}")
            seconds = max(pause, self._not_before - time.monotonic())
            log.warning("%s failed, and is tried again in %.3g s: %s", label, seconds, cause)
            self._closed.wait(seconds)
            pause = min(2 * pause, LONGEST_PAUSE)

    def _once(self, url: str, body: dict[str, Any] | None, label: str) -> bytes:
        while self._closed.is_set() or time.monotonic() < self._not_before:
            if self._closed.wait(self._not_before - time.monotonic()):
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
            said, advice = self._without_key(reply.text), self._advice(status)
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

    def _advice(self, status: int) -> str:
        if status in (401, 403):
            return "\nCheck the key in the environment variable that server.api_key_variable names."
        names = "\nCheck server.kind, server.model and server.url (Azure's ends in `?api-version=…`)."
        return names if status == 404 or self.settings.kind != "chat" else ""

    def _without_key(self, text: str) -> str:
        """Some servers quote the key in an error, and errors go to log files."""
        return re.sub("".join(map(_spellings, self._key)), "[the key]", text) if self._key else text


def _spellings(character: str) -> str:
    """A pattern for a character as it is, or escaped for JSON, a URL or HTML, once or several times."""
    code = ord(character)
    escapes = rf"\\(?:u00|x){code:02x}|%(?:25)*{code:02x}|&(?:amp;)*#(?:0*{code}|x0*{code:02x});"
    named = "" if character.isalnum() else r"|&(?:amp;)*[a-z]+;"
    return rf"\\{{0,15}}(?:(?i:{escapes}){named}|{re.escape(character)})"
