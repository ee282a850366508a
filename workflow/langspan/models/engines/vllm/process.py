"""vLLM's process: starts it, exchanges messages with it, and says why it died."""

import json
import socket
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from langspan.errors import InputError, log
from langspan.models import keeper
from langspan.models.engines.vllm.environment import INSIDE, Environment

Message = dict[str, Any]

ENGINE_SETTINGS = {
    "PYTHONPATH": str(INSIDE),
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",
    "VLLM_RAISE_ON_LOGIT_NANS": "1",  # else such a response would be token 0 over and over
}


class VllmProcess:
    """Runs `inside/langspan_driver.py`. It ends with `stop`, or with this process however that ends."""

    def __init__(self, environment: Environment, output: Path, defaults: Mapping[str, str]) -> None:
        """What vLLM prints goes to `output`. `defaults` are variables that the user's own replace."""
        self._output = output
        ours, theirs = socket.socketpair()
        driver = [str(environment.python), str(INSIDE / "langspan_driver.py"), str(theirs.fileno())]
        variables = dict(defaults) | environment.variables() | ENGINE_SETTINGS
        with ours, theirs:
            self._lines = ours.makefile("rw", encoding="utf-8")
            self._keeper = keeper.start(driver, output, variables, [theirs.fileno()])

    def send(self, message: Message) -> None:
        with suppress(ConnectionError):  # `receive` says why
            print(json.dumps(message), file=self._lines, flush=True)

    def receive(self) -> Message:
        with suppress(ConnectionError):
            if (line := self._lines.readline()).endswith("\n"):
                return dict(json.loads(line))
        status = self._keeper.wait()
        printed = self._output.read_text(encoding="utf-8", errors="replace")
        log.info("All that vLLM printed:\n%s", printed)
        raise InputError(f"vLLM ended with status {status}. {keeper.cause_of_death(printed)}")

    def stop(self) -> None:
        """Returns once vLLM and its workers are gone, and their memory is free."""
        self._keeper.communicate()
        with suppress(ConnectionError):
            self._lines.close()
