"""Finding the wanted fields among a table's columns, under our names or the user's."""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from langspan.data.tables.files import Record
from langspan.errors import InputError, log

HEADER_WITHIN = 50  # lines
Route = tuple[str, ...]  # a column, then the keys and positions that lead into its value
_KEYS = ("id", "language")  # their columns can serve as another field too, such as the condition


class MissingColumnError(InputError):
    """A table lacks the column for `field`."""

    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


class Row(NamedTuple):
    """A record's file and place, its wanted values under our names, and the whole record."""

    where: str
    fields: dict[str, Any]
    record: Mapping[str, Any]


@dataclass(frozen=True)
class Columns:
    """The fields wanted of a table. `named` maps a field to the user's column for it.

    Case and padding do not count. `a.b.0` reaches into a nested value, and `a,b` takes both columns.
    """

    usual: Mapping[str, tuple[str, ...]]  # each field, and its other common names
    required: Sequence[str] = ()  # besides the named ones
    advice: Callable[[str], str] = str  # what to tell a user whose table lacks a field
    named: Mapping[str, str] = field(default_factory=dict)
    unless: Mapping[str, str] = field(default_factory=dict)  # a required field, and one that can stand in
    encoding: str = "utf-8-sig"
    errors: str = "strict"  # what `bytes.decode` does with a CSV's bytes of another encoding
    tells: int = logging.WARNING  # the level at which a column of another name is announced

    def find(self, header: Sequence[str]) -> dict[str, list[Route]]:
        """Where each field is, of those that the header has."""
        keys = {folded(name): name for name in reversed(header)}
        found = {name: routes_in(tuple(header), written) for name, written in self.named.items()}
        taken = {routes[0] for routes in found.values() if len(routes) == 1}
        for name, others in self.usual.items():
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
        required = [name for name in self.required if self.unless.get(name) not in found]
        lacking = [name for name in (*required, *self.named) if name not in found]
        if lacking:
            raise self.missing(lacking[0], where, f"among {list(header)!r:.300}")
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
            where = f"{path}, {place}"
            if not isinstance(record, dict):
                raise InputError(f"{where}: expected an object with named fields, not {record!r:.40}.")
            if (header := tuple(record)) not in located:
                try:
                    located[header] = self.locate(header, where)
                except MissingColumnError as error:  # after a good row, the fault is that row's alone
                    raise (InputError(str(error)) if rows else error) from None
                self._announce(located[header])
            values = values_at(record, located[header])
            reached.update(values)
            rows.append(Row(where, dict.fromkeys(located[header]) | values, record))
        if rows and (lost := [name for name in self.named if name not in reached]):
            raise self.missing(lost[0], str(path), "in any row")
        return rows

    def missing(self, name: str, where: str, among: str) -> MissingColumnError:
        message = f"{where}: no column {self.named.get(name, name)!r} {among}. {self.advice(name)}"
        return MissingColumnError(message, name)

    def _announce(self, found: Mapping[str, list[Route]]) -> None:
        columns = {name: routes[0][0] for name, routes in found.items() if name not in self.named}
        others = [f"`{column}` as {name}" for name, column in columns.items() if folded(column) != name]
        if others:
            log.log(self.tells, "Reading the column %s.", ", ".join(others))


@lru_cache(maxsize=1024)
def folded(name: str) -> str:
    """A column's name as it is compared: `Finish Reason` is `finish_reason`."""
    return unicodedata.normalize("NFC", name).strip().casefold().replace(" ", "_")


def values_at(record: Mapping[str, Any], found: Mapping[str, Sequence[Route]]) -> dict[str, Any]:
    """What a record holds at the end of each field's routes. A field that they do not reach is left out."""
    values = {}
    for name, routes in found.items():
        try:
            if len(routes) > 1:
                values[name] = tuple(_dig(record, route) for route in routes)
            else:
                values[name] = record[routes[0][0]] if len(routes[0]) == 1 else _dig(record, routes[0])
        except LookupError:
            continue
    return values


def _dig(value: Any, route: Route) -> Any:
    for step in route:
        if isinstance(value, (dict, Mapping)):
            value = value[step]
        elif isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", step):
            value = value[int(step)]
        else:
            raise LookupError(step)
    return value


def column_value(record: Mapping[str, Any], written: str) -> Any:
    """What a record holds under a column's name as the user wrote it. None where it has nothing."""
    routes = routes_in(tuple(record), written)
    return values_at(record, {written: routes}).get(written) if routes else None


@lru_cache(maxsize=256)
def routes_in(header: tuple[str, ...], written: str) -> list[Route]:
    """Where each column that `written` names lies in a record. Empty unless the header has them all."""
    keys = {folded(name): name for name in reversed(header)}
    routes = []
    for name in [written] if folded(written) in keys else written.split(","):
        steps = [name] if folded(name) in keys else re.findall(r"[^.\[\]]+", name.strip())
        if not steps or folded(steps[0]) not in keys:
            return []
        routes.append((keys[folded(steps[0])], *steps[1:]))
    return routes
