"""`make bench-gpu`: checks parity on random weights, and times the paper's kinds of job beside stock vLLM.

It downloads nothing. Prompts are random tokens, of lengths assumed for Qwen2.5's tokeniser, and each response
runs to its limit, so both sides do the same work. Stock vLLM is `LLM.generate`, unedited. On a GPU it has its
own defaults, but that neither side handles text. Ours runs first, and so finds nothing compiled.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from string import ascii_letters
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import workload
from benchmarks.timing import timed
from langspan.cluster.costs import Throughput
from langspan.cluster.plan import Plan
from langspan.config import load_study
from langspan.data.generation import Decoding, Script
from langspan.errors import InputError
from langspan.models.core.devices import release_memory
from langspan.models.core.script_mask import script_mask
from langspan.models.core.work import Job, TokenRequest, Tokens, checked_arm
from langspan.models.engines.local import LocalSession
from langspan.models.engines.vllm.environment import Environment, usable_environment
from langspan.models.engines.vllm.session import CPU_VARIABLES, VllmSession
from langspan.models.keeper import cause_of_death
from langspan.models.options import ModelOptions

TARGET = 0.95  # of stock vLLM's speed
GERMAN, THAI, SAMPLED, DUMP, START = "grid, German", "grid, Thai", "sampled run", "dump", "start"
WARM_UPS = ("greedy warm-up", "sampled warm-up")
LENGTHS = {GERMAN: (1100, 80), THAI: (1900, 140)}  # tokens of eight worked examples, and of a problem
DUMPED_LENGTH = 200
CELLS, RANK = 37, 10  # vLLM is started with room for so many arms, as for the paper's grid
CPU_TOKENS = 32_768


@dataclass(frozen=True)
class Size:
    """A model's `shape`, and how much work it gets. Prompts have `length` times the real lengths."""

    shape: dict[str, int]
    problems: int  # of each arm
    arms: int
    greedy_tokens: int
    sampled_tokens: int
    length: float = 1


SMALL = {"hidden_size": 896, "intermediate_size": 4864, "num_attention_heads": 14, "num_key_value_heads": 2}
TINY = {"hidden_size": 128, "intermediate_size": 256, "num_attention_heads": 4, "num_key_value_heads": 2}
SIZES = {
    "7b": Size(workload.QWEN_7B | {"num_hidden_layers": 28}, 250, 3, 200, 1024),
    "0.5b": Size(SMALL | {"num_hidden_layers": 24, "vocab_size": 151936}, 8, 3, 48, 96, 0.25),
    "tiny": Size(TINY | {"num_hidden_layers": 4, "vocab_size": 512}, 4, 2, 8, 8, 0.05),
}
Outputs = list[list[int]]


def make_jobs(size: Size, session: VllmSession) -> dict[str, Job]:
    random = Random(0)

    def tokens(count: int) -> Tokens:
        return tuple(random.choices(range(256), k=round(count * size.length)))

    def job(edits: list[Any], lengths: tuple[int, int], count: int, decoding: Decoding) -> Job:
        examples, arms = (
            tokens(lengths[0]),
            [checked_arm("", e, session.layers, session.width) for e in edits],
        )
        return Job([examples + tokens(lengths[1]) for _ in range(count)], sorted(arms), decoding, frozenset())

    edits = [workload.edited_arm(session, RANK, seed) for seed in range(size.arms)]
    greedy, sampled = Decoding(size.greedy_tokens), Decoding(size.sampled_tokens, 0.6, 0.95, 20)
    return {
        WARM_UPS[0]: job(edits, LENGTHS[GERMAN], 4, replace(greedy, max_new_tokens=4)),
        **{name: job(edits, lengths, size.problems, greedy) for name, lengths in LENGTHS.items()},
        WARM_UPS[1]: job([{}], LENGTHS[GERMAN], 4, replace(sampled, max_new_tokens=4)),
        SAMPLED: job([{}], LENGTHS[GERMAN], size.problems // 2, sampled),
    }


def requests_of(job: Job) -> list[TokenRequest]:
    return [TokenRequest(p, arm, seed=p) for arm in range(len(job.arms)) for p in range(len(job.prompts))]


def run(session: VllmSession, job: Job) -> Outputs:
    requests = requests_of(job)
    list(session.steps(job, requests))
    return [request.output for request in requests]


def for_stock(job: Job) -> list[dict[str, Any]]:
    """Each arm but the first gets another first token, since edited arms cannot share a cached prefix."""
    decoding, requests = job.decoding, []
    for request in requests_of(job):
        first, *rest = job.prompts[request.prompt]
        own = {"prompt": [first + request.arm, *rest], "max_tokens": decoding.max_new_tokens}
        own |= {"temperature": decoding.temperature}
        if not decoding.greedy:
            own |= {"top_p": decoding.top_p, "top_k": decoding.top_k, "seed": request.seed}
        requests.append(own)
    return requests


def time_stock(environment: Environment, model: Path, jobs: dict[str, Any]) -> tuple[dict[str, float], Any]:
    arguments, variables = {"model": str(model), "skip_tokenizer_init": True}, environment.variables()
    if not environment.cuda:  # by default it would compile for minutes, and take nearly all memory
        arguments |= {"enforce_eager": True, "kv_cache_memory_bytes": 2**30, "dtype": "float32"}
        arguments |= {"block_size": 32}
        variables = CPU_VARIABLES | variables
    asked, answer = model / "asked.json", model / "answer.json"
    asked.write_text(json.dumps({"arguments": arguments, "jobs": jobs}))
    program = Path(__file__).with_name("stock_vllm.py")
    command: list[Path | str] = [environment.python, "-P", program, asked, answer]
    done = subprocess.run(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise InputError(f"Stock vLLM failed. {cause_of_death(done.stdout)}")
    found = json.loads(answer.read_text())
    return found["seconds"], found["outputs"]


def paper_hours(rates: dict[str, float], start: float) -> float:
    """Each of the paper's jobs at the rate of its kind. A rate of new tokens has paid for the prompts too."""
    paper, hours = load_study({"preset": "paper"}), 0.0
    greedy = Throughput(prefill=1e12, decode=2 / (1 / rates[GERMAN] + 1 / rates[THAI]), start=start)
    kinds = {
        "activations": Throughput(prefill=rates[DUMP]),
        "grid": greedy,
        "run": greedy.model_copy(update={"decode": rates[SAMPLED]}),
    }
    for stage, throughput in kinds.items():
        plan = Plan(paper, throughput)
        jobs = [job for job in plan.jobs if job.stage.split()[0] == stage]
        assert jobs, f"The plan has no stage {stage}."
        hours += sum(plan.hours(job) + plan.start_hours(job) for job in jobs)
    return hours


def table(tokens: dict[str, int], ours: dict[str, float], stock: dict[str, float]) -> Sequence[str]:
    lines = ["| Job | Tokens | Stock vLLM | Ours | Our speed |", "|---|---|---|---|---|"]
    for name in (*tokens, START):
        count, ratio = f"{tokens[name]:,}" if name in tokens else "", stock[name] / ours[name]
        short = f", under {TARGET}×" if ratio < TARGET else ""
        lines.append(f"| {name} | {count} | {stock[name]:.1f} s | {ours[name]:.1f} s | {ratio:.2f}×{short} |")
    return lines


def main(name: str | None, folder: Path) -> None:
    environment = usable_environment(None)
    name = name or ("7b" if environment.cuda else "tiny")
    size, ours, outputs = SIZES[name], {}, {}
    workload.save_random_model(folder, size.shape)
    release_memory()
    options = ModelOptions(
        str(folder), chat_template=False, batch_tokens=None if environment.cuda else CPU_TOKENS
    )

    with closing(VllmSession(options)) as session:
        jobs, tokenizer = make_jobs(size, session), session.tokenizer
        _, ours[START] = timed(partial(session.start, [workload.edited_arm(session, RANK, 0)] * CELLS))
        print(f"The proof passes; its errors are {session.proof_errors}.", file=sys.stderr)
        mask = script_mask(Script(("Thai",)), tokenizer.spellings(), tokenizer.control_tokens())
        run(session, replace(jobs[WARM_UPS[0]], mask=mask, prompts=[(1, 2)]))  # fails at a forbidden token
        error, ran_on, runner = max(session.proof_errors), session.ran_on(), session.started["runner"]
        for job in jobs:
            if job == WARM_UPS[1]:  # the paper's sampled runs have no edits, so their vLLM has no hooks
                session.close()
            outputs[job], ours[job] = timed(partial(run, session, jobs[job]))
            print(f"{job}: {ours[job]:.1f} s", file=sys.stderr)

    length = round(DUMPED_LENGTH * size.length)
    texts = ["".join(Random(seed).choices(ascii_letters, k=length)) for seed in range(2 * size.problems)]
    dumped = [tokenizer.encode(text) for text in texts]
    asked = {job: for_stock(jobs[job]) for job in jobs}
    asked[DUMP] = [{"prompt": prompt, "max_tokens": 1, "temperature": 0} for prompt in dumped]
    stock, theirs = time_stock(environment, folder, asked)

    local = LocalSession(replace(options, engine="fast", device="cuda" if environment.cuda else "cpu"))
    local.activations(texts[:4])  # warms up; loading has proven this engine too
    _, ours[DUMP] = timed(partial(local.activations, texts))

    tokens = {job: sum(map(len, outputs[job])) for job in (GERMAN, THAI, SAMPLED)}
    if any(sum(map(len, theirs[job])) != count for job, count in tokens.items()):
        raise InputError("The two sides wrote different numbers of tokens.")
    tokens[DUMP] = sum(map(len, dumped))
    print(
        f"\n`make bench-gpu`: random weights of the shape {name} in {ran_on['dtype']}, on {ran_on['device']},"
    )
    print(f"with vLLM {environment.version} and its model runner {runner}. Each side is timed once.")
    print(f"Edits in vLLM agree with transformers' to {error:.1%} of their effect.\n")
    print(*table(tokens, ours, stock), sep="\n")
    print("\nTokens are new ones, but for the dump, which is set against vLLM's reading of the same prompts.")
    hours = paper_hours({job: count / ours[job] for job, count in tokens.items()}, ours[START])
    caveat = "or more, as its samples run longer" if name == "7b" else "which holds only for the shape 7b"
    print(f"At these rates the paper takes {hours:,.0f} GPU hours, {caveat}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, help="by default 7b on a GPU, and else tiny")
    try:
        with TemporaryDirectory(prefix="langspan-bench-") as scratch:
            main(parser.parse_args().size, Path(scratch))
    except InputError as refusal:
        sys.exit(str(refusal))
