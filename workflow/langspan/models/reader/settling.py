"""A second reading: a reader's labels replace those of our readings that are in doubt, and no others."""

from collections.abc import Mapping
from contextlib import suppress

import polars as pl

from langspan.data.languages import Language
from langspan.errors import InputError
from langspan.models.reader.grading import graded
from langspan.models.reader.labels import ANSWER, CORRECT, UNSURE, Labels, Row, labels, reply_of
from langspan.models.reader.stored import Reader
from langspan.readers.audit_sheet import NO_LANGUAGE
from langspan.scoring import SCORE_COLUMNS
from langspan.scoring.doubt import DOUBTS, SEPARATOR, bears_on, joined
from langspan.scoring.grades import GRADE, with_joint
from langspan.scoring.tasks import task_named
from langspan.scoring.tasks.interface import Reply, Task, shipped_phrases
from langspan.statistics.audit.labels import is_faithful
from langspan.statistics.audit.sample import as_shown


def settled(
    scores: pl.DataFrame, reader: Reader, task: str, languages: Mapping[str, Language] | None = None
) -> pl.DataFrame:
    """One task's scores, which have their `response`, after the reader has read the doubtful ones.

    A row of which it settles a reading has its name as `read_by`, and keeps only the doubts that it leaves.
    A user's own verdicts and language labels stay. In the task `judged`, it first grades every reply.
    """
    kind = task_named(task)
    scores = graded(scores, reader) if kind.judged else scores
    answer = bears_on("answer") & pl.col("found_by").ne_missing("given") & kind.needs_gold
    language = bears_on("language") & pl.col("identified_by").ne_missing("given")
    doubted = pl.struct(answer=answer, language=language)
    shown = as_shown(scores).with_row_index("_place").with_columns(_doubted=doubted)
    shown = shown.filter(answer | language, pl.col("response").is_not_null())
    rows = [row for row in shown.to_dicts() if reply_of(row)]
    if not rows:
        return scores
    name, found = labels(reader, rows, [_asked(row, kind) for row in rows], languages)
    read = [_read(row, own, kind, name) for row, own in zip(rows, found, strict=True)]
    new, places = pl.DataFrame(read, scores.select(SCORE_COLUMNS).schema), [row["_place"] for row in rows]
    return with_joint(scores.with_columns(scores[own.name].clone().scatter(places, own) for own in new))


def settled_note(before: pl.DataFrame, after: pl.DataFrame) -> str:
    """What a second reading did to the scores."""
    changed = {name: after[name].ne_missing(before[name]) for name in ("read_by", "found_by")}
    judged = changed["found_by"] & after["found_by"].eq_missing(GRADE)
    read = changed["read_by"] & (~judged | after["identified_by"].eq_missing("reader"))
    turned = {name: (after[name] != before[name]).sum() for name in ("correct", "faithful")}
    note = f"The reader settled {read.sum():,} of {before['doubt'].count():,} doubtful responses"
    if judged.any():
        grades = after["correct"].filter(judged).count()
        note = f"The judge graded {grades:,} of {judged.sum():,} replies. {note}"
    if read.any():
        note += (
            f": {after['read_by'].filter(read)[0]} changed {turned['correct']:,} verdicts on the answer and "
            f"{turned['faithful']:,} on the language"
        )
    if stored := (before["response"].is_null() & before["doubt"].is_not_null()).sum():
        note += f". Of the rest, {stored:,} are stored scores, which have no text to read"
    return note + "."


def _asked(row: Row, task: Task) -> str:
    """The answer, blind to the gold, wherever the rules can compare the two. Wordings they cannot."""
    if not row["_doubted"]["answer"]:
        return ""
    if isinstance(task.gold_type, pl.List) or "not_compared" in row["doubt"]:
        return CORRECT
    return ANSWER.format(form=task.gold_is)


def _read(row: Row, found: Labels, task: Task, name: str) -> Row:
    """The row with the reader's labels put in."""
    changes = {"answer": _answer(row, found, task), "language": _language(row, found, task)}
    left = {reading for reading, doubted in row["_doubted"].items() if doubted and not changes[reading]}
    if not any(changes.values()):
        return row
    reasons = (reason for reason in row["doubt"].split(SEPARATOR) if left & set(DOUBTS[reason].bears_on))
    row = row | changes["answer"] | changes["language"] | {"read_by": name, "doubt": joined(reasons)}
    mended = {"no_answer": row["answer"] is not None or row["correct"], "no_prose": row["response_language"]}
    return row | {"cause": None if mended.get(row["cause"]) else row["cause"]}


def _answer(row: Row, found: Labels, task: Task) -> Row:
    """The columns that the reader's answer or verdict changes. None, if it gave nothing to judge."""
    asked = _asked(row, task)
    if asked == CORRECT and found.correct is not None:
        exact = row["exact_match"] and found.correct
        return {"correct": found.correct, "exact_match": exact, "found_by": "reader"}
    if asked in ("", CORRECT) or found.answer == UNSURE:
        return {}
    if found.answer is None:
        return {"answer": None, "correct": False, "found_by": "reader"}
    with suppress(InputError):
        if (answer := task.read_gold(found.answer)) is not None:
            reply = Reply(reply_of(row), row["language"], row["language"], shipped_phrases())
            verdict = task.judge(answer, task.read_gold(row["gold"]), reply)
            if not verdict.doubt:
                return {"answer": answer, "correct": verdict.right, "found_by": "reader"}
    return {}


def _language(row: Row, found: Labels, task: Task) -> Row:
    if not row["_doubted"]["language"] or found.language is None:
        return {}
    faithful = is_faithful(found.language, row, task.short_answers)
    written = None if found.language in NO_LANGUAGE else found.language
    return {
        "response_language": row["language"] if faithful and written else written,
        "faithful": faithful,
        "bare": faithful and not written,
        "identified_by": "reader",
    }
