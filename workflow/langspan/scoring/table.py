"""Scoring a table of responses on every core."""

from collections.abc import Mapping, Sequence
from functools import cache, partial

import polars as pl
from joblib import Parallel, cpu_count, delayed

from langspan.data.languages import Language, language_code
from langspan.errors import InputError
from langspan.scoring.forced import FORCED, score_forced
from langspan.scoring.reasoning import Marks, checked_marks
from langspan.scoring.records import MISSING, NO_LANGUAGE, SCORE_TYPES, Case
from langspan.scoring.rules import LanguageRows, checked_text, language_rows, scorer_for
from langspan.scoring.scorer import Scorer
from langspan.scoring.tasks import task_gold
from langspan.terminal import progress_bar

SCORE_COLUMNS = tuple(SCORE_TYPES)
_OPTIONAL = ("gold", "reasoning_open", "reasoning", "truncated", "response_language", "correct", MISSING)
_ASKED = ("question", "prompt")
_UNIDENTIFIED = ("und", "un", "unk", "unknown", "unidentified", "none", "zxx")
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
    A row whose `missing` says why it has no response is neither right nor wrong: its measures are null.
    """
    marks = checked_marks(reasoning_marks)
    score = partial(_scored, settings=(rule, task, language_rows(languages), marks), workers=workers)
    scores = score_forced(responses, score, marks) if FORCED in responses.columns else score(responses)
    if "task" not in scores.columns:
        scores = scores.with_columns(task=pl.lit(task))
    if MISSING not in responses.columns:
        return scores
    present = pl.col(MISSING).is_null()
    return scores.with_columns(
        pl.when(present).then(pl.col(name for name in SCORE_TYPES if name not in ("cause", "read_by"))),
        cause=pl.when(present).then("cause").otherwise(pl.lit(MISSING)),
    )


def _scored(
    responses: pl.DataFrame, settings: tuple[str, str, LanguageRows, Marks | None], workers: int | None
) -> pl.DataFrame:
    scorer, task = scorer_for(*settings), settings[1]
    cases = _cases(responses, scorer, task)
    distinct = list(dict.fromkeys(cases))  # weak edits repeat many of the baseline's responses
    chunks = [distinct[start : start + _CHUNK] for start in range(0, len(distinct), _CHUNK)]
    processes = max(1, min(workers or cpu_count(), len(distinct) // _PER_WORKER))
    results = Parallel(processes, return_as="generator")(delayed(_score)(c, *settings) for c in chunks)
    scored: dict[Case, tuple[object, ...]] = {}
    with progress_bar(total=len(distinct), desc="Scoring", unit=" responses") as progress:
        for chunk, rows in zip(chunks, results, strict=True):
            scored.update(zip(chunk, rows, strict=True))
            progress.update(len(chunk))
    schema = dict(SCORE_TYPES) | {"answer": scorer.task.answer_type}
    scores = pl.DataFrame([scored[case] for case in cases], schema=schema, orient="row")
    codes = pl.Series("language", [case.language for case in cases], pl.String)
    return responses.drop("response", *SCORE_TYPES, strict=False).with_columns(codes, *scores)


def _cases(responses: pl.DataFrame, scorer: Scorer, task: str) -> list[Case]:
    """The rows as a scorer takes them. The first that it could not take is refused."""
    judged = "correct" in responses.columns
    for name in ("language", "response", *(["gold"] if scorer.task.needs_gold and not judged else [])):
        if name not in responses.columns:
            hint = " Responses to open prompts are scored with the task `none`." if name == "gold" else ""
            raise InputError(f"The responses have no column `{name}`.{hint}")
    absent = [pl.lit(None).alias(name) for name in (*_OPTIONAL, *_ASKED) if name not in responses.columns]
    rows = responses.with_columns(absent).select("response", "language", *_OPTIONAL, *_ASKED).iter_rows()
    code_of = cache(partial(language_code, languages=scorer.languages))
    cases = []
    for number, row in enumerate(rows, 1):
        text, language, gold, opened, reasoning, truncated, written, verdict, missing, *asked = row
        try:
            code, written = code_of(str(language)), str(written or "").strip()
            given = NO_LANGUAGE if written.lower() in _UNIDENTIFIED else code_of(written) if written else None
            cases.append(
                Case(
                    checked_text(text),
                    scorer.identifiable(code) if given is None else code,
                    None if judged else task_gold(gold, task),
                    bool(opened),
                    checked_text(reasoning, "reasoning"),
                    None if truncated is None else bool(truncated),
                    given,
                    _verdict(verdict) if judged and scorer.task.needs_gold and missing is None else None,
                    *(text if isinstance(text, str) else "" for text in asked),
                )
            )
        except InputError as error:
            raise InputError(f"Row {number} of the responses: {error}.") from None
    return cases


def _verdict(value: object) -> bool:
    if value not in (0, 1):
        raise InputError(f"`correct` must be true or false, or 1 or 0, not {value!r:.40}")
    return bool(value)


def _score(
    chunk: list[Case], rule: str, task: str, languages: LanguageRows, marks: Marks | None
) -> list[tuple[object, ...]]:
    scorer = scorer_for(rule, task, languages, marks)
    return [tuple(vars(scorer(case)).values()) for case in chunk]
