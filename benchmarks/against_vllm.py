"""Edits inside vLLM, against vLLM without hooks and against langspan's fast engine. Start-up is not timed.

Every side gets the same token ids and, in the two sweeps, writes the same number of tokens. Unedited vLLM
gets a prefix cache for each arm too, so it does all the work but the edits. The sides take turns, and each
ratio is of medians.
"""

import argparse
import statistics
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from langspan.models.core.generation import Loaded

from benchmarks import workload
from benchmarks.timing import timed
from langspan.config.complete import PAPER_GRID_RANKS
from langspan.data.generation import Decoding
from langspan.edit import Edit
from langspan.errors import InputError
from langspan.models.core.arms import checked_arm
from langspan.models.core.work import Job, TokenRequest
from langspan.models.engines.vllm.environment import usable_environment
from langspan.models.engines.vllm.session import VllmSession
from langspan.models.model import Model
from langspan.study.cells import grid_cells

GRANITE = "ibm-granite/granite-4.0-350m"
LANGUAGES = 11  # the rank of the Wiener operator of Mean-SVD


def cell_ranks() -> list[int]:
    """Of the edits of the paper's 37 cells."""
    cells = grid_cells(LANGUAGES - 1, [0.5, 1, 1.5, 2], PAPER_GRID_RANKS)
    return [cell.rank or LANGUAGES for cell in cells]


def random_arms(model: Model, ranks: Sequence[int]) -> list[dict[int, Edit]]:
    return [workload.edited_arm(model, rank, seed) for seed, rank in enumerate(ranks)]


def job_of(model: Model, arms: Sequence[dict[int, Edit]], prompts: list[str], new_tokens: int) -> Job:
    tokens = sorted(tuple(model._session.tokenizer.encode(prompt)) for prompt in prompts)
    checked = sorted(checked_arm("The benchmark", arm, model.layers, model.width) for arm in arms)
    return Job(tokens, checked, Decoding(new_tokens), frozenset())


def run(session: Loaded, job: Job) -> list[list[int]]:
    requests = [TokenRequest(p, arm, 0) for p in range(len(job.prompts)) for arm in range(len(job.arms))]
    list(session.steps(job, requests))
    return [request.output for request in requests]


def compare(name: str, sides: dict[str, tuple[Loaded, Job]], repeats: int) -> None:
    """The first side against each of the others."""
    seconds: dict[str, list[float]] = {side: [] for side in sides}
    outputs = {}
    for turn in range(repeats):
        for side in list(sides)[:: -1 if turn % 2 else 1]:
            outputs[side], once = timed(partial(run, *sides[side]))
            seconds[side].append(once)
    first, job = next((side, job) for side, (_, job) in sides.items())
    length = sum(map(len, job.prompts)) // len(job.prompts)
    print(f"{name} × {len(job.prompts)} prompts of {length} tokens × {job.decoding.max_new_tokens} new ones")
    for side, taken in seconds.items():
        ratio = statistics.median(taken) / statistics.median(seconds[first])
        same = sum(a == b for a, b in zip(outputs[side], outputs[first], strict=True))
        against = f"; {first} is {ratio:.2f}x as fast; {same} of {len(outputs[side])} responses the same"
        times, written = ", ".join(f"{s:.1f}" for s in taken), sum(map(len, outputs[side]))
        print(f"  {side:14}{times} s for {written} tokens{against * (side != first)}", flush=True)


def main(args: argparse.Namespace) -> None:
    try:
        version = usable_environment(args.device).version
    except InputError as error:
        print(f"Skipped: {error}")
        return
    if args.random_7b:
        print("Skipped: it needs a model on disk.")
        return
    model = workload.load_model(args)
    print(f"{workload.describe(model, args)}; vLLM {version}")
    cells = random_arms(model, cell_ranks())
    jobs = {
        "6 arms": job_of(model, random_arms(model, [10] * 6), workload.prompts(args.mgsm, "de", 8, 2), 48),
        "37 cells": job_of(model, cells, workload.prompts(args.mgsm, "de", 2, 0), 32),
    }
    if args.prompts:
        tokens = job_of(model, [], workload.prompts(args.mgsm, "de", args.prompts, 8), 1).prompts
        jobs = {name: replace(job, prompts=tokens, decoding=Decoding(64)) for name, job in jobs.items()}
    natural = job_of(model, cells[:1], workload.prompts(args.mgsm, "de", args.prompts or 48, 8), 256)
    jobs["1 arm, natural lengths"] = replace(natural, end_tokens=model._session.tokenizer.end_tokens)
    (unedited,) = job_of(model, [{}], [], 1).arms
    session = partial(VllmSession, model._session.tokenizer, args.dtype, args.device, None, None)
    with closing(session()) as edited, closing(session()) as stock:
        print(f"vLLM starts in {timed(partial(edited.start, cells))[1]:.0f} s, with its proof")
        stock.start([])
        for name, job in jobs.items():
            sides: dict[str, tuple[Loaded, Job]] = {
                "edited vLLM": (edited, job),
                "unedited vLLM": (stock, replace(job, arms=[unedited] * len(job.arms))),
                "fast engine": (model._session, job),
            }
            if job.end_tokens:  # unedited responses would have other lengths
                del sides["unedited vLLM"]
            for side, own in sides.values():  # warms up
                run(side, replace(own, prompts=own.prompts[:2], arms=own.arms[:1], decoding=Decoding(3)))
            compare(name, sides, args.repeats)


if __name__ == "__main__":
    options = workload.parser(__doc__)
    options.set_defaults(model=GRANITE, dtype="bfloat16")
    options.add_argument("--prompts", type=int, help="so many eight-example prompts, with 64 new tokens")
    options.add_argument("--repeats", type=int, default=2)
    main(options.parse_args())
