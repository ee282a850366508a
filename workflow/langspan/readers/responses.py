"""From files and folders to one checked table of responses."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from langspan.errors import InputError
from langspan.readers.answer_key import AnswerKey
from langspan.readers.corpus_questions import add_questions
from langspan.readers.files import read_path
from langspan.readers.groups import Input, Members, group_name, grouped, warn_of_pooling
from langspan.readers.names import condition_names, languages_in_names, origin
from langspan.readers.pairing import check_order, refuse_mixed_golds
from langspan.readers.questions import fill_questions, warn_of_other_questions
from langspan.readers.rows import Checked, checked_rows, find_open_reasoning
from langspan.readers.samples import number_samples, refuse_duplicates, separate_runs
from langspan.readers.source import Layout
from langspan.readers.stored import score_schema
from langspan.readers.units import fill_clusters, merge_repeats, pair_translations
from langspan.scoring.tasks import TASKS
from langspan.storage.engines import engine_notes

log = logging.getLogger(__name__)

_ALWAYS = ("id", "language", "condition", "gold", "response", "truncated", "reasoning_open", "source")
_TEXTS = ("seed", "prompt", "question", "reasoning", "stop_strings", "rule", "check", "forced_prefix")
_LABELS = ("cluster", "missing")
_Read = tuple[Input, list[Checked]]


class Responses(NamedTuple):
    """A group's value of each group column, and its rows as `read_responses` describes them."""

    labels: dict[str, str]
    rows: pl.DataFrame


def read_responses(arguments: Sequence[str], layout: Layout) -> pl.DataFrame:
    """A row for each response. Each argument is a file or a folder, or `NAME=PATH` to name its condition.

    The columns are id, language, condition, gold, response, truncated, reasoning_open, source (the row's
    file and place) and task, and any of the optional ones that a file fills. Rows of stored scores have
    their scores and no response. No row is dropped, and none may appear twice.
    """
    return read_groups(arguments, replace(layout, groups=()))[0].rows


def read_groups(arguments: Sequence[str], layout: Layout) -> list[Responses]:
    """The responses by group. Each has its own task, conditions and problems."""
    inputs = [
        Input(name, path.is_dir(), source)
        for name, path in map(named_path, arguments)
        for source in read_path(path, layout)
    ]
    unknown = [
        n
        for n, item in enumerate(inputs)
        if not layout.language and "language" not in item.source.rows[0].fields
    ]
    for n, code in zip(
        unknown, languages_in_names([inputs[n].source for n in unknown], layout.words), strict=True
    ):
        inputs[n] = replace(inputs[n], language=code)
    groups = []
    for members in grouped(inputs, layout):
        for note in engine_notes(dict.fromkeys(i.source.path for i in members.inputs if i.source.study)):
            log.warning("%s", note)
        with naming_group(members.labels):
            groups.append(Responses(members.labels, _rows(members, replace(layout, task=members.task))))
    return groups


@contextmanager
def naming_group(labels: Mapping[str, str]) -> Iterator[None]:
    """Say in which group a fault lies, if there are groups."""
    try:
        yield
    except InputError as error:
        if not labels:
            raise
        message = str(error).replace("; --task ", f"; --group-task {[*labels.values()][-1]}=")
        raise InputError(f"In the group {group_name(labels)!r}: {message}") from None


def _rows(members: Members, layout: Layout) -> pl.DataFrame:
    key = AnswerKey(layout.golds, layout, members.labels) if layout.golds else None
    read = [(i, checked_rows(i.source, layout, layout.language or i.language, key)) for i in members.inputs]
    _name_conditions(read, members.labels, layout)
    for name in {item.name for item in members.inputs}:
        separate_runs([(item.source, rows) for item, rows in read if item.name == name], layout.seeds)
    rows = [row for _, own in read for row in own]
    if layout.samples:
        number_samples(rows)
    refuse_duplicates(rows, layout)
    warn_of_pooling([(item.source, own) for item, own in read], layout)
    warn_of_other_questions(rows)
    fill_questions(rows)
    find_open_reasoning(rows, layout)
    if corpus := next(filter(None, map(layout.questions.get, [*members.labels.values(), ""])), None):
        add_questions(rows, corpus, layout)
    if layout.pair_by == "order":
        check_order(_frame(rows, layout.task), layout.task)
    fill_clusters(rows)
    if layout.pair_by != "id" and not any(item.source.study for item in members.inputs):
        pair_translations(rows, layout.words)
        merge_repeats(rows)
    responses = _frame(rows, layout.task)
    if not layout.clustered:
        responses = responses.drop("cluster", strict=False)
    if "seed" in responses.columns:
        refuse_mixed_golds(responses, within=["condition"])
    return responses


def named_path(argument: str) -> tuple[str | None, Path]:
    """The two parts of `NAME=PATH`. A plain path has no name."""
    name, equals, path = argument.partition("=")
    if equals and name and path and not Path(argument).exists():
        return name, Path(path).expanduser()
    return None, Path(argument)


def _name_conditions(read: list[_Read], labels: Mapping[str, str], layout: Layout) -> None:
    """A row's condition is the name that the user gave, its own column's, or else its file's."""

    def one_language(item: Input, rows: list[Checked]) -> str | None:
        """A table that the user names singly, and that records its language, keeps its own name."""
        codes = {row["language"] for row in rows}
        is_part = item.in_folder or item.language or item.source.partial
        return codes.pop() if is_part and len(codes) == 1 else None

    unnamed = [(item, rows) for item, rows in read if not item.name]
    origins = [origin(item.source, labels.values()) for item, _ in unnamed]
    names = condition_names(origins, [one_language(*each) for each in unnamed], layout.words, bool(labels))
    for (_, rows), name in zip(unnamed, names, strict=True):
        for row in rows:
            row["condition"] = row["condition"] or name
    for given in {item.name for item, _ in read if item.name}:
        named = [(item, rows) for item, rows in read if item.name == given]
        # Files named singly, each with one condition, are parts of the condition that the user names.
        in_folders = [row for item, rows in named if item.in_folder for row in rows]
        for rows in (in_folders, *(rows for item, rows in named if not item.in_folder)):
            several = len({row["condition"] for row in rows} - {None}) > 1
            for row in rows:
                row["condition"] = f"{given}/{row['condition']}" if several and row["condition"] else given


def _frame(rows: list[Checked], task: str) -> pl.DataFrame:
    schema: dict[str, Any] = (
        dict.fromkeys((*_ALWAYS, *_TEXTS, *_LABELS), pl.String)
        | dict(score_schema(task))
        | dict.fromkeys(("truncated", "reasoning_open", "log_correct"), pl.Boolean)
        | {"gold": TASKS[task].gold_type}
    )
    present = set(_ALWAYS).union(*rows)
    columns = (pl.Series(k, [row.get(k) for row in rows], kind) for k, kind in schema.items() if k in present)
    frame = pl.DataFrame([c for c in columns if c.name in _ALWAYS or c.null_count() < len(rows)])
    if "seed" in frame.columns and frame["seed"].str.contains(r"^(0|-?[1-9][0-9]{0,17})$").all():
        frame = frame.cast({"seed": pl.Int64})
    return frame.with_columns(pl.col("reasoning_open").fill_null(False), task=pl.lit(task))
