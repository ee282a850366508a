"""A user's own methods: the candidates that its arms make, and the rounds in which they answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from langspan.config import Study
from langspan.data.generation import BASELINE, Decoding
from langspan.statistics import Split, halving_plan
from langspan.study.arms import Arm
from langspan.study.arms.condition import condition_words
from langspan.study.arms.kind import Trial, methods_of
from langspan.study.arms.translate import TRANSLATIONS
from langspan.study.settings import (
    ShardSettings,
    fit_settings,
    model_setup,
    response_settings,
    shard_settings,
)
from langspan.study.shards import Shard, split_shard


@dataclass(frozen=True, kw_only=True)
class Candidate(Trial):
    """An arm at one strength or one cell: what `methods` chooses among."""

    arm_name: str
    arm: Arm


@dataclass(frozen=True)
class Round:
    """At most `arms` candidates and the baseline answer these positions of the corpus.

    `chosen_on` has the positions whose scores decide which candidates; in the first round all answer.
    """

    problems: list[int]
    arms: int
    chosen_on: list[int]
    held_out: bool = False


def candidates(study: Study) -> list[Candidate]:
    return [
        Candidate(**vars(trial), arm_name=name, arm=arm)
        for name, arm in methods_of(study).arms.items()
        for trial in arm.all_trials(name, study)
    ]


def descriptions(study: Study) -> dict[str, str]:
    """What the baseline and each arm do, in words."""
    methods = methods_of(study)
    baseline = f"{study.models[methods.model].label}, unedited. {condition_words(methods.condition, study)}"
    return {BASELINE: baseline} | {name: arm.description(study) for name, arm in methods.arms.items()}


def cautions(study: Study) -> list[str]:
    """What a user must know of the arms, before the run and beside its verdict."""
    methods = methods_of(study)
    said = [
        f"The arm {name} {caution}"
        for name, arm in methods.arms.items()
        for kind in arm.kinds
        if (caution := kind.caution(arm, study))
    ]
    for why in dict.fromkeys(methods.left_out.values()):
        names = ", ".join(name for name, own in methods.left_out.items() if own == why)
        said.append(f"`baselines: all` leaves out {names}: {why}.")
    return said


def problem_split(study: Study) -> Split:
    """The positions in the corpus that the winner is chosen on, and those that are held out."""
    methods_of(study)
    return Split(**study.sides)


def rounds(study: Study) -> list[Round]:
    """Who answers which problems. `search: all` has one round; halving's last is the held-out test."""
    methods, count = methods_of(study), len(candidates(study))
    split = problem_split(study)
    if methods.search == "all":
        return [Round(list(range(methods.problems)), count, [])]
    found, done = [], 0
    for step in halving_plan(count, len(split.choosing), len(split.held_out)):
        found.append(Round(split.choosing[done : step.problems], step.arms, split.choosing[:done]))
        done = step.problems
    return [*found, Round(split.held_out, 1, split.choosing, held_out=True)]


def whole_shard(study: Study, model: str, arms: list[str], problems: int) -> Shard:
    """One generation job for these arms in all of the languages, on so many problems."""
    methods = methods_of(study)
    return Shard(
        family="methods",
        name="",
        model=model,
        languages=methods.languages,
        start=0,
        stop=problems,
        examples=methods.examples,
        decoding=Decoding(methods.max_new_tokens, methods.temperature, methods.top_p, methods.top_k),
        thinking=study.models[model].thinking,
        arms=arms,
        conditions=[methods.condition],
        seed=methods.seed,
    )


def method_shards(study: Study) -> Iterator[Shard]:
    """A job per round, model and language, and another for neurons, which need the plain engine.

    `start` and `stop` count among the round's problems.
    """
    methods = methods_of(study)
    together: dict[tuple[str, str | None], list[Candidate]] = {(methods.model, None): []}
    for candidate in candidates(study):
        engine = "plain" if candidate.arm.neurons else None
        together.setdefault((candidate.arm.model, engine), []).append(candidate)
    for index, step in enumerate(rounds(study)):
        for (model, engine), own in together.items():
            baseline = [BASELINE] * (model == methods.model and not engine)
            steps = sorted(TRANSLATIONS.get(candidate.arm.translate, 0) for candidate in own)
            whole = replace(
                whole_shard(
                    study, model, baseline + [candidate.name for candidate in own], len(step.problems)
                ),
                round=index,
                most_arms=step.arms + len(baseline),
                translations=sum(steps[-step.arms :]),
                engine=engine,
            )
            for code in methods.languages:
                name = f"round{index}-{model}-{code}" + f"-{engine}" * bool(engine)
                yield from split_shard(
                    replace(whole, name=name, languages=[code]), study.compute.tokens_per_job
                )


def vector_languages(study: Study) -> list[str]:
    """The languages whose `fit` dumps the vector arms need."""
    methods = methods_of(study)
    vectors = [arm for arm in methods.arms.values() if arm.vector]
    needed = {code for arm in vectors for code in arm.fitted_on(methods.languages, study)}
    return [code for code in study.languages if code in needed]


def job_settings(study: Study, shard: Shard) -> ShardSettings:
    """The settings of any generation job. For `methods` they list every candidate, stopped ones too."""
    if shard.family != "methods":
        return response_settings(study, shard)
    return settings_on(study, shard, rounds(study)[shard.round].problems[shard.start : shard.stop])


def settings_on(study: Study, shard: Shard, problems: Sequence[int]) -> ShardSettings:
    """A generation job's settings, for these positions in the corpus."""
    methods, language = methods_of(study), shard.languages[0]
    own = [candidate for candidate in candidates(study) if candidate.name in shard.arms]
    arms = {candidate.name: candidate.arm.job_settings(candidate, language, study) for candidate in own}
    shown = [methods.condition, *(arm.condition or "" for arm in arms.values())]
    pivots = [pivot for condition in shown if (pivot := condition.partition("-")[2])]
    fit = fit_settings(study, "methods") if any(candidate.cell for candidate in own) else None
    model = model_setup(study, shard.model, answering=True)
    settings = shard_settings(shard, model, study.words([language, *pivots]), fit=fit)
    return settings.model_copy(update={"arms": {**settings.arms, **arms}, "problems": tuple(problems)})


def first_round_settings(study: Study) -> list[ShardSettings]:
    """The first round's settings for each model and language. Together they describe every candidate."""
    return [job_settings(study, s) for s in method_shards(study) if not (s.round or s.start)]
