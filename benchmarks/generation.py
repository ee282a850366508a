"""`Model.sweep` against generate() with hooks, and against transformers' continuous batching."""

import argparse
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from transformers import ContinuousBatchingConfig, GenerationConfig

from benchmarks import workload
from benchmarks.timing import timed
from langspan.data.generation import Response
from langspan.models.engines.plain import ROWS, PlainEngine
from langspan.models.model import Model


def with_hooks(model: Model, prompts: list[str], arms: dict, new_tokens: int) -> dict[str, list[Response]]:
    """The plain engine on the same weights, with no token budget to cut its batches short."""
    session = workload.own_session(model)
    kept = session.engine, session.options
    session.engine, session.options = (
        PlainEngine(session.network),
        replace(session.options, batch_tokens=2**40),
    )
    try:
        return model.sweep(prompts, arms, max_new_tokens=new_tokens)
    finally:
        session.engine, session.options = kept


def continuous(model: Model, prompts: list[str], new_tokens: int) -> list[tuple[int, ...]]:
    network, tokenizer = workload.own_session(model).network, workload.own_session(model).tokenizer
    ends = sorted(tokenizer.end_tokens)
    settings: dict[str, Any] = {"allow_block_sharing": True, "num_blocks": 256, "max_batch_tokens": 1024}
    outputs = network.generate_batch(
        [tokenizer.encode(prompt) for prompt in prompts],
        GenerationConfig(max_new_tokens=new_tokens, do_sample=False, eos_token_id=ends, pad_token_id=ends[0]),
        ContinuousBatchingConfig(**settings),
        progress_bar=False,
    )
    tokens = {tuple(output.prompt_ids): output.generated_tokens for output in outputs.values()}
    return [tuple(t for t in tokens[tuple(tokenizer.encode(p))] if t not in ends) for p in prompts]


def report(name: str, slow: float, fast: float, theirs: list, ours: list, exact: bool) -> None:
    same = sum(a == b for a, b in zip(theirs, ours, strict=True))
    print(
        f"{name:28}{slow:7.1f} s against {fast:5.1f} s: {slow / fast:4.1f}x; {same} of {len(ours)} the same"
    )
    if exact and same < len(ours):
        raise SystemExit("The tokens differ in float32.")


def main(args: argparse.Namespace) -> None:
    model = workload.load_model(args)
    prompts, arms = workload.prompts(args.mgsm, "de", args.prompts, 8), workload.edited_arms(model, args.arms)
    length = sum(map(len, map(workload.own_session(model).tokenizer.encode, prompts))) // len(prompts)
    print(workload.describe(model, args))
    print(f"{len(prompts)} German prompts of {length} tokens, {len(arms)} arms, {args.new_tokens} new tokens")
    exact = workload.own_session(model).network.dtype == torch.float32
    model.generate(prompts[:2], max_new_tokens=2)  # warms up

    found, fast = timed(partial(model.sweep, prompts, arms, max_new_tokens=args.new_tokens))
    expected, slow = timed(partial(with_hooks, model, prompts, arms, args.new_tokens))
    theirs, ours = ([r.token_ids for arm in arms for r in result[arm]] for result in (expected, found))
    report(f"generate(), batch {ROWS}", slow, fast, theirs, ours, exact)

    unedited, fast = timed(partial(model.generate, prompts, max_new_tokens=args.new_tokens))
    theirs, slow = timed(partial(continuous, model, prompts, args.new_tokens))
    report("generate_batch(), unedited", slow, fast, theirs, [r.token_ids for r in unedited], exact)


if __name__ == "__main__":
    options = workload.parser(__doc__)
    options.add_argument("--prompts", type=int, default=16)
    options.add_argument("--arms", type=int, default=6)
    options.add_argument("--new-tokens", type=int, default=64)
    main(options.parse_args())
