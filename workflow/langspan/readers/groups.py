"""Which rows belong together: a group is compared with its own baseline, and scored in its own task."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from typing import NamedTuple

from langspan.data.tables import Row
from langspan.data.tables.columns import column_value, folded
from langspan.errors import InputError
from langspan.readers import cells
from langspan.readers.names import origin
from langspan.readers.rows import Checked
from langspan.readers.source import Layout, Source
from langspan.readers.stored import recorded_task, stored_row
from langspan.scoring.tasks import TASKS

_RESERVED = ("id", "language", "condition")
_USUAL = ("benchmark", "dataset", "task", "model")  # columns whose values are seldom meant to be pooled
_ALIKE = 0.75  # of two benchmarks' problems; by chance, at most about half have the same gold
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Input:
    """A source as the user gave it: with the `name` of `NAME=PATH`, and singly or `in_folder`."""

    name: str | None
    in_folder: bool
    source: Source
    language: str | None = None  # of its rows that record none


class Members(NamedTuple):
    """A group's value of each group column, its task, and its part of each input."""

    labels: dict[str, str]
    task: str
    inputs: list[Input]


def group_name(labels: Mapping[str, str]) -> str:
    return " / ".join(labels.values())


def grouped(inputs: Sequence[Input], layout: Layout) -> list[Members]:
    """The groups in the order of their first rows. Without group columns, all rows are one."""
    columns = _columns(inputs, layout)
    folders = _first_differing([item.source for item in inputs])
    groups = defaultdict[tuple[str, ...], list[Input]](list)
    for item, folder in zip(inputs, folders, strict=True):
        known = _labels(item, folder, layout)
        rows = defaultdict(list)
        for row in item.source.rows:
            rows[tuple(_label(item.source, row, name, known) for name in columns)].append(row)
        name = None if "name" in columns else item.name
        for values, own in rows.items():
            groups[values].append(replace(item, name=name, source=replace(item.source, rows=own)))
    for option, named in (("--group-task", layout.group_tasks), ("--questions", layout.questions)):
        if unused := set(named).difference([""], *groups):
            names = ", ".join(dict.fromkeys(value for values in groups for value in values))
            raise InputError(
                f"{option}: no group is called {min(unused)!r}. "
                + (f"They are called {names:.300}." if names else "Give --group-column.")
            )
    labelled = ((dict(zip(columns, values, strict=True)), members) for values, members in groups.items())
    return [Members(labels, _task(labels, members, layout), members) for labels, members in labelled]


def _columns(inputs: Sequence[Input], layout: Layout) -> tuple[str, ...]:
    """The user's group columns, or else those without which the inputs would be misread."""
    if layout.groups is not None:
        if reserved := [name for name in layout.groups if folded(name) in _RESERVED]:
            raise InputError(f"--group-column cannot be {reserved[0]!r}, which varies within every group.")
        return layout.groups
    if layout.task_column:
        return (layout.task_column,)
    for name, needed in (("study", _studies_clash(inputs)), ("benchmark", _benchmarks_mix(inputs, layout))):
        if needed:
            log.warning("Each %s is a group of its own. --group-column chooses others, or `none`.", name)
            return (name,)
    return ()


def _studies_clash(inputs: Sequence[Input]) -> bool:
    """Whether two studies have a condition of one name."""
    studies = defaultdict(set)
    for item in inputs:
        for row in item.source.rows if "study" in item.source.labels else ():
            key = item.name, row.record.get("run"), row.fields.get("condition")
            studies[key].add(item.source.labels["study"])
    return any(len(names) > 1 for names in studies.values())


def _benchmarks_mix(inputs: Sequence[Input], layout: Layout) -> bool:
    """Whether logs of several benchmarks differ in their task or problems, or stand under each name."""
    if not all("benchmark" in item.source.labels and not item.source.study for item in inputs):
        return False
    if layout.group_tasks or len({_shown_task([item.source], layout) for item in inputs}) > 1:
        return len({item.source.labels["benchmark"] for item in inputs}) > 1
    if _ask_other_problems(inputs):
        return True
    baseline, under = f"/{(layout.baseline or '').strip('/')}/", defaultdict(set)
    for item in inputs:
        if item.name or (layout.baseline and baseline in f"/{'/'.join(origin(item.source))}/"):
            under[item.name].add(item.source.labels["benchmark"])
    sets = list(under.values())
    return bool(sets) and len(sets[0]) > 1 and all(each == sets[0] for each in sets)


def _ask_other_problems(inputs: Sequence[Input]) -> bool:
    """Whether two benchmarks differ in a language. Variants of one share their golds or their questions."""
    problems = defaultdict[object, dict[str, dict[str, tuple[str, str]]]](lambda: defaultdict(dict))
    for item in inputs:
        for _, fields, _ in item.source.rows:
            opening = str(fields.get("question") or "").partition("\n")[0]
            own = problems[fields.get("language", item.language)][item.source.labels["benchmark"]]
            own[str(fields.get("id"))] = str(fields.get("gold")), opening
    for one, other in chain.from_iterable(combinations(each.values(), 2) for each in problems.values()):
        pairs = [(one[key], other[key]) for key in one.keys() & other.keys()]
        alike = sum(a[0] == b[0] or (a[1] != "" and a[1] == b[1]) for a, b in pairs)
        if alike <= _ALIKE * len(pairs):
            return True
    return False


def _first_differing(sources: Sequence[Source]) -> list[str]:
    """Each source's topmost folder that not all of them share, or else its own."""
    paths = [source.path.absolute().parent.resolve().parts for source in sources]
    depth = next((n for n, names in enumerate(zip(*paths, strict=False)) if len(set(names)) > 1), None)
    depth = min(map(len, paths)) if depth is None else depth
    return [parts[min(depth, len(parts) - 1)] for parts in paths]


def _labels(item: Input, folder: str, layout: Layout) -> dict[str, str]:
    """What a source can be grouped by without a column for it."""
    source = item.source
    language = item.language or layout.words.code(str(source.rows[0].fields.get("language")))
    file = layout.words.without(source.name[0], language) if language else source.name[0]
    labels = {"folder": folder, "file": file or source.name[0], **source.labels}
    labels |= {"task": labels["benchmark"]} if "benchmark" in labels else {}
    return labels | ({"name": item.name} if item.name else {})


def _label(source: Source, row: Row, name: str, known: Mapping[str, str]) -> str:
    record = stored_row(row).record if source.kind == "scores" else row.record
    try:
        if name == "name" and name in known:
            return known[name]
        for column in (stored_name(name), name):
            if (value := column_value(record, column)) is not None:
                return cells.label(value, f"`{name}`")
        if folded(name) in known:
            return known[folded(name)]
        raise InputError(f"no value for `{name}` to group by. It has {', '.join([*record, *known]):.300}")
    except InputError as error:
        raise InputError(f"{source.path}, {row.place}: {error}.") from None


def stored_name(column: str) -> str:
    """What a file of scores calls a group column whose own name it needs for something else."""
    return f"group_{column}"


def _task(labels: Mapping[str, str], inputs: Sequence[Input], layout: Layout) -> str:
    """The one task of a group's rows."""
    sources = [item.source for item in inputs]
    default = layout.task_of(labels)
    if labels and not layout.task_column and not layout.group_tasks.keys() & labels.values():
        default = _shown_task(sources, layout)
        if default != layout.task and any(source.kind == "text" for source in sources):
            log.warning("Scoring %s in the task %s, as its golds show.", group_name(labels), default)
    tasks = {task: source.path for source in sources for task in _tasks(source, default, layout)}
    if len(tasks) > 1:
        listed = ", ".join(f"{path} of {name}" for name, path in tasks.items())
        raise InputError(
            f"The rows{f' of {group_name(labels)}' * bool(labels)} are of different tasks: {listed}. "
            "--task names that of unscored files, and --group-column keeps tasks apart."
        )
    return next(iter(tasks))


def _tasks(source: Source, default: str, layout: Layout) -> Iterator[str]:
    if source.kind == "ranked":
        yield "choice"
    elif source.task and layout.infers_task and default == layout.task:
        yield source.task
    else:
        for row in source.rows:
            recorded = source.kind == "scores" and recorded_task(row)
            yield recorded or (_row_task(source, row, layout.task_column) if layout.task_column else default)


def _row_task(source: Source, row: Row, column: str) -> str:
    written = _label(source, row, column, {})
    if written.casefold() not in TASKS:
        raise InputError(
            f"{source.path}, {row.place}: --task-column must hold one of {', '.join(TASKS)}, not "
            f"{written!r:.40}. For a benchmark's name, give --group-column {column} and --group-task."
        )
    return written.casefold()


def _shown_task(sources: Sequence[Source], layout: Layout) -> str:
    """`choice` where every gold is an option's letter, unless the user has named the task."""
    golds = (row.fields.get("gold") for source in sources for row in source.rows)
    if all(source.kind == "ranked" for source in sources):
        return "choice"
    return "choice" if layout.infers_task and all(map(TASKS["choice"].read_gold, golds)) else layout.task


def warn_of_pooling(sources: Sequence[tuple[Source, list[Checked]]], layout: Layout) -> None:
    """Say where one condition holds several benchmarks or models."""
    used = {folded(part) for written in layout.columns.values() for part in written.split(",")}
    values = defaultdict[tuple[str, str], dict[str, None]](dict)
    for source, rows in sources:
        for name in set(map(folded, rows[0]["record"])) & set(_USUAL) - used:
            for row in rows:
                values[name, row["condition"]][str(column_value(row["record"], name))] = None
        for name in source.labels.keys() & {"benchmark"}:
            for condition in {row["condition"] for row in rows}:
                values[name, condition][source.labels[name]] = None
    values |= _pooled_files(sources, layout) if not any(len(found) > 1 for found in values.values()) else {}
    pooled = {name: list(found) for (name, _), found in reversed(values.items()) if len(found) > 1}
    for name, found in sorted(pooled.items()):
        codes = layout.words.by_contrast(found)  # mgsm_de and mgsm_sw are one benchmark
        if len({layout.words.without(v, code or "") for v, code in zip(found, codes, strict=True)}) > 1:
            log.warning(
                "Pooling %d values of `%s` (%.100s). --group-column %s keeps them apart.",
                *(len(found), name, ", ".join(found), name),
            )


def _pooled_files(
    sources: Sequence[tuple[Source, list[Checked]]], layout: Layout
) -> dict[tuple[str, str], dict[str, None]]:
    """The names of tables that hold other problems of one condition and language. Digits do not count."""
    ids = defaultdict[tuple[str, str], dict[str, set[str]]](dict)
    for source, rows in sources:
        if not source.study and "benchmark" not in source.labels:
            names = {
                code: layout.words.without(source.name[0], code) for code in {r["language"] for r in rows}
            }
            for row in rows:
                name = re.sub(r"\d+", "#", names[row["language"]])
                ids[row["condition"], row["language"]].setdefault(name, set()).add(row["id"])
    return {
        ("file", condition): dict.fromkeys(files)
        for (condition, _), files in ids.items()
        if len(files) > 1 and not set.intersection(*files.values())
    }
