"""Sentences that say why a score is low, or means less than it seems to."""

from collections.abc import Iterable, Iterator

import polars as pl

from langspan.data.languages import known_languages, language_name
from langspan.scoring.doubt import DOUBTS, SEPARATOR
from langspan.scoring.grades import GRADE
from langspan.scoring.identification.identifier import CLOSE_LANGUAGES
from langspan.scoring.identification.scripts import VARIETIES
from langspan.scoring.records import MISSING
from langspan.scoring.summary import completed
from langspan.scoring.tasks import task_named, verifier
from langspan.words import listed

RANKED = "likelihood"  # the cause of a row from a log that holds a verdict and no text
_FINISHED = "finished"  # unclosed reasoning that was not cut off
_UNGRADED = (pl.col("found_by") == GRADE) & pl.col("correct").is_null()
CAUSES = {  # what is said of each cause, around the number of its responses
    MISSING: "No response: {}. These failed, were filtered or are absent. Every measure leaves them out.",
    "unclosed_reasoning": "Unclosed reasoning: {}. The reasoning never ended, so there is no answer and no "
    "language. The token limit or a stop string may have cut it off.",
    _FINISHED: "Unclosed reasoning, though the model stopped by itself: {}. No reply could be told from the "
    "reasoning, so there is no answer and no language. If the model closes its reasoning with a mark of its "
    "own, give --reasoning-marks OPEN CLOSE.",
    "unmarked_end": "Reasoning that finished without its closing mark: {}. The model stopped by itself, so "
    "the answer and the language are read from the end of its reasoning.",
    "no_reply": "Empty reply after the reasoning: {}. These count as wrong and unfaithful. A stop string, "
    "such as a blank line, may have cut them off.",
    "empty": "Empty response: {}. These count as wrong and unfaithful.",
    "echo": "Echo: {}. These only repeat the prompt, so they count as wrong and unfaithful.",
    "other_marks": "Reasoning that the paper's rule does not know: {}. That rule knows only <think>, and "
    "misreads these. The robust rule knows their format.",
    "timed_out": f"Out of time: {{}}. Math-Verify did not finish in {verifier.SECONDS:g} seconds. These "
    "count as wrong.",
    "next_problem": "Cut at an invented next problem: {}. The model went on to a question of its own. Only "
    "the text before that is scored.",
    "loop": "Stuck in a loop: {}. Most of the reply repeats itself, so it has no language and is unfaithful.",
    "no_answer": "No answer found: {}. These count as wrong.",
    "no_prose": "No language found: {}. They have too little prose, or it is in a language that the rule "
    "does not know. These count as unfaithful.",
    RANKED: "Options ranked by likelihood: {}. The log holds its own verdict and no text, so these have an "
    "accuracy and no language.",
}
_CAUSE = pl.when(cause="unclosed_reasoning", truncated=False).then(pl.lit(_FINISHED)).otherwise("cause")
_COUNTED = {sentences: _CAUSE.eq(cause) for cause, sentences in CAUSES.items()} | {  # and of which responses
    "No grade: {}. They count in fidelity, but in neither mean grade.": _UNGRADED,
    "Only an option's number, with 1 read as A: {}.": pl.col("found_by") == "option_number",
    "Right, but no exact match: {}. They hold an accepted answer within a sentence. The column `exact_match` "
    "has the stricter verdict.": (pl.col("correct") == 1) & ~pl.col("exact_match"),
    'Bare answers, such as "B" or a name: {}. They have no language and are no drift, so they count as '
    "faithful.": pl.col("bare"),
}
_HINTS = {  # what to do about a doubt
    "unknown_marks": "If they do, give --reasoning-marks OPEN CLOSE, so that only the reply is scored.",
    "not_compared": "It ran out of time, or the gold has words, which it cannot read.",
    "last_resort": "Asking for the answer in \\boxed{} or after an answer phrase avoids that.",
}
_MANY_BARE = 0.25  # the share of bare answers from which fidelity means little
_MOST_NAMED = 4
_READ = ~pl.col("found_by").is_in(["given", GRADE])  # the rules looked for an answer


def notes(scores: pl.DataFrame, rule: str, task: str = "number") -> list[str]:
    """What a reader of these scores should know, in finished sentences. Empty if there is nothing."""
    scores = completed(scores if "condition" in scores.columns else scores.with_columns(condition=pl.lit("")))
    holds = scores.select(**_COUNTED)
    counted = (said.format(_how_many(scores, rows)) for said, rows in _COUNTED.items() if holds[said].any())
    return [*counted, *_many_bare(scores), *_limits(scores, rule, task)]


def doubts(scores: pl.DataFrame) -> list[str]:
    """Lines on how many readings are in doubt, and for which reasons. Empty if none is."""
    scores = completed(scores)
    reasons = scores["doubt"].drop_nulls().str.split(SEPARATOR).explode()
    if reasons.is_empty():
        return []
    doubtful = pl.col("doubt").is_not_null()
    share = scores.select(doubtful.mean()).item()
    lines = [f"Doubtful readings, {share:.1%}: {_how_many(scores, doubtful)}."]
    for reason, count in reasons.value_counts().sort("count", "doubt", descending=[True, False]).rows():
        words = f": {DOUBTS[reason].words}. {_HINTS.get(reason, '')}" if reason in DOUBTS else ""
        lines.append(f"{count / scores.height:8.1%}  {reason}{words}".rstrip())
    return lines


def _many_bare(scores: pl.DataFrame) -> Iterator[str]:
    for key, label in (("condition", str), ("language", language_name)):
        shares = scores.group_by(key, maintain_order=True).agg(pl.col("bare").mean())
        if many := shares.filter(pl.col("bare") >= _MANY_BARE)[key].to_list():
            where = "" if len(many) == shares.height else f" in {_listed(map(label, many))}"
            yield (
                f"With so many bare answers, fidelity means little{where}, and joint accuracy is close to "
                "accuracy. Ask the model to explain its answer."
            )
            return


def _limits(scores: pl.DataFrame, rule: str, task: str) -> Iterator[str]:
    """What the rule cannot read in this task and these languages."""
    traits = task_named(task)
    read = scores.filter(_READ & traits.needs_gold)["language"].unique().sort()
    if rule == "paper" and not traits.numeric and len(read):
        yield f"The paper's rule reads only numbers, so these {task} answers are read as by the robust rule."
    ours = scores.filter(pl.col("identified_by") == "robust")["language"].unique().sort().to_list()
    if rule == "paper" and ours:
        yield (
            f"The paper's rule does not know {_named(ours)}, so responses to those problems are identified "
            "as by the robust rule."
        )
    for code in ours:
        if code in VARIETIES:
            yield f"Any response in {language_name(VARIETIES[code])} counts as {language_name(code)}."
    for group in CLOSE_LANGUAGES:
        if set(group) & set(ours):
            yield f"Drift between {_named(group)} is mostly missed: they are too alike."
    lacking = [code for code in read if code in known_languages() and not known_languages()[code].keyword]
    if lacking and not (rule == "paper" and traits.numeric):
        yield (
            f"We ship no answer phrase for {_named(lacking)}. Without one from `--languages`, an answer is "
            "found by its box or its place in the reply."
        )


def _how_many(scores: pl.DataFrame, holds: pl.Expr) -> str:
    """`225 of 250 responses`, and with several conditions, those that have the most."""
    counts = scores.group_by("condition", maintain_order=True).agg(count=holds.sum())
    total = f"{counts['count'].sum():,} of {scores.height:,} responses"
    if counts.height == 1:
        return total
    most = counts.filter(pl.col("count") > 0).sort("count", descending=True, maintain_order=True)
    return f"{total} ({_listed(f'{count:,} in {condition}' for condition, count in most.rows())})"


def _named(codes: Iterable[str]) -> str:
    return _listed(map(language_name, codes))


def _listed(items: Iterable[str]) -> str:
    words = list(items)
    if len(words) > _MOST_NAMED + 1:
        words[_MOST_NAMED:] = [f"{len(words) - _MOST_NAMED} more"]
    return listed(words)
