"""A filled sheet set beside the responses that it was drawn from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from langspan.data.languages import code_with_script, split_script
from langspan.errors import InputError
from langspan.scoring.tasks import TASKS
from langspan.statistics.audit.sample import ROW, ordered, seed_of
from langspan.statistics.metrics import METRICS, Metric, metrics_in
from langspan.words import listed

_COLUMNS = {"correct": "correct", "faithful": "response_language"}  # ours → the sheet's
# The metrics that follow from the two things that a reader labels.
AUDITED = [metric for metric in METRICS.values() if set(metric.value.meta.root_names()) <= set(_COLUMNS)]


class OtherResponsesError(InputError):
    """A sheet was not drawn from the responses that it is used with."""


@dataclass(frozen=True)
class Audit:
    """A reader's labels. `rows` has the `ROW` columns of the responses that the reader got to.

    It also has each audited metric's value by the reader, null where there is none, and in `<metric>/read`
    whether the response belongs to the random sample. One that does and has no label may have either.
    """

    rows: pl.DataFrame
    metrics: list[Metric]
    notes: list[str]
    model: str | None = None  # that filled the sheet, if no person did


def labelled(scores: pl.DataFrame, sheet: pl.DataFrame) -> Audit:
    """Match a sheet's labels to their responses. `scores` are all that the sheet was drawn from.

    `sheet` is as `readers.audit_sheet.read_sheet` gives it.
    """
    drawn = ordered(scores, seed_of(sheet["row"][0]))
    _refuse_others(drawn, sheet)
    ours = drawn.select(*ROW, "row", pl.col("^(bare|task|response_language)$"))
    theirs = sheet.drop("language").rename({"response_language": "written"})
    labels = ours.join(theirs, on="row", how="left", maintain_order="left")
    faithful = list(map(_faithful, labels.iter_rows(named=True)))
    labels = labels.with_columns(faithful=pl.Series(faithful, dtype=pl.Boolean))
    # A reader's right or wrong cannot correct a grade.
    possible = [metric for metric in metrics_in(scores, [own.name for own in AUDITED]) if metric in AUDITED]
    metrics = [metric for metric in possible if metric.of(labels).is_not_null().any()]
    if not metrics:
        raise InputError("No row of the sheet is labelled yet: fill in `correct` and `response_language`.")
    notes, columns = [_filled(sheet, possible)], []
    for metric in metrics:
        sampled, said = _sample(labels, metric)
        columns += [metric.of(labels), pl.Series(f"{metric.name}/read", sampled)]
        notes += said if len(notes) == 1 else []
    if unaudited := [metric.words for metric in possible if metric not in metrics]:
        notes.append(f"Without labels, {listed(unaudited)} cannot be audited.")
    rows = labels.select(*ROW, *columns).filter(pl.any_horizontal(pl.col("^.*/read$")))
    models = sheet["reader"].drop_nulls().unique(maintain_order=True).to_list()
    return Audit(rows, metrics, [" ".join(notes)], listed(models) if models else None)


def _sample(labels: pl.DataFrame, metric: Metric) -> tuple[np.ndarray, list[str]]:
    """Which responses count as the random sample for a metric, and what to say of those without a label.

    Any run of the draw is a random sample, so blanks before and after the reader's work cost nothing but
    size. A blank within it may have been left for the very reason that the scorer misread it: it was hard,
    or the sheet was sorted by something that goes with misreading. No test of the blanks can rule that out.
    """
    unsure = [pl.col(f"{_COLUMNS[name]}/unsure") for name in metric.value.meta.root_names()]
    known = metric.of(labels).is_not_null().to_numpy()
    seen = known | labels.select(pl.any_horizontal(unsure).fill_null(False)).to_series().to_numpy()
    run = np.maximum.accumulate(seen) & np.maximum.accumulate(seen[::-1])[::-1]
    if not (undecided := (run & ~known).sum()):
        return run, []
    return run, [
        f"In the sheet's own order, {undecided:,} rows among the labelled ones are blank, deleted or "
        "marked ?. They may be the misread ones, so the audited intervals allow for any label on them: "
        "fill them in to narrow those."
    ]


def is_faithful(written: str, score: Mapping[str, Any], short_answers: bool) -> bool:
    """Whether a reader's label of a reply's language is the one that was asked for in the row `score`.

    Where the task has `short_answers`, a bare one, such as a letter, has no language and is no drift.
    A script counts only if one was asked for. Where the label names none, our reading tells it.
    """
    if written == "bare":
        return short_answers
    asked = code_with_script(score["language"]) or score["language"]
    language, script = split_script(asked)
    if written in (asked, score["language"]):
        return True
    if script is None:
        return split_script(written)[0] == language
    return written == language and score.get("response_language") != language


def _faithful(row: dict[str, Any]) -> bool | None:
    written, task = row["written"], TASKS.get(row.get("task", ""))
    if written == "none":  # which readers also write for a bare answer
        return bool(row.get("bare"))
    return written and is_faithful(written, row, task is None or task.short_answers)


def _refuse_others(drawn: pl.DataFrame, sheet: pl.DataFrame) -> None:
    ours, theirs = drawn["row"][0].split("-"), [key.split("-") for key in sheet["row"]]
    if not any(key[0] == ours[0] for key in theirs):
        raise OtherResponsesError(
            "The sheet was drawn from other responses. Give `compare` all the files that `langspan audit` "
            "had, unchanged and with the same options, or draw a new sheet."
        )
    if not any(key[:2] == ours[:2] for key in theirs):
        raise InputError(
            "The sheet was drawn from these responses, but with other gold answers or doubts. Compare with "
            "the options (--task, --rule and the like) and the release of langspan that `langspan audit` had."
        )
    rows = sheet.join(drawn.select("row", asked="language"), on="row", how="left", maintain_order="left")
    faults = {
        "is not of this draw: it was changed, or comes from another sheet": pl.col("asked").is_null(),
        "occurs twice": ~pl.col("row").is_first_distinct(),
        "belongs to a problem in another language: was one column sorted without the others?": (
            pl.col("language").str.to_lowercase() != pl.col("asked").str.to_lowercase()
        ),
    }
    for fault, holds in faults.items():
        if (faulty := rows.filter(holds)).height:
            raise InputError(f"{faulty['place'][0]}: the key {faulty['row'][0]!r:.40} {fault}")


def _filled(sheet: pl.DataFrame, metrics: list[Metric]) -> str:
    """How much of the sheet was labelled."""
    needed = {name for metric in metrics for name in metric.value.meta.root_names()}
    counts = {column: sheet[column].count() for name, column in _COLUMNS.items() if name in needed}
    if len(set(counts.values())) > 1:
        filled = listed(f"{count:,} for `{column}`" for column, count in counts.items())
        return f"Audit: of the sheet's {sheet.height:,} rows, {filled} are labelled."
    count = max(counts.values())
    rest = " The rest are unlabelled, which widens the audited intervals." if count < sheet.height else ""
    return f"Audit: {count:,} of the sheet's {sheet.height:,} rows are labelled.{rest}"
