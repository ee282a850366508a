"""The decoding steps that the real scheduler takes for one of the paper's sampled jobs on a 40 GB GPU.

No model runs: each request ends at the length of a real DeepSeek-R1-Distill-Qwen-7B response to its
problem. The counts do not depend on the machine.
"""

import argparse
import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from transformers import AutoTokenizer

from benchmarks import workload
from langspan.data.generation import Decoding
from langspan.models.core.work import Arm, Job, TokenRequest, Tokens, batched
from langspan.models.engines.fast.engine import plan
from langspan.models.engines.fast.kv_cache import KVCache, Scheduled
from langspan.models.engines.fast.scheduler import Scheduler
from langspan.project import ROOT

LIMIT, END = 16_384, 0
BUDGETS = {"R1-Distill-7B": 196_608, "Qwen3-8B": 65_536}  # `devices.token_budget` beside their weights
DRAINED_FILLS, DRAINED_ROOM = 4, 2048  # a drained batch fills the budget this often, at this room a request


class Replay:
    """Stands for a model: ends each request at a given length, and notes the most tokens ever cached."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self._lengths, self.peak = lengths, 0

    def prefill(self, requests: Sequence[Scheduled], caches: Sequence[KVCache]) -> list[int]:
        return [END if len(r.request.output) == self._lengths[r.request.seed] else 1 for r in requests]

    def decoder(self, caches: Sequence[KVCache]) -> Callable[[], list[int]]:
        requests = [r for cache in caches for r in cache.requests]

        def step() -> list[int]:
            self.peak = max(self.peak, sum(cache.slots * cache.capacity for cache in caches))
            return self.prefill(requests, caches)

        return step


def simulate(
    prompts: Sequence[Tokens], lengths: Sequence[int], budget: int, *, drained: bool
) -> tuple[int, str]:
    """The steps taken, and a line on them. `drained` ends each batch before it starts the next."""
    job = Job(prompts, [Arm(("",), ("",), {})], Decoding(LIMIT), frozenset([END]))
    requests = [TokenRequest(i, 0, seed=i) for i in range(len(prompts))]
    queue, runner = plan(job, requests, budget)[1], Replay(lengths)
    scheduler = Scheduler(runner.prefill, runner.decoder, job, budget, "cuda")
    if drained:
        scheduler.reserve = DRAINED_ROOM
    batches = batched(queue, DRAINED_FILLS * budget, get_len=lambda r: r.own + DRAINED_ROOM)
    for batch in batches if drained else [tuple(queue)]:
        for _ in scheduler.run(batch):
            pass
    if [len(request.output) for request in requests] != lengths:
        raise SystemExit("A request did not end at its length.")
    return scheduler.steps, (
        f"{scheduler.steps:7} steps of {sum(lengths) / scheduler.steps:5.1f} requests, "
        f"{scheduler.preemptions:4} preemptions, {scheduler.recomputed:8} tokens read again, "
        f"KV caches at most {runner.peak / budget:.0%} of the budget"
    )


def workload_of(args: argparse.Namespace) -> tuple[list[Tokens], list[int]]:
    """Eight-example prompts in every language, and the tokens of the response to each one's problem."""
    tokenizer, prompts, texts = AutoTokenizer.from_pretrained(args.tokenizer), [], []
    for language in workload.KEYWORDS:
        prompts += workload.prompts(args.mgsm, language, args.problems, 8)
        for row in json.loads((args.responses / f"{language}.json").read_bytes())[: args.problems]:
            closed = row["reasoning"] != row["response"]
            texts.append(row["reasoning"] + row["response"] * closed)
    lengths = [min(len(tokens), LIMIT) for tokens in tokenizer(texts, verbose=False)["input_ids"]]
    return list(map(tuple, tokenizer(prompts, verbose=False)["input_ids"])), lengths


def main(args: argparse.Namespace) -> None:
    if not args.responses.is_dir():
        print(f"Skipped: it needs the real responses in {args.responses}.")
        return
    logging.disable(logging.WARNING)
    prompts, lengths = workload_of(args)
    long = sum(length > LIMIT // 2 for length in lengths)
    print(f"{len(prompts)} requests, {sum(lengths)} new tokens, {long} responses of over {LIMIT // 2}")
    for model, budget in BUDGETS.items():
        (before, drained), (after, queued) = (
            simulate(prompts, lengths, budget, drained=d) for d in (True, False)
        )
        print(f"{model}'s budget, {budget} tokens: {before / after:.2f}x fewer steps")
        print(f"  drained batches {drained}\n  one queue       {queued}")


if __name__ == "__main__":
    shared = ROOT.parent / "shared" / "data"
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--responses", type=Path, default=shared / "responses/r1_distill_7b/baseline")
    options.add_argument("--mgsm", type=Path, default=shared / "mgsm", help="a folder of MGSM's files")
    options.add_argument("--tokenizer", default="ibm-granite/granite-4.0-350m", help="counts the tokens")
    options.add_argument("--problems", type=int, default=178, help="in each language")
    main(options.parse_args())
