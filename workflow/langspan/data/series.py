"""Conditions whose names differ only by a number, such as the checkpoints `s100`, `s200` and `s1000`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import polars as pl

# A hyphen is a sign only where it joins nothing: in `steer@-1`, but not in `checkpoint-100`.
_NUMBER = re.compile(r"(?:(?<![^\W_])-)?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]{1,2}(?![0-9]))?")


def series(names: Iterable[str]) -> dict[str, dict[str, float]]:
    """Each series by its pattern, such as `s#`: its names with their numbers, in ascending order.

    A name with several numbers belongs to the longest series that it could, and among equals to that of its
    last number.
    """
    readings = {
        name: [(f"{name[: n.start()]}#{name[n.end() :]}", float(n[0])) for n in _NUMBER.finditer(name)]
        for name in names
    }
    lengths = Counter(pattern for own in readings.values() for pattern, _ in own)
    found = defaultdict(list)
    for name, own in readings.items():
        if own:
            pattern, number = max(reversed(own), key=lambda reading: lengths[reading[0]])
            found[pattern].append((number, name))
    return {
        pattern: {name: number for number, name in sorted(members)}
        for pattern, members in found.items()
        if len(members) > 1
    }


def in_order(names: Iterable[str]) -> list[str]:
    """The distinct names as given, but with each series sorted, at the place of the first of its names."""
    given = list(dict.fromkeys(names))
    mates = {name: members for members in series(given).values() for name in members}
    return list(dict.fromkeys(mate for name in given for mate in mates.get(name, [name])))


def by_condition(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with their conditions `in_order`. Those of one condition keep their order."""
    condition = pl.col("condition").cast(pl.String)
    names = rows.select(condition.drop_nulls().unique(maintain_order=True)).to_series()
    return rows.sort(condition.cast(pl.Enum(in_order(names))), maintain_order=True)
