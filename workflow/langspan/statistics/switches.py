"""Where in their reasoning and their replies responses leave the language asked."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import starmap
from typing import Any

import numpy as np
import polars as pl

from langspan.data.languages import Language
from langspan.errors import InputError
from langspan.scoring.reasoning import split
from langspan.scoring.rules import mapped
from langspan.scoring.spans import Span, spans
from langspan.statistics.panel import answered
from langspan.statistics.shares import case_shares, weighted

Row = Mapping[str, Any]
Asked = tuple[str, str, str]  # a text, the part of a response that it is, and the language that was asked for

PARTS = ("reasoning", "reply")
MAX_CHARACTERS = 20_000_000  # about a minute of one core
_PER_WORKER = 3_000_000  # characters that repay starting a process
_KEYS = ["group", "condition", "language", "id"]
_FIRST = pl.col("first")
WHERE = {  # a text's first switch falls
    "at_start": _FIRST == 0,
    "in_first_half": _FIRST < 0.5,
    "in_second_half": _FIRST >= 0.5,
    "never": _FIRST.is_null(),
}
_PLACES = pl.Schema({"row": pl.UInt32, "part": pl.String, "first": pl.Float64, "other": pl.Float64})


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Words and spans make no cycles, and looking for some among them takes an eighth of the time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def parts(row: Row) -> dict[str, str]:
    """A scored response's `reasoning`, with its marks, and its `reply`. Either may be empty."""
    response, apart = row.get("response") or "", row.get("reasoning") or ""
    start = row.get("reply_start") or 0
    repeated = apart.strip() == response.strip() or apart.strip() in response[:start]
    return {"reasoning": ("" if repeated else apart) + response[:start], "reply": response[start:]}


@dataclass(frozen=True, eq=False)
class Switches:
    """The spans of scored responses, with each text analysed once, and the `places` of their switches."""

    scores: pl.DataFrame  # with each `response` and its `group`, and perhaps its `reasoning`
    languages: Mapping[str, Language] | None = None  # the user's own, as for scoring
    reasoning_marks: Sequence[str] | None = None
    workers: int | None = None
    among: pl.Expr | bool = True  # the rows that have `places`
    _found: dict[Asked, list[Span] | None] = field(default_factory=dict)

    def spans(self, row: Row, part: str) -> list[Span] | None:
        """The spans of `parts(row)[part]`, less any marks around reasoning.

        Empty where there is nothing to look for, and None if the language asked cannot be identified.
        """
        if (asked := _asked(row, part)) not in self._found:
            (self._found[asked],) = _spans([asked], self.languages, self.reasoning_marks)
        return self._found[asked]

    @cached_property
    def counted(self) -> pl.DataFrame:
        """The responses `among` the scores, numbered as `row`."""
        return self.scores.with_row_index("row").filter(answered(self.scores), self.among)

    @cached_property
    def sample(self) -> pl.DataFrame:
        """The rows that `places` covers: all that are `counted`, or those of as many problems as fit."""
        rows = self.counted
        texts = [pl.col(name).cast(pl.String) for name in ("response", "reasoning") if name in rows]
        size = pl.sum_horizontal(text.str.len_chars().cast(pl.Int64) for text in texts)
        problems = rows.group_by("group", "id", maintain_order=True).agg(size=size.sum())
        drawn = problems[np.random.default_rng(0).permutation(problems.height)]
        turn = pl.int_range(pl.len()).over("group")
        fits = (pl.col("size").cum_sum() <= MAX_CHARACTERS) | (turn == 0)
        return rows.join(drawn.sort(turn, maintain_order=True).filter(fits), on=["group", "id"], how="semi")

    @property
    def remarks(self) -> list[str]:
        """What a reader must be told of `sample`."""
        some, every = self.sample.height, self.counted.height
        said = f"To save time, this covers a random sample of the problems: {some:,} of {every:,} responses."
        return [said] if 0 < some < every else []

    @cached_property
    def places(self) -> pl.DataFrame:
        """A row for each `part` of a response that has prose.

        `first` is the share of its prose that comes before the first word in another language, and null
        without one; `where` names that place. `other` is the share of its prose in other languages.
        """
        texts = [(row, part) for row in self.sample.iter_rows(named=True) for part in PARTS]
        new = dict.fromkeys(asked for asked in starmap(_asked, texts) if asked[0])
        work = partial(_spans, languages=self.languages, marks=self.reasoning_marks)
        most = sum(len(text) for text, *_ in new) // _PER_WORKER
        self._found.update(mapped(work, new, most, self.workers, desc="Finding switches", unit=" texts"))
        records: list[tuple[int, str, float | None, float]] = []
        for row, part in texts:
            if part == "reply" and _stays(row):
                records.append((row["row"], part, None, 0.0))
            elif prose := [span for span in self.spans(row, part) or () if span.language]:
                records.append((row["row"], part, *_measured(prose, row["language"])))
        where = pl.coalesce(pl.when(holds).then(pl.lit(name)) for name, holds in WHERE.items())
        found = pl.DataFrame(records, _PLACES, orient="row").with_columns(where=where)
        return self.sample.select("row", *_KEYS).join(found, on="row").sort("row", "part")

    def columns(self) -> list[pl.Series]:
        """For the scores, and null outside `sample`: each part's `<part>_switch`, which is its `where`.

        `<part>_mixed` says that it has prose both in the language asked and in another.
        """
        rows = self.scores.with_row_index("row").select("row")
        sampled = pl.when(pl.col("row").is_in(self.sample["row"].implode()))
        mixed = sampled.then(pl.col("other").is_between(0, 1, closed="none").fill_null(False))
        columns: list[pl.Series] = []
        for part in PARTS:
            own = rows.join(self.places.filter(part=part), on="row", how="left", maintain_order="left")
            columns.extend(own.select(pl.col("where").alias(f"{part}_switch"), mixed.alias(f"{part}_mixed")))
        return columns


def _stays(row: Row) -> bool:
    """Whether the scorer found all of the reply's prose in the language asked."""
    return row.get("prose_share") == 1 and row.get("first_switch") is None and row.get("looping") is False


def _asked(row: Row, part: str) -> Asked:
    """What is analysed of a response. Most replies are settled by their scores."""
    is_settled = part == "reply" and (_stays(row) or row.get("bare"))
    return "" if is_settled else parts(row)[part], part, row["language"]


@seldom_collecting()
def _spans(
    texts: Sequence[Asked], languages: Mapping[str, Language] | None, marks: Sequence[str] | None
) -> list[list[Span] | None]:
    def of(text: str, part: str, language: str) -> list[Span] | None:
        inner = (split(text, True, marks).reasoning or "") if part == "reasoning" else text
        start, inner = (text.find(inner), inner) if inner in text else (0, text)
        try:
            found = spans(inner, language, languages=languages) if inner else []
        except InputError:  # scored by a user's own labels of language
            return None
        return [Span(start + a, start + b, code, kind) for a, b, code, kind in found] if start else found

    return [of(*asked) for asked in texts]


def _measured(prose: Sequence[Span], asked: str) -> tuple[float | None, float]:
    sizes = [span.end - span.start for span in prose]
    other = [place for place, span in enumerate(prose) if span.language != asked]
    first = sum(sizes[: other[0]]) / sum(sizes) if other else None
    return first, sum(sizes[place] for place in other) / sum(sizes)


def summary(places: pl.DataFrame) -> pl.DataFrame:
    """Per part, language and condition: the shares of texts by where their first switch falls."""
    rows = weighted(places, "part").group_by("group", "part", "language", "condition", maintain_order=True)
    other = (pl.col("other") * pl.col("weight")).sum()
    return rows.agg(pl.len().alias("texts"), *case_shares("where", WHERE), other_prose=other)
