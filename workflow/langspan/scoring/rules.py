"""Scoring one response, or a table of them on every core, by either rule."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from langspan.data.languages import Language, language_code, shipped_languages
from langspan.errors import InputError, located
from langspan.scoring.grades import is_graded, with_grades
from langspan.scoring.reasoning import Marks, checked_marks
from langspan.scoring.records import FORCED, MISSING, NO_LANGUAGE, SCORE_TYPES, Case, Score
from langspan.scoring.tasks import task_gold
from langspan.scoring.tasks.interface import Task
from langspan.terminal import progress_bar

if TYPE_CHECKING:
    from langspan.scoring.scorer import Scorer

RULES = ("robust", "paper")
SCORE_COLUMNS = tuple(SCORE_TYPES)
MAX_CHARACTERS = 2_000_000
_UNIDENTIFIED = ("und", "un", "unk", "unknown", "unidentified", "none", "zxx")
_CHUNK = 250
_PER_WORKER = 2000  # responses that repay starting a process

LanguageRows = tuple[tuple[str, Language], ...]
Item = TypeVar("Item")


def score(
    text: str | None,
    language: str,
    gold: object = None,
    rule: str = "robust",
    *,
    task: str = "number",
    reasoning_open: bool = False,
    reasoning: str | None = None,
    reasoning_marks: Sequence[str] | None = None,
    languages: Mapping[str, Language] | None = None,
    question: str | None = None,
    truncated: bool | None = None,
) -> Score:
    """Score a response to a problem that was asked in `language`.

    `task` is number, choice, text (whose `gold` may be a list), math, or none (which needs no `gold`).
    `reasoning_open`: the prompt left a reasoning block open. `reasoning`: the model's reasoning, if it is
    kept apart from `text`. `reasoning_marks`: the strings that open and close reasoning, if they are no
    known model's. `languages` adds languages, or words for them. `question`: the problem as it was asked,
    which tells an echo and gives the options' texts. `truncated`: whether the token limit ended the response.
    """
    scorer = scorer_for(rule, task, language_rows(languages), checked_marks(reasoning_marks))
    code, answer = language_code(language, scorer.languages), task_gold(gold, scorer.task)
    thought, asked = checked_text(reasoning, "reasoning"), checked_text(question, "question")
    return scorer(Case(checked_text(text), code, answer, reasoning_open, thought, truncated, question=asked))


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
    settings = rule, task, language_rows(languages), checked_marks(reasoning_marks)
    scorer, graded = scorer_for(*settings), is_graded(responses)
    cases = _cases(responses.with_columns(correct=False) if graded else responses, scorer)
    distinct = dict.fromkeys(cases)  # weak edits repeat many of the baseline's responses
    work, most = partial(_score, settings), len(distinct) // _PER_WORKER
    scored = mapped(work, distinct, most, workers, desc="Scoring", unit=" responses")
    measures = pl.DataFrame([scored[case] for case in cases], scorer.task.score_schema, orient="row")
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


def mapped(
    work: Callable[[list[Item]], list[Any]], items: Iterable[Item], most: int, workers: int | None, **bar: str
) -> dict[Item, Any]:
    """What `work` makes of each item, a chunk at a time. `most` processes would repay their start."""
    listed = list(items)
    chunks = [listed[start : start + _CHUNK] for start in range(0, len(listed), _CHUNK)]
    results = map(work, chunks)
    if most > 1:
        from joblib import Parallel, cpu_count, delayed  # slow to import

        parallel = Parallel(min(workers or cpu_count(), most), return_as="generator")
        results = parallel(map(delayed(work), chunks))
    found = progress_bar(chain.from_iterable(results), total=len(listed), **bar)
    return dict(zip(listed, found, strict=True))


def language_rows(languages: Mapping[str, Language] | None) -> LanguageRows:
    """The paper's languages and a user's, in a form that can be a cache's key."""
    return tuple({**shipped_languages(), **(languages or {})}.items())


@lru_cache(maxsize=16)
def scorer_for(rule: str, task: str, languages: LanguageRows, marks: Marks | None) -> "Scorer":
    from langspan.scoring.paper import PaperScorer  # slow to import, and most of a study's jobs score nothing
    from langspan.scoring.scorer import Scorer

    if rule not in RULES:
        raise InputError(f"unknown scoring rule {rule!r}; the rules are {' and '.join(RULES)}")
    return (PaperScorer if rule == "paper" else Scorer)(task, dict(languages), marks)


def checked_text(text: object, name: str = "response") -> str:
    """Text within the length limit. A missing response is an empty one, which fails."""
    if text is None:
        return ""
    if not isinstance(text, str):
        raise InputError(f"the {name} must be text, not {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the {name} has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}")
    return text


def _cases(responses: pl.DataFrame, scorer: "Scorer") -> list[Case]:
    """The rows as a scorer takes them. The first that it could not take is refused."""
    reads_gold = scorer.task.needs_gold and "correct" not in responses.columns
    for name in ("language", "response", *(["gold"] if reads_gold else [])):
        if name not in responses.columns:
            hint = " Responses to open prompts are scored with the task `none`." if name == "gold" else ""
            raise InputError(f"The responses have no column `{name}`.{hint}")
    cases, code_of = [], cache(partial(language_code, languages=scorer.languages))
    for number, row in enumerate(responses.iter_rows(named=True), 1):
        with located(f"Row {number} of the responses"):
            cases.append(_case(row, scorer.task, code_of))
    return cases


def _case(row: Mapping[str, Any], task: Task, code_of: Callable[[str], str]) -> Case:
    """The user's own verdict stands in for the gold answer, and their label for our identifier."""
    given = str(row.get("response_language") or "").strip() or None
    if given:
        given = NO_LANGUAGE if given.lower() in _UNIDENTIFIED else code_of(given)
    is_judged = "correct" in row and task.needs_gold
    if is_judged and row.get(MISSING) is None and row["correct"] not in (0, 1):
        raise InputError(f"`correct` must be true or false, or 1 or 0, not {row['correct']!r:.40}")
    text, forced = checked_text(row["response"]), str(row.get(FORCED) or "").strip()
    if forced not in text and row["response"] != "":
        raise InputError(f"it does not hold its `{FORCED}`, {forced!r:.60}")
    return Case(
        text=text,
        forced=forced,
        language=code_of(str(row["language"])),
        gold=None if "correct" in row else task_gold(row.get("gold"), task),
        reasoning_open=bool(row.get("reasoning_open")),
        reasoning=checked_text(row.get("reasoning"), "reasoning"),
        truncated=None if row.get("truncated") is None else bool(row["truncated"]),
        response_language=given,
        correct=bool(row["correct"]) if is_judged else None,
        **{name: row[name] for name in ("question", "prompt") if isinstance(row.get(name), str)},
    )


def _score(settings: tuple[Any, ...], chunk: list[Case]) -> list[tuple[object, ...]]:
    """The fields of each score. Each process makes its own scorer."""
    return [tuple(vars(found).values()) for found in map(scorer_for(*settings), chunk)]
