"""From the files and options of `score`, `compare` and `audit` to scored rows."""

import dataclasses
import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import typer

from langspan.cli.options import Reading
from langspan.cli.reader import chosen_reader
from langspan.errors import InputError
from langspan.readers import Layout, baseline_name, paired, read_groups, read_languages
from langspan.readers.groups import group_name
from langspan.readers.responses import named_path, naming_group
from langspan.readers.stored import score_schema
from langspan.scoring import SCORE_COLUMNS, score_table
from langspan.scoring.notes import RANKED
from langspan.scoring.reasoning import checked_marks
from langspan.scoring.tasks import task_named

UNRECORDED = "unrecorded"
_TEXTS = ("response", "prompt", "question", "reasoning")
log = logging.getLogger(__name__)


class Group(NamedTuple):
    """Rows that are compared with one baseline and scored in one task, with their texts.

    `labels` has the group's value of each group column, and is empty where there are no groups.
    `baseline` is the condition's full name.
    """

    labels: dict[str, str]
    scores: pl.DataFrame
    baseline: str
    task: str

    @property
    def name(self) -> str:
        return group_name(self.labels)


class Loaded(NamedTuple):
    """The groups, and the notes that were printed on the way. `baseline` and `task` are the first group's.

    `scores` has every group's rows, with its name as `group`. Where their tasks differ, `gold` and `answer`
    are text. `rule` is that of the options, or of stored scores.
    """

    scores: pl.DataFrame
    baseline: str
    notes: list[str]
    rule: str
    task: str
    groups: list[Group]


def load_scores(
    files: Sequence[str],
    reading: Reading,
    outputs: Sequence[Path | None] = (),
    *,
    baseline: str | None = None,
    common: bool = False,
    check_column: str | None = None,
) -> Loaded:
    """Read and score the files. With a `baseline`, conditions that lack problems need `common`.

    The rows keep the cells of `check_column`, as text, in `check`.
    """
    reader = chosen_reader(reading)
    others = (reading.golds, reading.languages, *(reading.questions or ()))
    _refuse_replacing([*files, *map(str, filter(None, others))], outputs)
    layout = _layout(reading, baseline, check_column)
    with _printed_notes() as notes:
        read = read_groups(files, layout)
        rule = _rule([rows for _, rows in read], reading.rule.value)
        groups = [Group(labels, rows, "", rows["task"][0]) for labels, rows in read]
        if baseline is not None:
            groups = list(_matched(groups, baseline, common, layout, notes))
        groups = [
            group._replace(scores=_scored(group.scores, layout, reading, group.task)) for group in groups
        ]
        if reader:
            from langspan.models.reader import settled, settled_note

            for number, group in enumerate(groups):
                scores = settled(group.scores, reader, group.task, layout.languages)
                log.warning(
                    "%s%s", f"{group.name}: " if group.labels else "", settled_note(group.scores, scores)
                )
                groups[number] = group._replace(scores=scores)
    return Loaded(_together(groups), groups[0].baseline, notes, rule, groups[0].task, groups)


def _matched(
    groups: list[Group], baseline: str, common: bool, layout: Layout, notes: list[str]
) -> Iterator[Group]:
    """Each group with its baseline and its paired rows. `common` drops one that lacks the baseline."""
    can_compare = any(group.scores["condition"].n_unique() > 1 for group in groups)
    for group in groups:
        rows, left_out = group.scores, None
        with naming_group(group.labels):
            is_alone = can_compare and rows["condition"].n_unique() == 1
            try:
                own = baseline_name(rows, baseline)
            except InputError as error:
                if is_alone and common:
                    log.warning("Leaving out %s, which only one condition has.", group.name)
                    continue
                raise InputError(f"{error} Give --common to leave it out.") if is_alone else error from None
            if not is_alone:
                rows, left_out = paired(rows, own, common=common)
            if left_out and layout.pair_by == "order":
                raise InputError(
                    "With --pair-by order every condition needs all rows: a gap shifts those after it."
                )
        if left_out:
            notes.append(f"{group.name}: {left_out}" if group.labels else left_out)
            typer.echo(notes[-1])
        yield group._replace(scores=rows, baseline=own)


def _layout(reading: Reading, baseline: str | None, check_column: str | None) -> Layout:
    options: dict[str, Any] = dataclasses.asdict(reading) | {"check_column": check_column}
    columns = {
        k.removesuffix("_column"): name for k, name in options.items() if k.endswith("_column") and name
    }
    columns.pop("task", None)
    given = {field.name: options[field.name] for field in dataclasses.fields(Layout) if field.name in options}
    given |= {"task": reading.task or Layout.task, "infers_task": not reading.task, "baseline": baseline}
    given |= {"languages": read_languages(reading.languages)}
    if columns.get("cluster") == "none":
        given["clustered"] = False
        del columns["cluster"]
    given["reasoning_marks"] = checked_marks(reading.reasoning_marks)
    if written := columns.pop("group", None):
        names = dict.fromkeys(filter(None, map(str.strip, written.split(","))))
        given["groups"] = () if written == "none" else tuple(names)
    if any("=" not in pair for pair in reading.group_task or ()):
        raise InputError("--group-task takes a group and its task, as in belebele=choice.")
    given["group_tasks"] = dict(pair.rsplit("=", 1) for pair in reading.group_task or ())
    given["questions"] = {name or "": str(path) for name, path in map(named_path, reading.questions or ())}
    for task in (given["task"], *given["group_tasks"].values()):
        task_named(task)
    if not reading.seeds and re.search(r" \((epoch|repeat|sample) \d+\)$", baseline or ""):
        given["seeds"] = "apart"
    return Layout(columns, **given)


def _together(groups: Sequence[Group]) -> pl.DataFrame:
    frames = [group.scores.with_columns(group=pl.lit(group.name)) for group in groups]
    if len({group.task for group in groups}) > 1:
        frames = [frame.with_columns(as_text(frame["gold"]), as_text(frame["answer"])) for frame in frames]
    return pl.concat(frames, how="diagonal_relaxed")


def as_text(column: pl.Series) -> pl.Series:
    """Gold answers or answers as text. A list of accepted ones is written as JSON."""
    if not isinstance(column.dtype, pl.List):
        return column.cast(pl.String).str.replace(r"\.0$", "") if column.dtype.is_float() else column
    texts = [value and json.dumps(value, ensure_ascii=False) for value in column.to_list()]
    return pl.Series(column.name, texts, pl.String)


def _refuse_replacing(inputs: Sequence[str], outputs: Sequence[Path | None]) -> None:
    paths = (Path(path).expanduser() for file in inputs for path in (file, file.partition("=")[2]) if path)
    taken = {path.resolve() for path in paths}
    for output in filter(None, outputs):
        if output.resolve() in taken or (output.exists() and taken & set(output.resolve().parents)):
            raise InputError(f"{output} is among the inputs or is named twice: choose another output file.")
        taken.add(output.resolve())


@contextmanager
def _printed_notes() -> Iterator[list[str]]:
    """Print each of the library's warnings once, and collect them."""
    notes: list[str] = []

    class Printer(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            text = record.getMessage()
            if (note := text if text.isprintable() else repr(text)) not in notes:
                notes.append(note)
                typer.echo(note, err=True)

    library, printer = logging.getLogger("langspan"), Printer(logging.WARNING)
    library.addHandler(printer)
    try:
        yield notes
    finally:
        library.removeHandler(printer)


def _rule(groups: Sequence[pl.DataFrame], asked: str) -> str:
    """The one rule that all rows are, or will be, scored by."""
    responses = pl.concat([g.select(pl.col("^(response|rule|cause)$")) for g in groups], how="diagonal")
    if "cause" in responses.columns:
        ranked = responses["cause"].eq_missing(RANKED)
        if ranked.all():
            return asked
        responses = responses.filter(~ranked)
    stored = responses["response"].is_null()
    rules = set(responses["rule"].drop_nulls()) if "rule" in responses.columns else set()
    rules |= set() if stored.all() else {asked}
    if len(rules) > 1:
        raise InputError(
            f"The rows would be scored by different rules ({' and '.join(sorted(rules))}). Stored scores "
            "keep theirs: give that --rule for the other files, or give the responses themselves."
        )
    if stored.any():
        log.warning("%d rows hold scores and no response; their scores are taken as they are.", stored.sum())
    return rules.pop() if rules else UNRECORDED


def _scored(responses: pl.DataFrame, layout: Layout, reading: Reading, task: str) -> pl.DataFrame:
    """The rows in order, each with every column of a score. Stored scores are kept."""
    absent = dict.fromkeys((*_TEXTS, "seed"), pl.String) | dict(score_schema(task))
    responses = responses.drop("rule", strict=False).with_row_index("order")
    raw, stored = responses.filter(has_text := pl.col("response").is_not_null()), responses.filter(~has_text)
    parts = [stored] if stored.height else []
    if raw.height:
        users = {"response_language", *(["correct"] if "correct" in layout.columns else [])}
        raw = raw.drop(set(SCORE_COLUMNS) - users, strict=False)
        scores = score_table(
            raw,
            reading.rule.value,
            task=task,
            languages=layout.languages,
            workers=reading.workers,
            reasoning_marks=layout.reasoning_marks,
        )
        parts.append(scores.with_columns(raw.select("response", "^forced_prefix$")))
    rows = pl.concat(parts, how="diagonal_relaxed").sort("order").drop("order")
    return rows.with_columns(
        pl.lit(None, kind).alias(name) for name, kind in absent.items() if name not in rows
    )
