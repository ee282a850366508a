"""Finding the wanted fields among a table's columns, under our names or the user's."""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from langspan.data.tables.files import Record
from langspan.errors import InputError

HEADER_WITHIN = 50  # lines
Route = tuple[str, ...]  # a column, then the keys and positions that lead into its value
_KEYS = ("id", "language")  # their columns can serve as another field too, such as the condition
log = logging.getLogger(__name__)


class MissingColumnError(InputError):
    """A table lacks the column for `field`."""

    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


class Row(NamedTuple):
    """A record's place in its file, its wanted values under our names, and the whole record."""

    place: str
    fields: dict[str, Any]
    record: Mapping[str, Any]


@dataclass(frozen=True)
class Columns:
    """The fields wanted of a table. `named` maps a field to the user's column for it.

    Case and padding do not count. `a.b.0` reaches into a nested value, and `a,b` takes both columns.
    """

    USUAL: ClassVar[Mapping[str, tuple[str, ...]]] = {}  # field → its other common names
    ENCODING_ADVICE: ClassVar[str] = ""
    ERRORS: ClassVar[str] = "strict"  # what `bytes.decode` does with a CSV's bytes of another encoding
    TELLS: ClassVar[int] = logging.WARNING  # the level at which a column of another name is announced
    named: Mapping[str, str] = field(default_factory=dict)

    def required(self, found: Collection[str]) -> Iterable[str]:
        """The fields that a table must have besides the named ones, given those that it has."""
        raise NotImplementedError

    def advice(self, name: str) -> str:
        """What to tell a user whose table lacks this field."""
        raise NotImplementedError

    def find(self, header: Sequence[str]) -> dict[str, list[Route]]:
        """Where each field is, of those that the header has."""
        keys = {folded(name): name for name in reversed(header)}
        found = {name: routes_in(tuple(header), written) for name, written in self.named.items()}
        taken = {routes[0] for routes in found.values() if len(routes) == 1}
        for name, others in self.USUAL.items():
            usual: list[Route] = [(keys[other],) for other in (name, *others) if other in keys]
            free = [route for route in usual if route not in taken or name in _KEYS]
            found.setdefault(name, free[:1])
        return {name: routes for name, routes in found.items() if routes}

    def merit(self, cells: Sequence[str]) -> tuple[int, int]:
        """How much a line looks like the header: by the fields that it names, then by being several cells."""
        return len(self.find(cells)), min(sum(bool(cell.strip()) for cell in cells), 3)

    def locate(self, header: Sequence[str], where: str) -> dict[str, list[Route]]:
        """As `find`, but refuses a header that lacks a required column or has a wanted one twice."""
        found = self.find(header)
        for name in (*self.required(found), *self.named):
            if name not in found:
                raise self._missing(name, where, f"among {list(header)!r:.300}")
        names = [folded(name) for name in header]
        for routes in found.values():
            if names.count(folded(routes[0][0])) > 1:
                raise InputError(f"{where}: the column {folded(routes[0][0])!r} appears twice.")
        return found

    def rows(self, path: Path, records: Iterable[Record]) -> list[Row]:
        """Each record's fields. Joined columns give a tuple, and a nested field that it lacks gives None."""
        located: dict[tuple[str, ...], dict[str, list[Route]]] = {}
        rows, reached = list[Row](), set[str]()
        for place, record in records:
            if not isinstance(record, dict):
                raise InputError(
                    f"{path}, {place}: expected an object with named fields, not {record!r:.40}."
                )
            if (header := tuple(record)) not in located:
                try:
                    located[header] = self.locate(header, f"{path}, {place}")
                except MissingColumnError as error:  # after a good row, the fault is that row's alone
                    raise (InputError(str(error)) if rows else error) from None
                self._announce(located[header])
            fields: dict[str, Any] = dict.fromkeys(located[header])
            for name, routes in located[header].items():
                try:
                    fields[name] = value_at(record, routes)
                except LookupError:
                    continue
                reached.add(name)
            rows.append(Row(place, fields, record))
        if rows and (lost := [name for name in self.named if name not in reached]):
            raise self._missing(lost[0], str(path), "in any row")
        return rows

    def _missing(self, name: str, where: str, among: str) -> MissingColumnError:
        return MissingColumnError(
            f"{where}: no column {self.named.get(name, name)!r} {among}. {self.advice(name)}", name
        )

    def _announce(self, found: Mapping[str, list[Route]]) -> None:
        others = [
            f"`{routes[0][0]}` as {name}"
            for name, routes in found.items()
            if name not in self.named and folded(routes[0][0]) != name
        ]
        if others:
            log.log(self.TELLS, "Reading the column %s.", ", ".join(others))


@lru_cache(maxsize=1024)
def folded(name: str) -> str:
    """A column's name as it is compared: `Finish Reason` is `finish_reason`."""
    return unicodedata.normalize("NFC", name).strip().casefold().replace(" ", "_")


def dig(value: Any, *steps: str) -> Any:
    """What lies inside nested objects and lists. Raises LookupError where nothing does."""
    for step in steps:
        if isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", step):
            value = value[int(step)]
        elif isinstance(value, Mapping):
            value = value[step]
        else:
            raise LookupError(step)
    return value


def value_at(record: Mapping[str, Any], routes: Sequence[Route]) -> Any:
    if len(routes) > 1:
        return tuple(dig(record, *route) for route in routes)
    return record[routes[0][0]] if len(routes[0]) == 1 else dig(record, *routes[0])


def column_value(record: Mapping[str, Any], written: str) -> Any:
    """What a record holds under a column's name as the user wrote it. None where it has nothing."""
    try:
        return value_at(record, routes_in(tuple(record), written))
    except LookupError:
        return None


@lru_cache(maxsize=256)
def routes_in(header: tuple[str, ...], written: str) -> list[Route]:
    """Where each column that `written` names lies in a record. Empty unless the header has them all."""
    keys = {folded(name): name for name in reversed(header)}
    if folded(written) in keys:
        return [(keys[folded(written)],)]
    routes = []
    for name in written.split(","):
        steps = [name] if folded(name) in keys else re.findall(r"[^.\[\]]+", name.strip())
        if not steps or folded(steps[0]) not in keys:
            return []
        routes.append((keys[folded(steps[0])], *steps[1:]))
    return routes
