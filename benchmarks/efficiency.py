"""Prefill and decode as a share of this machine's matrix-multiply rate, and ten times the problems."""

import argparse
from functools import partial
from typing import Any

import torch

from benchmarks import workload
from benchmarks.timing import peak_gigabytes, timed
from langspan.models.engines.fast.cpu import PackedLinear, packing_pays
from langspan.models.engines.fast.engine import shared_prefixes
from langspan.models.model import Model

PROMPTS, NEW_TOKENS = 16, 33


@torch.inference_mode()
def matmul_rate(network: Any) -> float:
    """The faster of the products that the engines use: on some CPUs the default one is far from the best."""
    size = 8192 if network.device.type == "cuda" else 2048
    linear = torch.nn.Linear(size, size, bias=False, device=network.device, dtype=network.dtype)
    rows = torch.randn_like(linear.weight)

    def rate(product: torch.nn.Module) -> float:
        return 2 * size**3 / timed(lambda: product(rows)[0, 0].item(), 10)[1]

    return max(rate(linear), rate(PackedLinear(linear)) if packing_pays(network) else 0)


def operations(model: Model, prompts: list[str], new: list[int]) -> tuple[float, float]:
    """Multiplications and additions that prefill and decode cannot avoid, with each prefix read once."""
    network, tokens = (
        workload.own_session(model).network,
        [tuple(workload.own_session(model).tokenizer.encode(p)) for p in prompts],
    )
    weights = 2 * sum(w.numel() for w in network.model.layers[0].parameters() if w.ndim == 2)
    per_key = 4 * network.model.layers[0].self_attn.q_proj.out_features
    head = 2 * network.lm_head.weight.numel()

    def read(start: int, stop: int) -> float:
        return (stop - start) * (weights + per_key * (start + stop) / 2)

    groups = shared_prefixes([t[:-1] for t in tokens])
    block = sum(read(0, g.prefix) + sum(read(g.prefix, len(tokens[i])) for i in g.members) for g in groups)
    decode = sum(model.layers * read(len(t), len(t) + n) + n * head for t, n in zip(tokens, new, strict=True))
    return (model.layers - 1) * block + len(prompts) * head, decode  # the last block's output is not needed


def main(args: argparse.Namespace) -> None:
    model = workload.load_model(args)
    network = workload.own_session(model).network
    rate = matmul_rate(network)
    print(f"{workload.describe(model, args)}\nMatrix multiply: {rate / 1e9:.0f} GFLOP/s")
    model.generate(["Warm up."], max_new_tokens=2)
    on_gpu = network.device.type == "cuda"
    peak = (lambda: torch.cuda.max_memory_allocated() / 1e9) if on_gpu else peak_gigabytes
    measured = []
    for count in (PROMPTS, 10 * PROMPTS):
        prompts = workload.prompts(args.mgsm, "de", count, 8)
        responses, whole = timed(partial(model.generate, prompts, max_new_tokens=NEW_TOKENS))
        measured.append((whole, peak()))
        _, first = timed(partial(model.generate, prompts, max_new_tokens=1))
        steps = [min(len(response.token_ids), NEW_TOKENS - 1) for response in responses]
        prefill, decode = operations(model, prompts, steps)
        print(
            f"{len(prompts):4} prompts: {whole:5.1f} s, peak {measured[-1][1]:.2f} GB; "
            f"prefill at {prefill / first / rate:.0%} of that rate, "
            f"decode at {decode / (whole - first) / rate:.0%}"
        )
    (short, small), (long, large) = measured
    print(f"The larger run takes {long / short:.1f}x the time and {large / small:.1f}x the memory")


if __name__ == "__main__":
    main(workload.parser(__doc__).parse_args())
