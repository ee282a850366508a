"""Scoring one response, by either rule."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from langspan.data.languages import Language, language_code, shipped_languages
from langspan.errors import InputError
from langspan.scoring.paper.scorer import PaperScorer
from langspan.scoring.reasoning import Marks, checked_marks
from langspan.scoring.records import Case, Score
from langspan.scoring.scorer import Scorer
from langspan.scoring.tasks import task_gold

_SCORERS = {"robust": Scorer, "paper": PaperScorer}
RULES = tuple(_SCORERS)
MAX_CHARACTERS = 2_000_000

LanguageRows = tuple[tuple[str, Language], ...]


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


def language_rows(languages: Mapping[str, Language] | None) -> LanguageRows:
    """The paper's languages and a user's, in a form that can be a cache's key."""
    return tuple({**shipped_languages(), **(languages or {})}.items())


@lru_cache(maxsize=16)
def scorer_for(rule: str, task: str, languages: LanguageRows, marks: Marks | None) -> Scorer:
    if rule not in RULES:
        raise InputError(f"unknown scoring rule {rule!r}; the rules are {' and '.join(RULES)}")
    return _SCORERS[rule](task, dict(languages), marks)


def checked_text(text: object, name: str = "response") -> str:
    """Text within the length limit. A missing response is an empty one, which fails."""
    if text is None:
        return ""
    if not isinstance(text, str):
        raise InputError(f"the {name} must be text, not {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the {name} has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}")
    return text
