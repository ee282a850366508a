"""LoRA adapters as arms on one loaded model, against as many system prompts as arms, in CPU seconds."""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from benchmarks import workload
from langspan.data.generation import Decoding, Request
from langspan.models.backend import in_order


def save_adapters(args: argparse.Namespace, folder: Path) -> list[str]:
    """Random adapters on every linear layer, weak enough to leave the responses about as long."""
    torch.manual_seed(0)
    config = LoraConfig(r=args.rank, target_modules="all-linear")
    network = get_peft_model(AutoModelForCausalLM.from_pretrained(args.model), config)
    folders = [str(folder / f"checkpoint-{i}") for i in range(args.arms)]
    for own in folders:
        for name, weight in network.named_parameters():
            if "lora_B" in name:
                torch.nn.init.normal_(weight, std=0.005)
        network.save_pretrained(own)
    return folders


def main(args: argparse.Namespace, folder: Path) -> None:
    model = workload.load_model(args)
    print(workload.describe(model, args))
    asked = [Request(prompt) for prompt in workload.prompts(args.mgsm, "de", args.prompts, 0)]
    systems = [f"{i}. Solve the problem step by step, and reply in German." for i in range(args.arms)]
    sides = {
        "prompts": [replace(r, system=system) for system in systems for r in asked],
        "adapters": [
            replace(r, system=systems[0], adapter=a) for a in save_adapters(args, folder) for r in asked
        ],
    }
    model.generate([asked[0].prompt], max_new_tokens=2)  # warms up
    seconds = {}
    for name, requests in sides.items():
        start = time.process_time()
        responses = in_order(model._session.generate(requests, {}, Decoding(args.new_tokens), None))
        seconds[name] = time.process_time() - start
        tokens = sum(len(response.token_ids) for response in responses)
        print(f"{args.arms} {name} x {len(asked)} problems: {seconds[name]:.1f} CPU s for {tokens} tokens")
    ratio = seconds["adapters"] / seconds["prompts"]
    print(f"Adapters of rank {args.rank}, their loading included, take {ratio:.2f} times as long")


if __name__ == "__main__":
    options = workload.parser(__doc__)
    options.add_argument("--arms", type=int, default=10)
    options.add_argument("--rank", type=int, default=8)
    options.add_argument("--prompts", type=int, default=8)
    options.add_argument("--new-tokens", type=int, default=64)
    with tempfile.TemporaryDirectory() as scratch:
        main(options.parse_args(), Path(scratch))
