"""Scoring a table of responses on every core."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import polars as pl

from langspan.data.languages import Language, language_code
from langspan.errors import InputError, located
from langspan.scoring.forced import FORCED
from langspan.scoring.grades import is_graded, with_grades
from langspan.scoring.reasoning import checked_marks
from langspan.scoring.records import MISSING, NO_LANGUAGE, SCORE_TYPES, Case
from langspan.scoring.rules import checked_text, language_rows, scorer_for
from langspan.scoring.scorer import Scorer
from langspan.scoring.tasks import task_gold
from langspan.terminal import progress_bar

SCORE_COLUMNS = tuple(SCORE_TYPES)
_UNIDENTIFIED = ("und", "un", "unk", "unknown", "unidentified", "none", "zxx")
Fields = tuple[object, ...]  # of a `Score`
_CHUNK = 250
_PER_WORKER = 2000  # responses that repay starting a process


def score_table(
    responses: pl.DataFrame,
    rule: str,
    *,
    task: str = "number",
    languages: Mapping[str, Language] | None = None,
    workers: int | None = None,
    reasoning_marks: Sequence[str] | None = None,
) -> pl.DataFrame:
    """The rows in order, with a `Score`'s columns in place of `response`, and a `task` if they lack one.

    Needs `language`, `response` and, unless the task is `none` or `correct` holds the user's own verdicts,
    `gold`. Reads `reasoning_open`, `reasoning`, `truncated`, `question`, `prompt` and `response_language`
    (which overrides ours) if they are there. Every row is checked before any is scored. `workers` is at most
    how many processes to use; by default, every core. A response's `forced_prefix` earns it no fidelity.
    `correct` may hold grades from 0 to 1, and then nulls where none was given.
    A row whose `missing` says why it has no response is neither right nor wrong: its measures are null.
    """
    marks = checked_marks(reasoning_marks)
    get_scorer = partial(
        scorer_for, rule, task, language_rows(languages), marks
    )  # each process makes its own
    graded = is_graded(responses)
    cases = _cases(responses.with_columns(correct=False) if graded else responses, get_scorer())
    schema = dict(SCORE_TYPES) | {"answer": get_scorer().task.answer_type}
    measures = pl.DataFrame(_scored(cases, get_scorer, workers), schema=schema, orient="row")
    codes = pl.Series("language", [case.language for case in cases], pl.String)
    scores = responses.drop("response", FORCED, *SCORE_TYPES, strict=False).with_columns(codes, *measures)
    if graded:
        scores = with_grades(scores, responses.get_column("correct", default=pl.Series([None] * len(cases))))
    if "task" not in scores.columns:
        scores = scores.with_columns(task=pl.lit(task))
    if MISSING not in responses.columns:
        return scores
    present = pl.col(MISSING).is_null()
    return scores.with_columns(
        pl.when(present).then(pl.col(name for name in SCORE_TYPES if name not in ("cause", "read_by"))),
        cause=pl.when(present).then("cause").otherwise(pl.lit(MISSING)),
    )


def _scored(cases: list[Case], get_scorer: Callable[[], Scorer], workers: int | None) -> list[Fields]:
    distinct = list(dict.fromkeys(cases))  # weak edits repeat many of the baseline's responses
    chunks = [distinct[start : start + _CHUNK] for start in range(0, len(distinct), _CHUNK)]
    results = (_score(chunk, get_scorer) for chunk in chunks)
    if (most := len(distinct) // _PER_WORKER) > 1:
        from joblib import Parallel, cpu_count, delayed  # slow to import

        parallel = Parallel(min(workers or cpu_count(), most), return_as="generator")
        results = parallel(delayed(_score)(chunk, get_scorer) for chunk in chunks)
    scored: dict[Case, Fields] = {}
    with progress_bar(total=len(distinct), desc="Scoring", unit=" responses") as progress:
        for chunk, rows in zip(chunks, results, strict=True):
            scored.update(zip(chunk, rows, strict=True))
            progress.update(len(chunk))
    return [scored[case] for case in cases]


def _cases(responses: pl.DataFrame, scorer: Scorer) -> list[Case]:
    """The rows as a scorer takes them. The first that it could not take is refused."""
    reads_gold = scorer.task.needs_gold and "correct" not in responses.columns
    for name in ("language", "response", *(["gold"] if reads_gold else [])):
        if name not in responses.columns:
            hint = " Responses to open prompts are scored with the task `none`." if name == "gold" else ""
            raise InputError(f"The responses have no column `{name}`.{hint}")
    cases, code_of = [], cache(partial(language_code, languages=scorer.languages))
    for number, row in enumerate(responses.iter_rows(named=True), 1):
        with located(f"Row {number} of the responses"):
            cases.append(_case(row, scorer, code_of))
    return cases


def _case(row: Mapping[str, Any], scorer: Scorer, code_of: Callable[[str], str]) -> Case:
    """The user's own verdict stands in for the gold answer, and their label for our identifier."""
    given = str(row.get("response_language") or "").strip() or None
    if given:
        given = NO_LANGUAGE if given.lower() in _UNIDENTIFIED else code_of(given)
    is_judged = "correct" in row and scorer.task.needs_gold and row.get(MISSING) is None
    if is_judged and row["correct"] not in (0, 1):
        raise InputError(f"`correct` must be true or false, or 1 or 0, not {row['correct']!r:.40}")
    text, forced = checked_text(row["response"]), str(row.get(FORCED) or "").strip()
    if forced not in text and row["response"] != "":
        raise InputError(f"it does not hold its `{FORCED}`, {forced!r:.60}")
    return Case(
        text=text,
        forced=forced,
        language=code_of(str(row["language"])),
        gold=None if "correct" in row else task_gold(row.get("gold"), scorer.task),
        reasoning_open=bool(row.get("reasoning_open")),
        reasoning=checked_text(row.get("reasoning"), "reasoning"),
        truncated=None if row.get("truncated") is None else bool(row["truncated"]),
        response_language=given,
        correct=bool(row["correct"]) if is_judged else None,
        **{name: row[name] for name in ("question", "prompt") if isinstance(row.get(name), str)},
    )


def _score(chunk: list[Case], get_scorer: Callable[[], Scorer]) -> list[Fields]:
    return [tuple(vars(score).values()) for score in map(get_scorer(), chunk)]
