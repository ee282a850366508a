"""The store of responses: every finished one, under the key of what made it. Nothing leaves it."""

import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from langspan.errors import log
from langspan.storage import PathLike, write_rows
from langspan.storage.output_records import OutputRecord

# `sketch` is a few numbers that tell the response's edit from another; `ran` is JSON of what ran.
# `response` is null where a content filter blocked it.
STORED: dict[str, pl.DataType] = {
    "key": pl.String(),
    "sketch": pl.List(pl.Float64),
    "response": pl.String(),
    "truncated": pl.Boolean(),
    "reasoning_open": pl.Boolean(),
    "reasoning_tokens": pl.Int64(),
    "reply_tokens": pl.Int64(),
    "ran": pl.String(),
}
# A chat API gave back nothing. That is no response: it is not stored, nor read where a release stored it.
NOTHING = (
    pl.col("response").eq_missing("")
    & pl.col("truncated").eq_missing(False)
    & (pl.col("reply_tokens").fill_null(0) == 0)
    & pl.col("ran").str.contains('"engine": "chat"', literal=True).fill_null(False)
)
AT_RISK = 0.02  # the share of a job's time so far for which finished responses may wait to be written
SAME_EDIT = 1e-3  # two sketches that differ by less than this share differ by rounding

Row = dict[str, Any]


class ResponseStore:
    """A folder of Parquet pieces. Jobs only add pieces of their own, so any number can share it."""

    def __init__(self, folder: PathLike, since: int = 0) -> None:
        """Pieces written before `since`, in nanoseconds of the epoch, are not read."""
        self._folder, self._since = Path(folder), since

    def find(self, keys: Collection[str], columns: Collection[str] = STORED) -> pl.DataFrame:
        """The rows with these keys, oldest first."""
        wanted = pl.col("key").is_in(pl.Series(list(keys), dtype=pl.String).implode()) & ~NOTHING
        found = [pl.DataFrame(schema=STORED).select(*columns)]
        for piece in sorted(self._folder.glob("[0-9]*-*.parquet")):
            if int(piece.name.partition("-")[0]) >= self._since:
                try:
                    found.append(pl.scan_parquet(piece, glob=False).filter(wanted).select(*columns).collect())
                except FileNotFoundError:  # a job that has just ended joined its pieces
                    continue
                except pl.exceptions.PolarsError:
                    log.warning("%s is damaged, and is not read.", piece)
        return pl.concat(found)

    def matching(
        self, sketches: Mapping[str, list[float]], columns: Collection[str] = STORED
    ) -> dict[str, Row]:
        """For each key that it has, the newest row that was made under the edit with that key's sketch."""
        found = self.find(sketches, columns).iter_rows(named=True)
        return {row["key"]: row for row in found if _same_edit(row["sketch"], sketches[row["key"]])}

    def add(self, rows: list[Row]) -> Path:
        piece = self._folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.parquet"
        if len(table := pl.DataFrame(rows, schema=STORED).filter(~NOTHING)):
            write_rows(table, piece, {"rule": "store"})
        return piece

    @contextmanager
    def adding(self) -> Iterator[Callable[[list[Row]], None]]:
        """Yield a function that keeps rows as they finish. In the end they are joined into one piece."""
        rows: list[Row] = []
        pieces: list[Path] = []
        started = written_at = time.monotonic()
        written = 0

        def keep(finished: list[Row]) -> None:
            nonlocal written, written_at
            rows.extend(finished)
            if (now := time.monotonic()) - written_at >= AT_RISK * (now - started):
                pieces.append(self.add(rows[written:]))
                written, written_at = len(rows), now

        try:
            yield keep
        finally:
            if len(pieces) > 1 or written < len(rows):
                self.add(rows)
                for piece in pieces:
                    piece.unlink(missing_ok=True)


def _same_edit(first: list[float], second: list[float]) -> bool:
    if first == second or not (first and second):
        return first == second
    a, b = np.reshape(first, (2, -1)), np.reshape(second, (2, -1))
    return bool((np.linalg.norm(a - b, axis=1) <= SAME_EDIT * np.linalg.norm(a, axis=1) + 1e-9).all())


def stored_row(key: str, response: Mapping[str, Any], sketch: list[float], ran: str) -> Row:
    row = {name: response.get(name) for name in (*STORED, "missing")}
    row |= {"key": key, "sketch": sketch, "ran": ran}
    return row | {"response": None} if row["missing"] == "filtered" else row


def response_place(folder: str, rows: Sequence[Row]) -> OutputRecord:
    """Where a file's rows belong in the store. Each has a key, and the number of its sketch and `ran`.

    `elsewhere` has the folder of each key that lies in another, which is an adapter's.
    """
    origins: dict[tuple[Any, ...], int] = {}
    placed = [[r["key"], origins.setdefault((tuple(r["sketch"]), r["ran"]), len(origins))] for r in rows]
    elsewhere = {row["key"]: row["folder"] for row in rows if row.get("folder", folder) != folder}
    return {"folder": folder, "rows": placed, "origins": list(origins), "elsewhere": elsewhere}


def response_folders(record: OutputRecord) -> dict[str, str]:
    """key → its folder within the store, from a `response_place`."""
    return {key: record["folder"] for key, _ in record.get("rows", ())} | record.get("elsewhere", {})
