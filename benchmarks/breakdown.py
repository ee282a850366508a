"""Where a CPU's time goes in the fast engine, and the least that its arithmetic could take."""

import argparse
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest.mock import patch

from benchmarks import workload
from benchmarks.efficiency import matmul_rate, operations
from benchmarks.timing import timed
from langspan.models.engines.fast import decode, kv_cache, prefill
from langspan.models.engines.fast.cpu import Product
from langspan.models.engines.fast.engine import ModelRunner

PARTS = ("weights", "attention")


class Clock:
    """Adds up the seconds of wrapped functions, by phase and part."""

    def __init__(self) -> None:
        self.seconds: dict[str, Counter[str]] = {"prefill": Counter(), "decode": Counter()}
        self._phase = "decode"

    def wrap(self, part: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def wrapped(*arguments: Any, **options: Any) -> Any:
            outer = self._phase
            self._phase = "prefill" if part == "all" else outer
            result, seconds = timed(partial(function, *arguments, **options))
            self.seconds[self._phase].update({part: seconds})
            self._phase = outer
            return result

        return wrapped


def main(args: argparse.Namespace) -> None:
    model = workload.load_model(args)
    if not getattr(getattr(workload.own_session(model).engine, "blocks", None), "fused", False):
        print("Skipped: it times the fast engine's fused blocks, which need float32 on an x86 CPU.")
        return
    prompts, rate = (
        workload.prompts(args.mgsm, "de", args.prompts, 8),
        matmul_rate(workload.own_session(model).network),
    )
    model.generate(prompts[:2], max_new_tokens=2)  # warms up
    clock = Clock()
    targets: list[tuple[str, Any, str]] = [
        ("all", ModelRunner, "prefill"),
        ("weights", Product, "__call__"),
    ]
    targets += [("attention", module, "attend") for module in (decode, kv_cache, prefill)]
    with ExitStack() as patches:
        for part, owner, name in targets:
            patches.enter_context(patch.object(owner, name, clock.wrap(part, getattr(owner, name))))
        responses, whole = timed(partial(model.generate, prompts, max_new_tokens=args.new_tokens))
    clock.seconds["decode"].update({"all": whole - clock.seconds["prefill"]["all"]})
    needed = operations(model, prompts, [min(len(r.token_ids), args.new_tokens - 1) for r in responses])
    print(f"{workload.describe(model, args)}\nMatrix multiply: {rate / 1e9:.0f} GFLOP/s")
    print(f"{'seconds':8}{'all':>10}{'weights':>10}{'attention':>10}{'the rest':>10}{'at best':>10}")
    for (phase, spent), count in zip(clock.seconds.items(), needed, strict=True):
        kernels = [spent[part] for part in PARTS]
        row = spent["all"], *kernels, spent["all"] - sum(kernels), count / rate
        print(f"{phase:8}" + "".join(f"{seconds:10.1f}" for seconds in row))


if __name__ == "__main__":
    options = workload.parser(__doc__)
    options.add_argument("--prompts", type=int, default=48)
    options.add_argument("--new-tokens", type=int, default=64)
    main(options.parse_args())
