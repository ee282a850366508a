"""Which engine and dtype made a study's responses. Their rounding can pass for an effect."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from langspan.storage.files import PathLike
from langspan.storage.provenance import GENERATING, Ran, what_ran
from langspan.storage.stamps import read_stamp

SHOWN = 3  # conditions that a note names for each engine


def engines_by_condition(rows: Iterable[tuple[str, Ran]]) -> dict[str, list[str]]:
    """A stamp's `engines`, from each response's condition and what ran to make it."""
    found: dict[str, set[str]] = defaultdict(set)
    for condition, ran in rows:
        found[condition] |= _named([ran])
    return {condition: sorted(names) for condition, names in found.items()}


def engines_of(paths: Iterable[PathLike]) -> dict[str, list[str]]:
    """A stamp's `engines` for rows that were taken from these files of responses."""
    found: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        for condition, names in read_stamp(path)["made_by"].get("engines", {}).items():
            found[condition].update(names)
    return {condition: sorted(names) for condition, names in found.items()}


def _named(stages: Iterable[Ran]) -> set[str]:
    """An engine and dtype in words. The first release recorded no engine, and a server tells no dtype."""
    return {
        ran["engine"] + ("" if ran["dtype"] in (None, "unknown") else f" in {ran['dtype']}")
        for ran in stages
        if ran["engine"] and ran["stage"] in GENERATING
    }


def engine_notes(paths: Iterable[PathLike]) -> list[str]:
    """A sentence for each run, or for the edited arms, in which a language's conditions differ in engine."""
    made: dict[tuple[str | None, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for path in map(Path, paths):
        if not {"run", "language", "condition"} <= pl.scan_parquet(path, glob=False).collect_schema().keys():
            continue
        own, whole = read_stamp(path)["made_by"].get("engines", {}), _named(what_ran(path))
        cases = pl.read_parquet(path, columns=["run", "language", "condition"], glob=False).unique()
        for run, language, condition in cases.iter_rows():
            for engine in own.get(condition, whole):
                made[run, language][engine].add(condition)
    mixed: dict[str | None, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for (run, _), engines in made.items():
        if len(engines) > 1:
            for engine, conditions in engines.items():
                mixed[run][engine] |= conditions
    return sorted(
        f"{f'In the run {run}, conditions' if run else 'Arms'} and their baseline come from different "
        f"engines or dtypes, which alone changes some responses: "
        + "; ".join(f"{engine} ({_some(engines[engine])})" for engine in sorted(engines))
        + "."
        for run, engines in mixed.items()
    )


def _some(conditions: set[str]) -> str:
    names = sorted(conditions)
    return ", ".join(names[:SHOWN]) + (f" and {len(names) - SHOWN} more" if len(names) > SHOWN else "")
