"""Responses scored per second in each task, and growth on degenerate text.

`python -m benchmarks.scoring [COUNT]`: COUNT responses are scored on all cores, and a tenth of them on one.
"""

import json
import random
import sys
from collections.abc import Callable
from functools import cache, partial

import polars as pl
from joblib import cpu_count

from benchmarks.timing import timed
from langspan.data.languages import shipped_languages
from langspan.project import RESOURCES
from langspan.scoring import score, score_table

# For each task, the nth response's answer as it is written, and its gold answer.
ANSWERS: dict[str, Callable[[int], tuple[str, str]]] = {
    "number": lambda n: (str(n + 4), str(n + 4)),
    "choice": lambda n: (f"({'ABCD'[n % 4]})", "ABCD"[n % 4]),
    "text": lambda n: (f"Apollo {n}", f"apollo {n}"),
    "math": lambda n: (rf"\boxed{{{n}\sqrt{{2}}}}", rf"${n}\sqrt{{2}}$"),
    "none": lambda n: ("", ""),
}
DEGENERATE = ("7", "{", "1 ", "A. ", "\\boxed{", "$1+", "The answer is ", "Question: 1\n", "\u0e48\u0e38")
LONG = 300_000  # characters of degenerate text
VERIFIED = 200  # responses that Math-Verify must compare


@cache
def sentences(code: str) -> list[str]:
    lines = (RESOURCES / "demo" / "fit" / f"{code}.jsonl").read_bytes().splitlines()
    return [json.loads(line)["question"] for line in lines]


def synthetic_responses(count: int, answer: Callable[[int], tuple[str, str]]) -> pl.DataFrame:
    """Distinct five-step solutions in all 11 languages, from the demo corpus's sentences."""
    rng, languages = random.Random(0), list(shipped_languages().items())
    rows = []
    for n in range(count):
        (code, language), (written, gold) = languages[n % len(languages)], answer(n)
        steps = (f"{text} {n} + {k} = {n + k}" for k, text in enumerate(rng.sample(sentences(code), 5)))
        rows.append((code, gold, "\n".join([*steps, f"{language.keyword}: {written}"])))
    return pl.DataFrame(rows, schema=["language", "gold", "response"], orient="row")


def rate(responses: pl.DataFrame, task: str, rule: str, workers: int | None) -> float:
    """Responses a second. The first few are not timed: they load the identifiers and start Math-Verify."""
    score_table(responses.head(22), rule, task=task)
    scores, seconds = timed(lambda: score_table(responses.slice(22), rule, task=task, workers=workers))
    if not scores["correct"].all():
        raise AssertionError(f"the {rule} rule misread a synthetic response to the task {task}")
    return scores.height / seconds


def growth(task: str, unit: str) -> tuple[float, float]:
    """Seconds for a long run of `unit`, and how many times those for a tenth of it."""
    scored = partial(score, language="en", gold=ANSWERS[task](0)[1], task=task)
    short, long = (timed(partial(scored, unit * (size // len(unit))))[1] for size in (LONG // 10, LONG))
    return long, long / short


def main(count: int = 20_000) -> None:
    print(f"Responses a second: {count // 10:,} on one core, {count:,} on {cpu_count()}")
    for task, rule in (*((task, "robust") for task in ANSWERS), ("number", "paper")):
        responses = synthetic_responses(count if task == "number" else count // 10, ANSWERS[task])
        line = f"{task:7}{rule:7}{rate(responses.head(count // 10), task, rule, 1):7,.0f} on one core"
        if task == "number":
            line += f", {rate(responses, task, rule, None):,.0f} on all"
        print(f"{line}; {sum(map(len, responses['response'])) / responses.height:.0f} characters each")
    unlike = synthetic_responses(VERIFIED, lambda n: (rf"\boxed{{{n}\sqrt{{2}}}}", rf"\sqrt{{{2 * n * n}}}"))
    print(f"math   robust {rate(unlike, 'math', 'robust', 1):7,.0f} on one core, where Math-Verify compares")
    print(f"The slowest of {len(DEGENERATE)} kinds of degenerate text, {LONG:,} characters long")
    for task in ANSWERS:
        seconds, ratio, unit = max((*growth(task, unit), unit) for unit in DEGENERATE)
        print(f"{task:7}{seconds:5.2f} s, {ratio:4.1f}x a tenth of it: {unit!a}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
