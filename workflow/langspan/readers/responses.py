"""From the sources' rows to a checked table of responses for each group."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from langspan.readers.groups import Group, grouped, naming_group, task_of, warn_of_pooling
from langspan.readers.names import condition_names, origin, with_languages
from langspan.readers.options import Options
from langspan.readers.pairing import check_order, refuse_mixed_golds
from langspan.readers.questions import fill_questions, warn_of_other_questions
from langspan.readers.rows import checked_rows, find_open_reasoning
from langspan.readers.samples import number_samples, refuse_duplicates, separate_runs
from langspan.readers.side_tables import add_questions, answer_key
from langspan.readers.source import Checked, Source
from langspan.readers.stored import score_schema
from langspan.readers.units import fill_clusters, merge_repeats, pair_translations
from langspan.scoring.grades import GRADE, with_joint
from langspan.scoring.notes import RANKED
from langspan.scoring.tasks import TASKS
from langspan.storage.engines import engine_notes

log = logging.getLogger(__name__)

_ALWAYS = ("id", "language", "condition", "gold", "response", "truncated", "reasoning_open", "source")
_TEXTS = ("seed", "prompt", "question", "reasoning", "stop_strings", "rule", "check", "forced_prefix")
_LABELS = ("cluster", "missing")
_Read = list[tuple[Source, list[Checked]]]


def read_groups(sources: Sequence[Source], options: Options) -> list[Group]:
    """The responses by group. Each has its own task, conditions and problems.

    The columns are id, language, condition, gold, response, truncated, reasoning_open, source (the row's
    file and place) and task, and any of the optional ones that a file fills. Rows of stored scores have
    their scores and no response. No row is dropped, and none may appear twice.
    """
    members = grouped(sources if options.language else with_languages(sources, options.words), options)
    tasks = [task_of(labels, own, options) for labels, own in members]
    groups = []
    for (labels, own), task in zip(members, tasks, strict=True):
        for note in engine_notes(dict.fromkeys(source.path for source in own if source.study)):
            log.warning("%s", note)
        with naming_group(labels):
            groups.append(Group(labels, task, _rows(own, labels, replace(options, task=task))))
    scores = (row for source in sources if source.kind == "scores" for row in source.rows)
    if stored := sum(row.record.get("cause") != RANKED for row in scores):
        log.warning("%d rows hold scores and no response; their scores are taken as they are.", stored)
    return groups


def _rows(sources: list[Source], labels: Mapping[str, str], options: Options) -> pl.DataFrame:
    key = answer_key(options.golds, options, labels) if options.golds else None
    read = [(source, checked_rows(source, options, key)) for source in sources]
    _name_conditions(read, labels, options)
    for given in {source.given for source in sources}:
        separate_runs([(source, rows) for source, rows in read if source.given == given], options)
    rows = [row for _, own in read for row in own]
    if options.samples:
        number_samples(rows)
    refuse_duplicates(rows, options)
    warn_of_pooling(read, options)
    warn_of_other_questions(rows)
    fill_questions(rows)
    find_open_reasoning(rows, options)
    if corpus := next(filter(None, map(options.corpora.get, [*labels.values(), ""])), None):
        add_questions(rows, corpus, options)
    if options.pair_by == "order":
        check_order(_frame(rows, options.default_task))
    fill_clusters(rows)
    if options.pair_by != "id" and not any(source.study for source in sources):
        pair_translations(rows, options.words)
        merge_repeats(rows)
    responses = _frame(rows, options.default_task)
    if "seed" in responses.columns:
        refuse_mixed_golds(responses, within=["condition"])
    return responses.drop("cluster", strict=False) if options.cluster_column == "none" else responses


def _name_conditions(read: _Read, labels: Mapping[str, str], options: Options) -> None:
    """A row's condition is the name that the user gave, its own column's, or else its file's."""

    def one_language(source: Source, rows: list[Checked]) -> str | None:
        """A table that the user names singly, and that records its language, keeps its own name."""
        codes = {row["language"] for row in rows}
        is_part = source.in_folder or source.language or source.partial
        return codes.pop() if is_part and len(codes) == 1 else None

    unnamed = [(source, rows) for source, rows in read if not source.given]
    origins = [origin(source, labels.values()) for source, _ in unnamed]
    names = condition_names(origins, [one_language(*each) for each in unnamed], options.words, bool(labels))
    for (_, rows), name in zip(unnamed, names, strict=True):
        for row in rows:
            row["condition"] = row["condition"] or name
    for given in {source.given for source, _ in read if source.given}:
        named = [(source, rows) for source, rows in read if source.given == given]
        # Files named singly, each with one condition, are parts of the condition that the user names.
        in_folders = [row for source, rows in named if source.in_folder for row in rows]
        for rows in (in_folders, *(rows for source, rows in named if not source.in_folder)):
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
    if any(row.get("found_by") == GRADE for row in rows):
        schema["correct"] = pl.Float64
    present = set(_ALWAYS).union(*rows) - {"joint"}
    columns = (pl.Series(k, [row.get(k) for row in rows], kind) for k, kind in schema.items() if k in present)
    frame = pl.DataFrame([c for c in columns if c.name in _ALWAYS or c.null_count() < len(rows)])
    if {"correct", "faithful"} <= set(frame.columns):
        frame = with_joint(frame)
    if "seed" in frame.columns and frame["seed"].str.contains(r"^(0|-?[1-9][0-9]{0,17})$").all():
        frame = frame.cast({"seed": pl.Int64})
    return frame.with_columns(pl.col("reasoning_open").fill_null(False), task=pl.lit(task))
