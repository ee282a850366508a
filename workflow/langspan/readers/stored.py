"""Files that langspan wrote: scores, which hold no text to score again, and the files of a study."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from langspan.corpora import clusters
from langspan.data.gold import read_gold
from langspan.data.tables.columns import Row, folded
from langspan.errors import InputError, log
from langspan.readers import cells
from langspan.readers.source import Source
from langspan.scoring import RULES
from langspan.scoring.grades import GRADE
from langspan.scoring.notes import RANKED
from langspan.scoring.tasks import TASKS
from langspan.storage import read_rows, read_stamp
from langspan.storage.output_records import read_record

_GUARD = re.compile(r"^'(?=\s*[=+\-@＝＋－＠]|[\t\r\n])")  # what keeps a CSV's text from running as a formula
_CORPUS = Path("corpora", "eval.parquet")


@cache
def _kinds(task: str, is_grade: bool) -> Mapping[str, type]:
    grades = ("correct", "joint") if is_grade else ()
    return TASKS[task].score_schema.to_python() | dict.fromkeys(grades, float)


def stored_row(row: Row) -> Row:
    """A row of scores as it was before it was written as CSV."""

    def plain(values: Mapping[str, Any]) -> dict[str, Any]:
        return {folded(k): _GUARD.sub("", v) if type(v) is str and "'" in v else v for k, v in values.items()}

    return Row(row.where, plain(row.fields), plain(row.record))


def stored_scores(source: Source, row: Row, task: str, known: Mapping[str, Any]) -> dict[str, Any]:
    """A row's score with what is `known` besides, and its `rule` if recorded. What the file lacks is None."""
    kinds = _kinds(task, row.record.get("found_by") == GRADE)
    scores = {name: _value(row.record.get(name), name, kind) for name, kind in kinds.items()} | dict(known)
    has_verdict = TASKS[task].needs_gold and scores["found_by"] != GRADE
    for name, is_needed in {"faithful": scores["cause"] != RANKED, "correct": has_verdict}.items():
        if is_needed and scores[name] is None and not scores["missing"]:
            raise InputError(f"a table without responses must hold scores, but `{name}` is missing")
    rule = row.record.get("rule", source.name[-1] if source.study else None)
    return scores | {"rule": rule if rule in RULES else None}


def _value(value: Any, name: str, kind: type) -> Any:
    if value is None or value == "":
        return None
    if kind in (bool, str):
        return cells.flag(value, name) if kind is bool else cells.shown(value)
    for read in (float, read_gold):  # a spreadsheet may have saved the file again, with its own commas
        with suppress(ValueError, TypeError):
            return None if cells.is_blank(value) else kind(read(value))
    raise InputError(f"`{name}` must be a number, not {value!r:.40}; give --task if the task is another")


def responses_folder(folder: Path) -> Path:
    """The folder of responses that a study's results folder stands for, if it has only one."""
    if not (folder / _CORPUS).is_file():
        return folder
    families = sorted({file.parent for file in folder.glob("responses/*/[!.]*.parquet")})
    if len(families) != 1:
        choice = f"Give one of {', '.join(map(str, families))}." if families else "It has no responses yet."
        raise InputError(f"{folder} holds a whole study. {choice}")
    return families[0]


def _outdated(file: Path) -> bool:
    path = file.resolve()  # a study's is <results>/responses/<family>/<name>
    return bool(read_record(path.parent.parent.parent, path).get("outdated"))


def current(files: list[Path]) -> list[Path]:
    """A folder's files, but for a study's responses that its last run found outdated."""
    if old := list(filter(_outdated, files)):
        advice = "`langspan clean` removes them" if len(old) < len(files) else "Run the study, or name a file"
        message = f"These are not of the study's last config: {', '.join(map(str, old))}. {advice}."
        if len(old) == len(files):
            raise InputError(message)
        log.warning("Skipping some files. %s", message)
    return [file for file in files if file not in old]


def with_study(source: Source) -> Source:
    """The source as it is, unless a study wrote it. A file of a later format is refused.

    A study's file names its model. While it lies in the results folder, the corpus there gives its
    questions and clusters, today's golds, its task and its benchmark.
    """
    path = source.path
    if path.suffix != ".parquet" or "langspan" not in pl.read_parquet_metadata(path):
        return source
    models = list(read_stamp(path)["made_by"].get("models") or ())
    results = next((folder for folder in path.resolve().parents[:3] if (folder / _CORPUS).is_file()), None)
    labels = {"study": results.name} if results else {}
    labels |= {"model": models[0]} if len(models) == 1 else {}
    source = replace(source, study=True, labels=labels)
    if results is None:
        return source
    settings = read_stamp(results / _CORPUS)["made_by"].get("settings", {}).get("corpus", {})
    labels |= {"benchmark": Path(settings["source"]).stem} if "source" in settings else {}
    return replace(source, rows=_with_corpus(source, results), labels=labels, task=settings.get("task"))


def _with_corpus(source: Source, results: Path) -> list[Row]:
    """Outdated responses keep their golds, since their ids may stand for other problems now."""
    corpus = read_rows(results / _CORPUS)
    corpus = corpus.select("id", "language", "question", "answer").join(clusters(corpus), on="id")
    problems = {(identifier, language): rest for identifier, language, *rest in corpus.iter_rows()}
    is_current = source.kind == "scores" or not _outdated(source.path)
    rows, corrected = [], set()
    for where, fields, record in source.rows:
        question, gold, cluster = problems.get((record.get("id"), record.get("language")), (None,) * 3)
        own = {"question": question, "cluster": cluster} | fields
        is_stored_gold = "gold" in record and fields.get("gold") == record["gold"]  # and no --gold-column
        if is_current and is_stored_gold and gold not in (None, record["gold"]):
            own["gold"] = gold
            corrected.add(record["id"])
        rows.append(Row(where, own, record))
    if corrected and source.kind == "scores":
        raise InputError(
            f"{source.path}: the golds of {len(corrected):,} problems were corrected after it was scored. "
            f"Run the study again, or give a folder in {results / 'responses'}."
        )
    if corrected:
        log.warning("Some golds have been corrected since: those of %s are used.", results / _CORPUS)
    return rows
