"""What a study reads, for its user to check: its corpora's files and sizes, and its first prompt."""

import unicodedata
from collections.abc import Iterator

from langspan.bookkeeping.planned import NotAtHand, PlannedInputs
from langspan.cluster.plan.estimate import Target
from langspan.cluster.plan.lengths import Ruler
from langspan.config import Study
from langspan.corpora import corpus_files
from langspan.data.gold import gold_texts
from langspan.data.prompts import Prompts
from langspan.methods.experiment import experiments
from langspan.methods.history import kept_sides, read_history
from langspan.study.settings import Shard


def describe_inputs(study: Study, target: Target) -> str:
    shown = experiments(study)[target if target in ("conditions", "methods") else "grid"].groups[0]
    lines = [*_sizes(study, target), "", *_first_prompt(study, shown)]
    return "\n".join(line if line.isprintable() else _escaped(line) for line in lines)


def _escaped(line: str) -> str:
    """A corpus's text must not move the cursor. Joiners and odd spaces are parts of words, and stay."""
    return "".join(repr(sign)[1:-1] if unicodedata.category(sign) == "Cc" else sign for sign in line)


def _sizes(study: Study, target: Target) -> Iterator[str]:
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
        yield from filter(None, [kept_sides(read_history(study.results), methods.held_out, methods.seed)])
    if "answers" in study.lacks:
        yield f"No response can be scored, so only `representation` can run: {study.lacks['answers']}"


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
    ruler = Ruler.at_hand(study, asked.model.name, asked.model.thinking)
    unfetched = "before the model's chat template, which is not fetched yet"
    how = f"as {model.label} reads it" if ruler else unfetched
    yield f"The first prompt ({language}, id {corpus['id'][0]}), {how}:"
    yield from (f"  | {line}".rstrip() for line in (ruler.render(prompt) if ruler else prompt).split("\n"))
    if golds := gold_texts(corpus.filter(language=language)["answer"].to_list()[0]):
        yield f"Its answer: {' or '.join(golds)}"
