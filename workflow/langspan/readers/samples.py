"""Several responses to one problem: samples to average, runs to keep apart, or duplicates to refuse."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from langspan.errors import InputError
from langspan.readers.options import Options
from langspan.readers.pairing import NAMED, listed
from langspan.readers.source import Checked, Source


def separate_runs(sources: Sequence[tuple[Source, list[Checked]]], options: Options) -> None:
    """Put a study's run into the condition's name, and the seed too where seeds are kept apart.

    A study's runs differ in model or decoding, and its tables have a row for each seed.
    """
    seeds_of = defaultdict(set)
    for _, rows in sources:
        for row in rows:
            seeds_of[row["run"]].add(row["seed"])
    for source, rows in sources:
        for row in rows:
            if row["run"] and len(seeds_of) > 1:
                row["condition"] = f"{row['run']}/{row['condition']}"
            apart = options.keeps_seeds_apart(in_study=bool(row["run"]))
            if apart and row["seed"] is not None and len(seeds_of[row["run"]]) > 1:
                row["condition"] += f" ({source.seed_word} {row['seed']})"


def _key(row: Checked) -> tuple[str, str, str, str | None]:
    return row["condition"], row["id"], row["language"], row["seed"]


def number_samples(rows: list[Checked]) -> None:
    """Give repeated responses to a problem seeds of their own."""
    seen = Counter[tuple[object, ...]]()
    for row in rows:
        number = seen[_key(row)]
        seen[_key(row)] += 1
        if row["seed"] is None or number:
            row["seed"] = str(number) if row["seed"] is None else f"{row['seed']}/{number}"


def refuse_duplicates(rows: list[Checked], options: Options) -> None:
    """The message names the columns that tell the rows apart, if any do."""
    groups = defaultdict(list)
    for row in rows:
        groups[_key(row)].append(row)
    repeated = [group for group in groups.values() if len(group) > 1]
    if not repeated:
        return
    lines = [
        f"{first['condition']!r}, id {first['id']!r}, {first['language']}: "
        f"{first['source']} and {second['source']}"
        for first, second, *_ in repeated[:NAMED]
    ]
    advice = "Remove them, keep runs apart as NAME=FILE, or give --samples to average them as samples."
    if columns := _telling_apart(repeated[:100]):
        names, identifier = ",".join(columns), options.columns.get("id", "id")
        advice = (
            f"They differ in {', '.join(columns)}. Give --condition-column {names} if those are conditions, "
            f"--id-column {names},{identifier} if they are other problems, or --samples if they are samples. "
            f"--group-column {names} scores and compares each apart."
        )
    raise InputError(
        f"Duplicates: {len(repeated):,} problems have more than one response in the same condition."
        f"{listed(lines, len(repeated))}{advice}"
    )


def _telling_apart(groups: list[list[Checked]]) -> list[str]:
    """The columns of short labels whose values, together, differ between all repeats of a problem."""
    records = [[row["record"] for row in group] for group in groups]
    every = [record for group in records for record in group]
    columns = [
        name
        for name in every[0]
        if name.isprintable()
        and all(
            type(record.get(name)) in (str, int, float) and len(str(record[name])) < 50 for record in every
        )
        and not any(row["record"][name] == row.get("response") for group in groups for row in group)
        and any(len({record[name] for record in group}) > 1 for group in records)
    ]
    apart = all(len({tuple(r[name] for name in columns) for r in group}) == len(group) for group in records)
    return columns if apart and len(columns) <= 3 else []
