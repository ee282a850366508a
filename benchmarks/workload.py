"""The model, prompts and edits that the model benchmarks share."""

import argparse
import ast
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import AutoModelForCausalLM, AutoTokenizer, Qwen2Config, Qwen2Tokenizer

from langspan.edit import Edit
from langspan.models.core.session import Session
from langspan.models.engines.local import LocalSession
from langspan.models.model import Model
from langspan.project import ROOT

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEYWORDS = {
    "bn": "উত্তর",
    "de": "Antwort",
    "en": "Answer",
    "es": "Respuesta",
    "fr": "Réponse",
    "ja": "答え",
    "ru": "Ответ",
    "sw": "Jibu",
    "te": "సమాధానం",
    "th": "คำตอบ",
    "zh": "答案",
}
QWEN_7B: dict[str, Any] = {
    "vocab_size": 152064,
    "hidden_size": 3584,
    "intermediate_size": 18944,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
    "max_position_embeddings": 32768,
}


def own_session(model: Model) -> LocalSession:
    """The loaded weights and engine of a model that runs in this process."""
    assert isinstance(model._session, LocalSession)
    return model._session


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--model", default=SMOLLM2, help="a hub id or a folder")
    options.add_argument(
        "--random-7b",
        type=int,
        nargs="?",
        const=28,
        metavar="BLOCKS",
        help="random weights of Qwen2.5-7B's shape (28 blocks) with --model's tokeniser",
    )
    options.add_argument("--dtype", choices=["float32", "bfloat16"])
    options.add_argument("--device")
    options.add_argument("--mgsm", type=Path, help="a folder of MGSM's files; by default they are downloaded")
    return options


def load_model(args: argparse.Namespace) -> Model:
    if not args.random_7b:
        return Model(args.model, dtype=args.dtype, device=args.device)
    with tempfile.TemporaryDirectory() as folder:
        tokenizer = AutoTokenizer.from_pretrained(args.model)
        save_random_model(Path(folder), QWEN_7B | {"num_hidden_layers": args.random_7b}, tokenizer)
        return Model(folder, dtype=args.dtype, device=args.device)


def save_random_model(folder: Path, shape: dict[str, Any], tokenizer: Any = None) -> None:
    """Of Qwen2.5's architecture. By default its tokeniser has a token for each byte."""
    if tokenizer is None:
        symbols = sorted(ByteLevel.alphabet())
        tokenizer = Qwen2Tokenizer(vocab={symbol: i for i, symbol in enumerate(symbols)}, merges=[])
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        config = Qwen2Config(**shape, eos_token_id=tokenizer.eos_token_id)
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def describe(model: Model, args: argparse.Namespace) -> str:
    network = own_session(model).network
    name = f"random Qwen2.5-7B shape, {model.layers} blocks" if args.random_7b else args.model
    on_gpu = network.device.type == "cuda"
    device = (
        torch.cuda.get_device_name(network.device) if on_gpu else f"{torch.get_num_threads()} CPU threads"
    )
    return f"{name}, {network.dtype}, {device}, {model.engine} engine"


def prompts(mgsm: Path | None, language: str, count: int, examples: int) -> list[str]:
    """The first `count` problems, each after the first `examples` worked examples."""
    lines = _mgsm_file(mgsm, f"mgsm_{language}.tsv").read_text(encoding="utf-8").splitlines()
    problems = [line.partition("\t")[0] for line in lines]
    worked = [f"{e['q']}\n{e['a']}" for e in _exemplars(mgsm)[language].values()][:examples]
    return ["\n\n".join([*worked, f"{problem}\n{KEYWORDS[language]}:"]) for problem in problems[:count]]


def _mgsm_file(folder: Path | None, name: str) -> Path:
    if folder:
        return folder / name
    from langspan.data import downloads

    path = ROOT / "resources" / "downloads" / "mgsm" / name
    if not path.exists():
        downloads.fetch("mgsm", name, path)
    return path


def _exemplars(folder: Path | None) -> dict[str, dict[str, dict[str, str]]]:
    if folder and (folder / "exemplars.json").exists():
        return json.loads((folder / "exemplars.json").read_text(encoding="utf-8"))
    module = ast.parse(_mgsm_file(folder, "exemplars.py").read_text(encoding="utf-8"))
    values = {
        ast.unparse(node.targets[0]): node.value for node in module.body if isinstance(node, ast.Assign)
    }
    return ast.literal_eval(values["MGSM_EXEMPLARS"])


def edited_arm(model: Model | Session, rank: int, seed: int) -> dict[int, Edit]:
    """The paper's schedule with random projections."""
    rng = np.random.default_rng(seed)
    middle, upper = round(10 * model.layers / 28), round(20 * model.layers / 28)

    def edit(block: int) -> Edit:
        basis = np.linalg.qr(rng.normal(size=(model.width, rank)))[0]
        return Edit(basis, basis, np.zeros(model.width), 0.3 if block < upper else -0.3)

    return {k: edit(k) for k in range(middle, model.layers)}


def edited_arms(model: Model, count: int) -> dict[str, dict[int, Edit]]:
    """Of rank 10. No two arms share an edited block."""
    return {f"arm-{i}": edited_arm(model, 10, i) for i in range(count)}
