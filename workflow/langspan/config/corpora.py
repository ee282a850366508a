"""Reads a study's corpora, to fill in and check the settings that depend on them."""

from contextlib import suppress
from typing import Any

from langspan.corpora.overlap import shared_problem
from langspan.corpora.sources import PINNED, Facts, describe, fetch_problems, is_needed_early
from langspan.errors import InputError, located
from langspan.scoring.tasks import task_named
from langspan.study.fields import require
from langspan.study.schema import Corpus, Study

READING = {"task", "columns", "pair_by", "decimal_mark", "first_option", "split"}


def complete_corpora(study: Study) -> None:
    fit, answered = _split(study)
    found = {role: _facts(study, role) for role in ("fit", "eval")}
    for role, corpus in study.corpora:
        corpus.default(label=found[role].label, problems=found[role].problems)
        most = found[role].problems
        require(corpus.problems <= most, f"corpora.{role}.problems", f"{corpus.source} has only {most}")
    if fit.label == answered.label:
        fit.label, answered.label = f"{fit.label} (fit)", f"{answered.label} (eval)"
    study.facts.update(found)
    answered.default(cue=task_named(answered.task).needs_gold)
    if not answered.split and (shared := shared_problem(found["fit"].questions, found["eval"].questions)):
        raise InputError(f"corpora: `fit` and `eval` must share no problem, but both have {shared[:80]!r}")
    apart = fit.source != answered.source or answered.split
    require(apart, "corpora", "`fit` and `eval` must be different corpora, or one with `split`")
    require(fit.problems >= 4, "corpora.fit.problems", "at least 4 are needed, to hold half of them out")
    needed = max(study.probes.folds, 4)
    require(answered.problems >= needed, "corpora.eval.problems", f"the probes' folds need at least {needed}")
    judged = task_named(answered.task).judged
    require(
        study.reader or not judged,
        "reader",
        f"the task `{answered.task}` needs one as its judge: `{{url, model}}`",
    )


def _split(study: Study) -> tuple[Corpus, Corpus]:
    """With `split`, `fit` is the other part of `eval`'s source, read in the same way."""
    corpora = study.corpora
    if corpora.eval.split:
        own = corpora.fit.model_dump(exclude_unset=True) if corpora.given("fit") else {}
        shared = corpora.eval.model_dump(include={"source", *READING})
        agrees = all(own.get(key, value) == value for key, value in shared.items())
        require(
            agrees, "corpora.fit", "with `corpora.eval.split` it is part of the same source: leave it out"
        )
        corpora.fit = Corpus(**own | shared)
    require(corpora.fit.split == corpora.eval.split, "corpora.fit.split", "set it under `corpora.eval`")
    return corpora.fit, corpora.eval


def _facts(study: Study, role: str) -> Facts:
    """What is known of a corpus. Missing answers or a missing default `fit` are noted, not yet refused."""
    corpus = getattr(study.corpora, role)
    if is_needed_early(corpus, held_out=role == "eval" and bool(study.methods and study.methods.held_out)):
        with located(f"corpora.{role}"):
            fetch_problems(corpus.source, study.languages)
    options: dict[str, Any] = corpus.model_dump(include=READING) | {"role": role}
    try:
        return describe(corpus, study.languages, answered=role == "eval", **options)
    except InputError as error:
        message = f"corpora.{role}: {error}"
    if role == "fit" and not study.corpora.given("fit"):
        study.lacks["fit"] = message
        return PINNED[corpus.source]
    if role == "eval":
        with suppress(InputError):
            facts = describe(corpus, study.languages, answered=False, **options)
            study.lacks["answers"] = message
            return facts
    raise InputError(message)
