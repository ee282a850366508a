"""What a study asks, for its user to check: its problems, the gain they could show, and its first prompt."""

from collections.abc import Iterator

import numpy as np

from langspan.bookkeeping.planned import NotAtHand, PlannedInputs
from langspan.cluster.plan.lengths import Ruler
from langspan.config import Study
from langspan.corpora import clusters, corpus_files
from langspan.data.generation import BASELINE
from langspan.data.gold import gold_texts
from langspan.data.prompts import Prompts
from langspan.methods.experiment import experiments, methods
from langspan.methods.history import read_history
from langspan.statistics.power import CHURN, POWER, smallest_gain
from langspan.study.settings import Shard
from langspan.terminal import inert
from langspan.words import counted


def describe_inputs(study: Study, target: str) -> str:
    shown = experiments(study)[target if target in ("conditions", "methods") else "grid"].groups[0]
    gain = describe_gain(study).splitlines() if target == "methods" else []
    return "\n".join(map(inert, [*_sizes(study, target), *gain, "", *_first_prompt(study, shown)]))


def _sizes(study: Study, target: str) -> Iterator[str]:
    roles = [role for role in ("eval", "fit") if role not in study.lacks]
    if split := study.corpora.eval.split:
        held = {role: study.facts[role].problems for role in roles}
        yield (
            f"`split: {split:g}` first divides the {sum(held.values()):,} problems: "
            f"{held['fit']:,} to `fit` and {held['eval']:,} to `eval`. `problems` counts within a side."
        )
    for role in roles:
        corpus = getattr(study.corpora, role)
        file = corpus_files(corpus.source, study.languages)[0][0]
        yield (
            f"{role}: {corpus.problems:,} of {study.facts[role].problems:,} problems "
            f"(corpora.{role}.problems), task {corpus.task}, from {file}"
        )
    if target == "methods" and (methods := study.asked_methods).held_out:
        choosing, held_out = (len(study.sides[side]) for side in ("choosing", "held_out"))
        yield f"methods: {choosing:,} problems to choose on, and {held_out:,} held out"
        history = read_history(study.results)
        if history and (kept := history.kept_sides(methods.held_out, methods.seed)):
            yield kept
    if "answers" in study.lacks:
        yield f"No response can be scored, so only `representation` can run: {study.lacks['answers']}"


def describe_gain(study: Study) -> str:
    """The winner has one test on the held-out problems. With none held out, each arm has one on them all."""
    own, rows = study.asked_methods, study.facts["eval"].rows
    tested = study.sides["held_out"] or study.sides["choosing"]
    cluster = np.arange(len(tested))
    if rows is not None:
        problems = clusters(rows)[tested]
        cluster = np.unique(problems["cluster"].fill_null(problems["id"]).to_numpy(), return_inverse=True)[1]
    arms = {(job.group, arm) for job in methods(study).groups for arm in job.arms if arm != BASELINE}
    family = 1 if study.sides["held_out"] else len(arms)
    averaged = own.samples if own.combine == "average" else 1
    gain = smallest_gain(cluster, len(own.languages), averaged if own.temperature else 0, family)

    size = counted(len(tested), "held-out problem" if study.sides["held_out"] else "problem")
    if (observations := len(set(cluster))) < len(tested):
        size += f" in {counted(observations, 'cluster')}"
    tests = f"{size}, {counted(len(own.languages), 'language')} and {counted(family, 'test')}"
    if gain is None:
        return f"With {tests}, no gain could be shown, however large. Raise `problems`."
    return (
        f"With {tests}, the smallest gain that {POWER:.0%} of studies would show is about "
        f"{counted(gain, 'point')},\nif an arm also turns {CHURN:.0%} of answers right or wrong by chance."
    )


def _first_prompt(study: Study, asked: Shard) -> Iterator[str]:
    try:
        corpus, examples = map(PlannedInputs(study, study.results).rows, ("eval", "examples"))
    except NotAtHand:
        yield f"The first prompt is shown once {study.corpora.eval.source} is downloaded."
        return
    language, model = asked.languages[0], study.models[asked.model.name]
    prompt = Prompts.of(corpus, examples, asked.words).prompt(
        asked.conditions[0], language, 0, asked.examples
    )
    try:
        prompt = Ruler(study, asked.model.name, asked.model.thinking).chat.render(prompt)
        how = f"as {model.label} reads it"
    except NotAtHand:
        how = "before the model's chat template, which is not fetched yet"
    yield f"The first prompt ({language}, id {corpus['id'][0]}), {how}:"
    yield from (f"  | {line}".rstrip() for line in prompt.split("\n"))
    if golds := gold_texts(corpus.filter(language=language)["answer"].to_list()[0]):
        yield f"Its answer: {' or '.join(golds)}"
