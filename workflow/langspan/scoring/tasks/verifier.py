"""Math-Verify in a process of its own, so that an answer such as 9^9^9^9 cannot hang scoring.

Math-Verify's own limit is an alarm that works only in a main thread and counts wall time. Ours counts
processor time, so a busy machine gives the same verdicts, and the system enforces it.
"""

import atexit
import json
import logging
import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

SECONDS = 5.0  # of processor time for one comparison
_SMALL, _RATIO = 0.01, 1e-3  # numbers below the first must agree to this share of their size
_LOCK = threading.Lock()


@lru_cache(maxsize=2**14)
def equivalent(gold: str, answer: str) -> bool | None:
    """Math-Verify's verdict on two LaTeX answers. None if it needed more than `SECONDS`."""
    with _LOCK:
        process, verdict = _process(os.getpid()), ""
        assert process.stdin and process.stdout
        try:
            print(json.dumps([gold, answer, SECONDS]), file=process.stdin, flush=True)
            verdict = process.stdout.readline()
        finally:
            if not verdict:
                _process.cache_clear()
                _stop(process)
        if verdict:
            return bool(json.loads(verdict))
        if process.returncode != -signal.SIGPROF:
            raise RuntimeError(f"Math-Verify's process ended with status {process.returncode}.")
        return None


@cache
def _process(owner: int) -> subprocess.Popen[str]:
    """The verifier of this process. Each has its own, because a fork must not share its parent's pipes."""
    command = [sys.executable, "-P", __file__]  # -P, or the module beside this one would pass for `math`
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(_stop, process)
    return process


def _stop(process: subprocess.Popen[str]) -> None:
    with process:
        process.kill()


def _small_and_apart(gold: Any, answer: Any) -> bool:
    """Math-Verify rounds to decimal places, so that it takes 2^-99 for 2^-100. Their ratio tells."""
    with suppress(AttributeError, TypeError):  # they are no numbers
        first, second = gold.doit().evalf(), answer.doit().evalf()
        size = max(abs(first), abs(second))
        return bool(size < _SMALL and abs(first - second) > size * _RATIO)
    return False


def _serve() -> None:
    """Answer each line of standard input, until it closes or a comparison takes too long."""
    from math_verify import LatexExtractionConfig, parse, verify

    def parsed(latex: str) -> list[object]:
        """An answer parsed whole, as LaTeX. Math-Verify's other ways take one number out of an expression."""
        latex = re.sub(r"(?<!\\)\$|\\[()]", "", latex).replace("\n", " ")
        forms = [LatexExtractionConfig(boxed_match_priority=0)]
        return list(parse(rf"\boxed{{{latex}}}", forms, extraction_mode="first_match", parsing_timeout=None))

    logging.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for line in sys.stdin:
        gold, answer, seconds = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, seconds)  # its signal ends this process
        golds, answers = parsed(gold), parsed(answer)
        verdict = verify(golds, answers, allow_set_relation_comp=True, timeout_seconds=None)
        verdict = verdict and not _small_and_apart(golds[0], answers[0])
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(bool(verdict)), flush=True)


if __name__ == "__main__":
    _serve()
