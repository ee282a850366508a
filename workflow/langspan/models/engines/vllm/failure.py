"""Finds the cause in what a vLLM that died has printed."""

import re

# Each of vLLM's processes starts its lines with its name, and its logger adds a level, a time and a place.
_PREFIX = re.compile(r"^(\(\w+ pid=\d+\) )?(\[rank\d+\]: )?((?P<level>[A-Z]+) [\d-]+ [\d:]+ \[\S+\] )?")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
LINES = 4  # of an exception's message


def cause_of_death(printed: str) -> str:
    """The first exception that was no mere warning. vLLM's last lines only say "See root cause above"."""
    lines = []
    for line in _COLOUR.sub("", printed).splitlines():
        prefix = _PREFIX.match(line)
        if prefix and prefix["level"] in (None, "ERROR", "CRITICAL"):
            lines.append(line[prefix.end() :])
    if "Traceback (most recent call last):" in lines:
        frames = lines[lines.index("Traceback (most recent call last):") + 1 :]
        for i, line in enumerate(frames):
            if line[:1].strip():
                message = re.split(r"\n\s*\n|\nTraceback", "\n".join(frames[i : i + LINES]))[0]
                return f"Its first exception was:\n{message[:2000]}"
    return f"Its last words were:\n{printed[-2000:]}"
