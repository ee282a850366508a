"""Which engine and dtype made a study's responses. Their rounding can pass for an effect."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from langspan.storage import PathLike, read_stamp
from langspan.storage.provenance import GENERATING, Ran, what_ran

SHOWN = 3  # conditions that a note names for each engine
CASE = ("run", "language", "condition")


def engine_names(stages: Iterable[Ran]) -> set[str]:
    """An engine and dtype in words. The first release recorded no engine, and a server tells no dtype."""
    return {
        ran["engine"] + ("" if ran["dtype"] in (None, "unknown") else f" in {ran['dtype']}")
        for ran in stages
        if ran["engine"] and ran["stage"] in GENERATING
    }


def by_condition(named: Iterable[tuple[str, Iterable[str]]]) -> dict[str, list[str]]:
    """A stamp's `engines`, from pairs of a condition and some of its `engine_names`."""
    found: dict[str, list[str]] = {}
    for condition, names in named:
        found[condition] = sorted({*found.get(condition, ()), *names})
    return found


def engines_of(paths: Iterable[PathLike]) -> dict[str, list[str]]:
    """A stamp's `engines` for rows that were taken from these files of responses."""
    stamped = (read_stamp(path)["made_by"].get("engines", {}) for path in paths)
    return by_condition(pair for engines in stamped for pair in engines.items())


def engine_notes(paths: Iterable[PathLike]) -> list[str]:
    """A sentence for each run, or for the edited arms, in which a language's conditions differ in engine."""
    made = []
    for path in map(Path, paths):
        if set(CASE) <= pl.scan_parquet(path, glob=False).collect_schema().keys():
            own, whole = engines_of([path]), engine_names(what_ran(path))
            cases = pl.read_parquet(path, columns=list(CASE), glob=False).select(CASE).unique().rows()
            made += [(*case, engine) for case in cases for engine in own.get(case[-1], whole)]
    rows = pl.DataFrame(made, schema=dict.fromkeys([*CASE, "engine"], pl.String), orient="row")
    mixed = rows.filter(pl.col("engine").n_unique().over("run", "language") > 1)
    return sorted(_note(run, own) for (run,), own in mixed.group_by("run"))


def _note(run: str | None, rows: pl.DataFrame) -> str:
    engines = []
    for engine, names in sorted(rows.group_by("engine").agg(pl.col("condition").unique().sort()).rows()):
        more = f" and {len(names) - SHOWN} more" if len(names) > SHOWN else ""
        engines.append(f"{engine} ({', '.join(names[:SHOWN])}{more})")
    return (
        f"{f'In the run {run}, conditions' if run else 'Arms'} and their baseline come from different "
        f"engines or dtypes, which alone changes some responses: {'; '.join(engines)}."
    )
