"""Noticing text that was destroyed when its file was saved in another encoding."""

import re
from collections.abc import Sequence

from langspan.errors import log

_BYTE = "[" + re.escape(bytes(range(0x80, 0xC0)).decode("cp1252", "ignore")) + "\x80-\x9f]"
_UTF8_AS_WESTERN = re.compile(f"[Â-í](?:(?<=[ÂÃÐÑØÙ]){_BYTE}|(?<=[à-í]){_BYTE}{{2}})")
_LOST_WORD = re.compile(r"\?{3}|\w\?\w")
_SHARE = 0.1  # of a file's texts; a model may write the odd one like that itself
_LOOKED_AT = 400  # characters of each text


def warn_of_damage(texts: Sequence[tuple[str, str]]) -> None:
    """Warn if many of a file's (where, text) pairs are question marks, or UTF-8 shown as Western letters."""
    kinds = {
        "have question marks where letters were": _is_lost,
        "have signs such as Ã¤ where letters were": _is_garbled,
    }
    for what, is_damaged in kinds.items():
        places = [place for place, text in texts if is_damaged(text[:_LOOKED_AT])]
        if places and (len(places) >= _SHARE * len(texts) or len(places) >= 20):
            log.warning(
                "%d of %d texts %s (first in %s). The text was lost when the file was saved in another "
                "encoding, so their results mean nothing. Save the original again as UTF-8.",
                *(len(places), len(texts), what, places[0]),
            )


def _is_lost(text: str) -> bool:
    """Most of it is `?`, or several words have one inside."""
    marks = text.count("?")
    if marks < 3 or not (found := _LOST_WORD.findall(text)):
        return False
    return marks > sum(map(str.isalpha, text)) / 2 or (text.isascii() and len(set(found) - {"???"}) >= 3)


def _is_garbled(text: str) -> bool:
    found = [] if text.isascii() else _UTF8_AS_WESTERN.findall(text)
    return bool(found) and 4 * len(found) >= len(text) - len(text.encode("ascii", "ignore"))
