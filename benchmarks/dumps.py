"""Activation dumps against a batched forward pass with `output_hidden_states`, and their memory."""

import argparse
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks import workload
from benchmarks.timing import peak_gigabytes, timed
from langspan.models.engines.local import DUMP_PROMPTS
from langspan.models.model import Model
from langspan.storage.activations import Activations

BATCH = 16


def dump(model: Model, prompts: Mapping[str, list[str]], folder: Path) -> list[Path]:
    paths = {language: folder / f"{language}.safetensors" for language in prompts}
    workload.own_session(model).dump_activations(prompts, paths, folder / "progress", {})
    return list(paths.values())


@torch.inference_mode()
def hidden_states(model: Model, prompts: list[str]) -> np.ndarray:
    """(prompts, layers, width). No logits, no cache, and padding on the right so that no mask is needed."""
    network, parts = workload.own_session(model).network, []
    for start in range(0, len(prompts), BATCH):
        rows = [
            torch.tensor(workload.own_session(model).tokenizer.encode(p))
            for p in prompts[start : start + BATCH]
        ]
        tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(network.device)
        states = network.base_model(tokens, output_hidden_states=True, use_cache=False).hidden_states
        parts.append(
            torch.stack([h[range(len(rows)), [len(row) - 1 for row in rows]] for h in states[1:]], 1)
        )
    return torch.cat(parts).float().cpu().numpy()


def main(args: argparse.Namespace, folder: Path) -> None:
    model = workload.load_model(args)
    print(workload.describe(model, args))
    for count in (DUMP_PROMPTS, 10 * DUMP_PROMPTS):  # first, since the peak never falls
        dump(model, {"en": [str(i) for i in range(count)]}, folder / str(count))
        print(f"Peak memory after a dump of {count:4} short prompts: {peak_gigabytes():.2f} GB")

    prompts = {code: workload.prompts(args.mgsm, code, args.problems, 0) for code in workload.KEYWORDS}
    paths, fast = timed(partial(dump, model, prompts, folder))
    expected, slow = timed(lambda: np.stack([hidden_states(model, texts) for texts in prompts.values()]))
    block = model.layers - 2  # the last of `hidden_states` has passed the final norm
    error = np.linalg.norm(Activations(paths).layer(block) - expected[:, :, block])
    print(
        f"{len(prompts)} languages x {expected.shape[1]} problems: {slow:.1f} s against {fast:.1f} s: "
        f"{slow / fast:.2f}x; relative difference {error / np.linalg.norm(expected[:, :, block]):.0e}"
    )


if __name__ == "__main__":
    options = workload.parser(__doc__)
    options.add_argument("--problems", type=int, default=10)
    with tempfile.TemporaryDirectory() as scratch:
        main(options.parse_args(), Path(scratch))
