"""A plan as plain text for a terminal."""

import math
from collections.abc import Iterator, Sequence

from langspan.cluster import costs
from langspan.cluster.plan.estimate import Job, Plan
from langspan.study.settings import TYPICAL_RESPONSE
from langspan.terminal import inert, text_table

HEADER = ("", "jobs", "generations", "prompt tokens", "new tokens", "time", "longest job", "done")
START_SHARE = 0.1  # of a job's time
RESPONSE_BYTES = 4  # of a generated token's text


def describe(plan: Plan) -> str:
    title = f"Study {plan.study.study}, target `{plan.target}`, on {plan.throughput.DEVICE}"
    parts = [title], _table(plan), [*_left(plan), *_starts(plan), _disk(plan)], _assumed(plan), _fit(plan)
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


def _table(plan: Plan) -> list[str]:
    stages = dict.fromkeys(job.stage for job in plan.jobs)
    rows = [_row(plan, f"  {stage}", [job for job in plan.jobs if job.stage == stage]) for stage in stages]
    return text_table([HEADER, *rows, _row(plan, "total", plan.jobs)], left=[0]).splitlines()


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
