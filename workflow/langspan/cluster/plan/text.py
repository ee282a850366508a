"""A plan as plain text for a terminal: what a study costs, and what it asks."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from more_itertools import map_reduce

from langspan.bookkeeping.planned import NotAtHand, PlannedInputs
from langspan.cluster import costs
from langspan.cluster.plan import Job, Plan, Ruler
from langspan.config import Study
from langspan.corpora import clusters, corpus_files
from langspan.data.generation import BASELINE
from langspan.data.gold import gold_texts
from langspan.methods.experiment import experiments, methods
from langspan.methods.history import read_history
from langspan.statistics.power import CHURN, POWER, smallest_gain
from langspan.study.settings import TYPICAL_RESPONSE, Shard
from langspan.terminal import inert, text_table
from langspan.words import counted

HEADER = ("", "jobs", "generations", "prompt tokens", "new tokens", "time", "longest job", "done")
START_SHARE = 0.1  # of a job's time
RESPONSE_BYTES = 4  # of a generated token's text


def describe(plan: Plan) -> str:
    title = f"Study {plan.study.study}, target `{plan.target}`, on {plan.throughput.DEVICE}"
    stages = map_reduce(plan.jobs, lambda job: f"  {job.stage}") | {"total": plan.jobs}
    rows = [_row(plan, name, jobs) for name, jobs in stages.items()]
    table = text_table([HEADER, *rows], left=[0]).splitlines()
    parts = [title], table, [*_left(plan), *_starts(plan), _disk(plan)], _assumed(plan), _fit(plan)
    return "\n\n".join(map("\n".join, parts))


def _time(hours: float) -> str:
    return f"{hours:,.1f} h" if hours >= 1.5 else f"{math.ceil(60 * hours)} min"


def _row(plan: Plan, name: str, jobs: Sequence[Job]) -> tuple[str, ...]:
    assumed = "" if all(job.prompts.counted for job in jobs) else "~"
    times = sum(map(plan.hours, jobs)), max(plan.hours(job) / job.cost.gpus for job in jobs)
    done = sum(job.prompts.total * job.done for job in jobs) / sum(job.prompts.total for job in jobs)
    return (
        name,
        str(len(jobs)),
        f"{sum(job.generations for job in jobs):,}",
        f"{assumed}{sum(job.prompts.total for job in jobs):,}",
        f"{sum(job.cost.decode_tokens for job in jobs):,}",
        *(_time(hours) if hours else "unknown" for hours in times),
        f"{math.floor(100 * done + 1e-9)}%",  # only what is finished reads 100%
    )


def _left(plan: Plan) -> Iterator[str]:
    done = sum(round(job.done * job.generations) for job in plan.jobs)
    asked = sum(job.generations for job in plan.jobs)
    hours = sum(plan.hours(job) * (1 - job.done) for job in plan.jobs)
    yield f"{done:,} of {asked:,} generations are done already; {_time(hours)} of model work to go."
    if any(job.cost.remote for job in plan.jobs):
        yield "The time that a server at a `url` takes is unknown, and not counted."
    if any(job.stage.startswith(("scan", "round")) for job in plan.jobs):
        yield "Scans and rounds are counted at their largest: the scores decide what they hold."


def _starts(plan: Plan) -> Iterator[str]:
    if not (jobs := [job for job in plan.jobs if job.cost.vllm]):
        return
    start = _time(sum(map(plan.start_hours, jobs)))
    yield f"{len(jobs)} jobs start vLLM, in {plan.throughput.start:g} s for a 7.6B model: {start} more."
    if short := [job.stage for job in jobs if plan.start_hours(job) > START_SHARE * plan.hours(job)]:
        yield (
            f"  It adds over {START_SHARE:.0%} for {len(short)} ({', '.join(dict.fromkeys(short))}). "
            "If those are split, raise compute.tokens_per_job; else the engine auto may end sooner."
        )


def disk(plan: Plan) -> dict[str, int]:
    """The bytes of the largest things that the target stores."""
    return {
        "activations": sum(job.stored_bytes for job in plan.jobs),
        "responses": RESPONSE_BYTES * sum(job.cost.decode_tokens for job in plan.jobs),
        "weights": sum(2 * costs.shape(plan.study, model).parameters for model in plan.loaded_models),
        "vLLM and its cache": costs.VLLM_BYTES if any(job.cost.vllm for job in plan.jobs) else 0,
    }


def _disk(plan: Plan) -> str:
    def size(count: int) -> str:
        return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e6)} MB"

    return f"Disk: {', '.join(f'{name} {size(count)}' for name, count in disk(plan).items() if count)}."


def _assumed(plan: Plan) -> Iterator[str]:
    speed = plan.throughput
    yield "Assumed:"
    yield f"  {speed.prefill:,g} prompt and {speed.decode:,g} new tokens a second for a 7.6B model"
    yield f"    (scaled by size; {speed.SOURCE})"
    yield f"  a response runs to its token limit, or to {TYPICAL_RESPONSE:,} tokens if that is less"
    if not all(job.prompts.counted for job in plan.jobs):
        yield (
            f"  ~ {costs.PROBLEM_TOKENS} tokens a problem and {costs.EXAMPLE_TOKENS} a worked example, "
            "where the model or the corpus is not fetched yet"
        )
    if any(job.stored_bytes and not job.prompts.counted for job in plan.jobs):
        yield "  no template that is still to fetch opens <think>, which would double its model's activations"
    for model in (model for model in plan.loaded_models if costs.known_shape(plan.study, model) is None):
        yield f"  {model} is of Qwen2.5-7B's size (set models.{model}.shape)"


def _fit(plan: Plan) -> Iterator[str]:
    unchecked = sum(not job.prompts.counted for job in plan.jobs)
    if overlong := plan.overlong:
        yield f"{len(overlong):,} prompts do not fit their model's context:"
        yield from (f"  {inert(fault)}" for fault in overlong)
        yield "Use fewer examples, shorter problems or a lower max_new_tokens."
    elif not unchecked:
        yield "Every prompt fits its model's context."
    if unchecked:
        yield f"The prompts of {unchecked} of {len(plan.jobs)} jobs were not checked against the context."
        yield "To check them, run the study with `--until fetch_model corpus examples`, then plan again."


def describe_inputs(plan: Plan) -> str:
    """For the user to check: the target's problems, the gain that they could show, and its first prompt."""
    study, target = plan.study, plan.target
    shown = experiments(study)[target if target in ("conditions", "methods") else "grid"].groups[0]
    if target == "representation":  # its prompts are zero-shot
        shown = shown.but(examples=0)
    gain = describe_gain(study).splitlines() if target == "methods" else []
    return "\n".join(map(inert, [*_sizes(plan), *gain, "", *_first_prompt(study, shown)]))


def _sizes(plan: Plan) -> Iterator[str]:
    study = plan.study
    if split := study.corpora.eval.split:
        held = {role: facts.problems for role, facts in study.facts.items()}
        yield (
            f"`split: {split:g}` first divides the {sum(held.values()):,} problems: "
            f"{held['fit']:,} to `fit` and {held['eval']:,} to `eval`. `problems` counts within a side."
        )
    is_fitting = any(job.stage in ("activations", "neurons") for job in plan.jobs)
    for role in ("eval", "fit") if is_fitting else ("eval",):
        corpus = getattr(study.corpora, role)
        file = corpus_files(corpus.source, study.languages)[0][0]
        yield (
            f"{role}: {corpus.problems:,} of {study.facts[role].problems:,} problems "
            f"(corpora.{role}.problems), task {corpus.task}, from {file}"
        )
    if plan.target == "methods" and (methods := study.asked_methods).held_out:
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
    inputs = PlannedInputs(study, study.results)
    try:
        corpus, prompts = inputs.rows("eval"), inputs.prompts(asked.words)
    except NotAtHand:
        yield f"The first prompt is shown once {study.corpora.eval.source} is downloaded."
        return
    language, model = asked.languages[0], study.models[asked.model.name]
    prompt = prompts.prompt(asked.conditions[0], language, 0, asked.examples)
    try:
        prompt = Ruler(study, asked.model.name, asked.model.thinking).chat.render(prompt)
        how = f"as {model.label} reads it"
    except NotAtHand:
        how = "before the model's chat template, which is not fetched yet"
    yield f"The first prompt ({language}, id {corpus['id'][0]}), {how}:"
    yield from (f"  | {line}".rstrip() for line in prompt.split("\n"))
    if golds := gold_texts(corpus.filter(language=language)["answer"].to_list()[0]):
        yield f"Its answer: {' or '.join(golds)}"
