"""A page's texts, compressed in blocks that its script unpacks one at a time (templates/texts.js)."""

import base64
import json
import zlib
from dataclasses import dataclass, field
from typing import Any

BLOCK = 256_000  # bytes of JSON: enough to compress well, and quick to unpack
_FRAME = 32  # the most that a block adds to its values, in bytes

Place = tuple[int, int]  # a block, and a value in it


def embed(value: Any) -> str:
    """JSON that can stand inside a <script> element whatever its strings hold."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"), check_circular=False)
    return text.replace("<", "\\u003c")


@dataclass
class _Open:
    """A block that is still being filled."""

    number: int
    values: list[bytes] = field(default_factory=list)
    size: int = _FRAME


class Archive:
    """JSON values, each stored once. Those of one `topic`, such as a language, are compressed together."""

    def __init__(self) -> None:
        self._places: dict[bytes, Place] = {}
        self._blocks: list[str] = []
        self._open: dict[str, _Open] = {}
        self._packed_size = 0

    def has_room(self, value: Any, budget: int) -> bool:
        """Whether the blocks surely take at most `budget` bytes with this value's parts added.

        Only near that limit is anything compressed to tell. A factor of 2 allows for base 64 and the parts.
        """
        text = embed(value).encode()
        if self._packed_size + 2 * (len(text) + sum(block.size for block in self._open.values())) <= budget:
            return True
        self.packed()
        return self._packed_size + 2 * (len(zlib.compress(text)) + _FRAME) <= budget

    def add(self, value: Any, topic: str) -> Place:
        text = embed(value).encode()
        if text not in self._places:
            if topic not in self._open:
                self._open[topic] = _Open(len(self._blocks))
                self._blocks.append("")
            block = self._open[topic]
            self._places[text] = (block.number, len(block.values))
            block.values.append(text)
            block.size += len(text) + 1
            if block.size > BLOCK:
                self._pack(topic)
        return self._places[text]

    def packed(self) -> list[str]:
        """The blocks so far, each a JSON list in zlib's format and then in base 64. None changes later."""
        for topic in list(self._open):
            self._pack(topic)
        return list(self._blocks)

    def _pack(self, topic: str) -> None:
        block = self._open.pop(topic)
        text = base64.b64encode(zlib.compress(b"[" + b",".join(block.values) + b"]")).decode()
        self._blocks[block.number] = text
        self._packed_size += len(embed(text)) + 1
