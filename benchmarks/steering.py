"""Strengths of a steering vector that acts in decoding too: `Model.sweep` against generate() with hooks."""

import argparse
from functools import partial

import torch

from benchmarks import workload
from benchmarks.generation import report, with_hooks
from benchmarks.timing import timed
from langspan.edit import shift
from langspan.models.engines.plain import ROWS


def main(args: argparse.Namespace) -> None:
    model = workload.load_model(args)
    block = model.layers // 2
    english, german = (model.activations(workload.prompts(args.mgsm, code, 4, 0)) for code in ("en", "de"))
    vector = shift((english - german)[:, block].mean(axis=0), phase="all")
    arms = {f"{0.25 * i}": {block: vector.scaled(0.25 * i)} for i in range(1, args.strengths + 1)}
    prompts = workload.prompts(args.mgsm, "de", args.prompts, args.examples)
    length = sum(map(len, map(workload.own_session(model).tokenizer.encode, prompts))) // len(prompts)
    print(workload.describe(model, args))
    print(
        f"{len(prompts)} German prompts of {length} tokens, {len(arms)} strengths at block {block}, "
        f"{args.new_tokens} new tokens"
    )
    model.generate(prompts[:2], max_new_tokens=2)  # warms up

    found, fast = timed(partial(model.sweep, prompts, arms, max_new_tokens=args.new_tokens))
    expected, slow = timed(partial(with_hooks, model, prompts, arms, args.new_tokens))
    theirs, ours = ([r.token_ids for arm in arms for r in result[arm]] for result in (expected, found))
    report(
        f"generate(), batch {ROWS}",
        slow,
        fast,
        theirs,
        ours,
        workload.own_session(model).network.dtype == torch.float32,
    )
    print(f"{len(set(ours))} different responses")


if __name__ == "__main__":
    options = workload.parser(__doc__)
    options.add_argument("--prompts", type=int, default=16)
    options.add_argument("--examples", type=int, default=8)
    options.add_argument("--strengths", type=int, default=6)
    options.add_argument("--new-tokens", type=int, default=64)
    main(options.parse_args())
