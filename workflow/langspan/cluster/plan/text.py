"""A plan as plain text for a terminal."""

import math
from collections.abc import Iterator, Sequence

from langspan.cluster import costs
from langspan.cluster.plan.estimate import Job, Plan
from langspan.study.settings import TYPICAL_RESPONSE

HEADER = ("", "jobs", "generations", "prompt tokens", "new tokens", "GPU hours", "longest job", "done")
TOTALS = {"all": "all", "extended": "extended adds", "methods": "methods"}
START_SHARE = 0.1  # of a job's time


def describe(plan: Plan) -> str:
    return "\n".join(
        [f"Study {plan.study}", "", *_table(plan), "", *_left(plan), "", *_notes(plan), "", *_fit(plan)]
    )


def _row(name: str, jobs: Sequence[Job]) -> tuple[str, ...]:
    assumed = "" if all(job.counted for job in jobs) else "~"
    return (
        name,
        str(len(jobs)),
        f"{sum(job.generations for job in jobs):,}",
        f"{assumed}{sum(job.prompt_tokens for job in jobs):,}",
        f"{sum(job.new_tokens for job in jobs):,}",
        f"{sum(job.gpu_hours for job in jobs):,.1f}",
        f"{max(job.gpu_hours / job.gpus for job in jobs):.1f} h",
        f"{_done(jobs):.0%}",
    )


def _done(jobs: Sequence[Job]) -> float:
    """By time, rounded down: only what is finished reads 100%."""
    share = sum(job.gpu_hours * job.done for job in jobs) / sum(job.gpu_hours for job in jobs)
    return math.floor(100 * share + 1e-9) / 100


def _left(plan: Plan) -> Iterator[str]:
    for target, name in TOTALS.items():
        if jobs := [job for job in plan.jobs if job.target == target]:
            done, asked = sum(round(j.done * j.generations) for j in jobs), sum(j.generations for j in jobs)
            hours = sum(job.gpu_hours * (1 - job.done) for job in jobs)
            yield f"{name}: {done:,} of {asked:,} generations are done already; {hours:,.1f} GPU hours to go."


def _table(plan: Plan) -> Iterator[str]:
    rows: list[tuple[str, ...]] = [HEADER]
    for target, total in TOTALS.items():
        jobs = [job for job in plan.jobs if job.target == target]
        for stage in dict.fromkeys(job.stage for job in jobs):
            rows.append(_row(f"  {stage}", [job for job in jobs if job.stage == stage]))
        rows += [_row(total, jobs)] if jobs else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def _starts(plan: Plan) -> Iterator[str]:
    if not (jobs := [job for job in plan.jobs if job.start_hours]):
        return
    start = sum(job.start_hours for job in jobs)
    share = start / (start + sum(job.gpu_hours for job in jobs))
    yield (
        f"{len(jobs)} of them start vLLM, in {plan.throughput.start:g} s for a 7.6B model: "
        f"{start:,.1f} more GPU hours, {share:.0%} of their time."
    )
    if short := [
        job.stage for job in jobs if job.start_hours > START_SHARE * (job.start_hours + job.gpu_hours)
    ]:
        yield (
            f"  It is over {START_SHARE:.0%} for {len(short)} ({', '.join(dict.fromkeys(short))}). "
            "If those are split, raise compute.tokens_per_job; else the engine auto may end sooner."
        )


def _notes(plan: Plan) -> Iterator[str]:
    yield f"These jobs run a model. `all` also queues {plan.cpu_jobs} CPU jobs."
    yield from _starts(plan)
    yield ""
    yield "Disk, on a GPU (activations take twice as much in float32 on a CPU):"
    for name, (least, most) in plan.disk.items():
        more = f", up to {_size(most)} if templates open <think>" if most > least else ""
        yield f"  {name}: {_size(least)}{more}"
    yield ""
    yield "Assumed:"
    yield (
        f"  {plan.throughput.prefill:,g} prompt and {plan.throughput.decode:,g} new tokens a second "
        "for a 7.6B model, scaled by size"
    )
    yield "    (`throughput` in profiles/slurm/site.yaml; its defaults are guesses for an A100)"
    yield f"  a response runs to its token limit, or to {TYPICAL_RESPONSE:,} tokens if that is less"
    if not all(job.counted for job in plan.jobs):
        yield (
            f"  ~ {costs.PROBLEM_TOKENS} tokens a problem and {costs.EXAMPLE_TOKENS} a worked example, "
            "where the model or the corpus is not fetched yet"
        )
    for model in plan.unknown_shapes:
        yield f"  {model} is of Qwen2.5-7B's size (set models.{model}.shape)"


def _fit(plan: Plan) -> Iterator[str]:
    unchecked = sum(not job.counted for job in plan.jobs)
    if overlong := plan.overlong:
        yield f"{len(overlong):,} prompts do not fit their model's context:"
        yield from (f"  {fault if fault.isprintable() else repr(fault)}" for fault in overlong)
        yield "Use fewer examples, shorter problems or a lower max_new_tokens."
    elif not unchecked:
        yield "Every prompt fits its model's context."
    if unchecked:
        yield f"The prompts of {unchecked} of {len(plan.jobs)} jobs were not checked against the context."
        yield "To check them, run the study with `--until fetch_model corpus examples`, then plan again."
