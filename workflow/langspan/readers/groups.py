"""Which rows belong together: a group is compared with its own baseline, and scored in its own task."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import chain, combinations

import polars as pl
from more_itertools import all_equal, ilen, longest_common_prefix

from langspan.data.tables.columns import Row, column_value, folded
from langspan.errors import InputError, SettingError, located, log
from langspan.readers import cells
from langspan.readers.names import origin
from langspan.readers.options import Options
from langspan.readers.source import Source
from langspan.scoring.tasks import TASKS
from langspan.statistics.groups import group_name, stored_name

_RESERVED = ("id", "language", "condition")
# Columns whose values are seldom meant to be pooled, and their names in a table that is being read
POOLED = {name: f"own_{name}" for name in ("benchmark", "dataset", "model", "task")}
_ALIKE = 0.75  # of two benchmarks' problems; by chance, at most about half have the same gold


def grouped(sources: Sequence[Source], options: Options) -> list[tuple[dict[str, str], list[Source]]]:
    """Each group's labels and its part of the sources, in the order of their first rows."""
    columns = _columns(sources, options)
    groups = defaultdict[tuple[str, ...], list[Source]](list)
    for source, folder in zip(sources, _first_differing(sources), strict=True):
        known = _labels(source, folder, options)
        rows = defaultdict(list)
        for row in source.rows:
            rows[tuple(_label(row, name, known) for name in columns)].append(row)
        for values, own in rows.items():
            given = None if "name" in columns else source.given
            groups[values].append(replace(source, rows=own, given=given, labels=known))
    for option, named in (("--group-task", options.group_tasks), ("--questions", options.corpora)):
        if unused := set(named).difference([""], *groups):
            names = ", ".join(dict.fromkeys(value for values in groups for value in values))
            advice = f"They are called {names:.300}." if names else "Give --group-column."
            raise InputError(f"{option}: no group is called {min(unused)!r}. {advice}")
    return [(dict(zip(columns, values, strict=True)), members) for values, members in groups.items()]


@contextmanager
def naming_group(labels: Mapping[str, str]) -> Iterator[None]:
    """Say in which group a fault lies, if there are groups, and how to give that group another task."""
    with located(f"In the group {group_name(labels)!r}") if labels else nullcontext():
        try:
            yield
        except SettingError as error:
            if not labels or error.setting != "task":
                raise
            advice = f"For this group alone, give --group-task {[*labels.values()][-1]}={error.value}."
            raise InputError(f"{error} {advice}") from None


def _columns(sources: Sequence[Source], options: Options) -> list[str]:
    """The user's group columns, or else those without which the sources would be misread."""
    if options.groups is not None:
        if reserved := [name for name in options.groups if folded(name) in _RESERVED]:
            raise InputError(f"--group-column cannot be {reserved[0]!r}, which varies within every group.")
        return options.groups
    if options.task_column:
        return [options.task_column]
    if not (_studies_clash(sources) or _benchmarks_mix(sources, options)):
        return []
    name = "study" if any(source.study for source in sources) else "benchmark"
    log.warning("Each %s is a group of its own. --group-column chooses others, or `none`.", name)
    return [name]


def _studies_clash(sources: Sequence[Source]) -> bool:
    """Whether two studies have a condition of one name."""
    studies = defaultdict(set)
    for source in sources:
        for row in source.rows if "study" in source.labels else ():
            key = source.given, row.record.get("run"), row.fields.get("condition")
            studies[key].add(source.labels["study"])
    return any(len(names) > 1 for names in studies.values())


def _benchmarks_mix(sources: Sequence[Source], options: Options) -> bool:
    """Whether logs of several benchmarks differ in their task or problems, or stand under each name."""
    if not all("benchmark" in source.labels and not source.study for source in sources):
        return False
    if options.group_tasks or len({_shown_task([source], options) for source in sources}) > 1:
        return len({source.labels["benchmark"] for source in sources}) > 1
    if _ask_other_problems(sources):
        return True
    baseline, under = f"/{(options.baseline or '').strip('/')}/", defaultdict(set)
    for source in sources:
        if source.given or (options.baseline and baseline in f"/{'/'.join(origin(source))}/"):
            under[source.given].add(source.labels["benchmark"])
    sets = list(under.values())
    return bool(sets) and len(sets[0]) > 1 and all_equal(sets)


def _ask_other_problems(sources: Sequence[Source]) -> bool:
    """Whether two benchmarks differ in a language. Variants of one share their golds or their questions."""
    problems = defaultdict[object, dict[str, dict[str, tuple[str, str]]]](lambda: defaultdict(dict))
    for source in sources:
        for _, fields, _ in source.rows:
            opening = str(fields.get("question") or "").partition("\n")[0]
            own = problems[fields.get("language", source.language)][source.labels["benchmark"]]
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
    depth = ilen(longest_common_prefix(paths))
    return [parts[min(depth, len(parts) - 1)] for parts in paths]


def _labels(source: Source, folder: str, options: Options) -> dict[str, str]:
    """What a source can be grouped by without a column for it."""
    language = source.language or options.words.code(str(source.rows[0].fields.get("language")))
    file = options.words.without(source.name[0], language) if language else source.name[0]
    labels = {"folder": folder, "file": file or source.name[0], **source.labels}
    labels |= {"task": labels["benchmark"]} if "benchmark" in labels else {}
    return labels | ({"name": source.given} if source.given else {})


def _label(row: Row, name: str, known: Mapping[str, str]) -> str:
    if name == "name" and name in known:
        return known[name]
    with located(row.where):
        for column in (stored_name(name), name):
            if (value := column_value(row.record, column)) is not None:
                return cells.label(value, f"`{name}`")
        if folded(name) in known:
            return known[folded(name)]
        raise InputError(f"no value for `{name}` to group by. It has {', '.join([*row.record, *known]):.300}")


def task_of(labels: Mapping[str, str], sources: Sequence[Source], options: Options) -> str:
    """The one task of a group's rows."""
    default = options.task_of(labels)
    if labels and not options.task_column and not options.group_tasks.keys() & labels.values():
        default = _shown_task(sources, options)
        if default != options.default_task and any(source.kind == "text" for source in sources):
            log.warning("Scoring %s in the task %s, as its golds show.", group_name(labels), default)
    tasks = {task: source.path for source in sources for task in _tasks(source, default, options)}
    if len(tasks) > 1:
        listed = ", ".join(f"{path} of {name}" for name, path in tasks.items())
        rows = f"The rows of {group_name(labels)}" if labels else "The rows"
        raise InputError(
            f"{rows} are of different tasks: {listed}. "
            "--task names that of unscored files, and --group-column keeps tasks apart."
        )
    return next(iter(tasks))


def _tasks(source: Source, default: str, options: Options) -> Iterator[str]:
    """Each row's task. Scores keep the one that they record."""
    if source.kind == "ranked":
        yield "choice"
    elif source.task and not options.task and default == options.default_task:
        yield source.task
    else:
        for row in source.rows:
            task = str(row.record.get("task")) if source.kind == "scores" else None
            if task not in TASKS:
                task = _label(row, column, {}).casefold() if (column := options.task_column) else default
            if task not in TASKS:
                raise InputError(
                    f"{row.where}: --task-column must hold one of {', '.join(TASKS)}, not {task!r:.40}. "
                    f"For a benchmark's name, give --group-column {options.task_column} and --group-task."
                )
            yield task


def _shown_task(sources: Sequence[Source], options: Options) -> str:
    """`choice` where every gold is an option's letter, unless the user has named the task."""
    golds = (row.fields.get("gold") for source in sources for row in source.rows)
    if all(source.kind == "ranked" for source in sources):
        return "choice"
    if options.task or options.correct_range:
        return options.default_task
    return "choice" if all(map(TASKS["choice"].read_gold, golds)) else "number"


def pooling_labels(source: Source, options: Options) -> Iterator[dict[str, str | None]]:
    """What each row says of its benchmark or model, and a plain table's name. Digits in that do not count."""
    used = {folded(part) for written in options.columns.values() for part in written.split(",")}
    columns = {folded(name): name for name in source.rows[0].record if folded(name) in POOLED.keys() - used}
    benchmark, file = source.labels.get("benchmark"), re.sub(r"\d+", "#", source.labels["file"])
    known = {POOLED["benchmark"]: benchmark, "file": None if benchmark or source.study else file}
    for row in source.rows:
        yield known | {POOLED[name]: cells.shown(row.record.get(own)) for name, own in columns.items()}


def warn_of_pooling(rows: pl.DataFrame, options: Options) -> None:
    """Say where one condition holds several benchmarks or models, or tables of other names and problems."""
    tables, files, alike = rows.drop_nulls("file"), pl.n_unique("file"), ["condition", "language"]
    apart = tables.filter(files.over(*alike, "id").max().over(alike) < files.over(alike))
    warn_of_pooled_columns(rows.select("condition", **POOLED), options)
    warn_of_pooled_columns(apart, options, ["file"])


def warn_of_pooled_columns(rows: pl.DataFrame, options: Options, names: Iterable[str] = POOLED) -> None:
    """Say which of these columns has several values in one condition, unless they only name languages."""
    for name in (name for name in names if name in rows):
        values = pl.col(name).cast(pl.String).drop_nulls().unique(maintain_order=True)
        by_condition = rows.group_by("condition", maintain_order=True).agg(values)[name].to_list()
        found: list[str] = next((own for own in by_condition if len(own) > 1), [])
        codes = options.words.by_contrast(found)  # mgsm_de and mgsm_sw are one benchmark
        if len({options.words.without(v, code or "") for v, code in zip(found, codes, strict=True)}) > 1:
            log.warning(
                "Pooling %d values of `%s` (%.100s). --group-column %s keeps them apart.",
                *(len(found), name, ", ".join(found), name),
            )
