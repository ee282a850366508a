"""From the sources' rows to a checked table of responses for each group."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from langspan.errors import log
from langspan.readers.groups import grouped, naming_group, task_of, warn_of_pooling
from langspan.readers.names import with_conditions, with_languages, with_runs
from langspan.readers.options import Options
from langspan.readers.pairing import check_order, check_questions, refuse_duplicates, refuse_mixed_golds
from langspan.readers.questions import with_questions
from langspan.readers.rows import checked_rows, finished, with_open_reasoning
from langspan.readers.side_tables import answer_key, with_corpus
from langspan.readers.source import Source
from langspan.readers.units import merge_repeats, number_samples, pair_translations, with_clusters
from langspan.scoring.notes import RANKED
from langspan.statistics.groups import Group
from langspan.storage.engines import engine_notes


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
            groups.append(Group(labels, _rows(own, labels, replace(options, task=task)), task=task))
    scores = (row for source in sources if source.kind == "scores" for row in source.rows)
    if stored := sum(row.record.get("cause") != RANKED for row in scores):
        log.warning("%d rows hold scores and no response; their scores are taken as they are.", stored)
    return groups


def _rows(sources: list[Source], labels: Mapping[str, str], options: Options) -> pl.DataFrame:
    rows = checked_rows(sources, options, answer_key(options.golds, options, labels) if options.golds else {})
    rows = with_runs(with_conditions(rows, sources, labels, options.words), options)
    if options.samples:
        rows = number_samples(rows)
    refuse_duplicates(rows, sources, options)
    warn_of_pooling(rows, options)
    check_questions(rows)
    rows = with_open_reasoning(with_questions(rows), options.reasoning_marks)
    if corpus := next(filter(None, map(options.corpora.get, [*labels.values(), ""])), None):
        rows = with_corpus(rows, corpus, options)
    if options.pair_by == "order":
        check_order(rows)
    rows = with_clusters(rows)
    if options.pair_by != "id" and not any(source.study for source in sources):
        rows = merge_repeats(pair_translations(rows, options.words))
    if rows["seed"].count():
        refuse_mixed_golds(rows, within=["condition"])
    return finished(rows.drop("cluster") if options.cluster_column == "none" else rows)
