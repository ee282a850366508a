"""Counts and lists in English, for messages and sentences."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """`1 problem`, `1,250 problems`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str]) -> str:
    """`a, b and c`."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
