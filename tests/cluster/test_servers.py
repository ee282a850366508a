"""The completions backend against real servers, with the local engine as the reference."""

import json
import os
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import langspan
from langspan.data.generation import Decoding, Request
from langspan.errors import InputError
from langspan.models import checkpoints
from langspan.models.backend import in_order
from langspan.models.opening import open_backend
from langspan.models.servers.launch import running_server
from langspan.project import RESOURCES
from langspan.study.server import ServerSettings
from tiny import save_tiny_model

pytestmark = pytest.mark.cluster

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
GREEDY, SAMPLED = Decoding(16), Decoding(16, temperature=1.0, top_p=0.95, top_k=20)
LOOPBACK = ["--host", "127.0.0.1", "--port", "{port}"]
PROMPTS = [
    json.loads((RESOURCES / "demo" / "eval" / f"{code}.jsonl").read_text("utf-8").splitlines()[0])["question"]
    for code in ("en", "de", "es", "zh")
] + ["Say hello."]
REQUESTS = [Request(prompt, seed=i) for i, prompt in enumerate(PROMPTS)]


def generate(settings, record, requests, decoding, folder):
    with open_backend(record, thinking=None, server=settings) as backend:
        return in_order(backend.generate(requests, {}, decoding, folder))


def check_against_the_local_engine(settings, record, folder):
    def served(decoding, name, requests=REQUESTS):
        return generate(settings, record, requests, decoding, folder / name)

    local = langspan.Model(record["path"], dtype="float32").generate(PROMPTS, max_new_tokens=16)
    greedy = served(GREEDY, "greedy")
    assert [(r.text, r.truncated, r.reasoning_open) for r in greedy] == [
        (r.text, r.truncated, r.reasoning_open) for r in local
    ]
    sampled = served(SAMPLED, "sampled")
    assert [r.text for r in sampled] != [r.text for r in local]
    assert served(SAMPLED, "backwards", REQUESTS[::-1]) == sampled[::-1]


def test_transformers_serve_adds_no_second_bos_and_none_of_the_checkpoints_sampling(tmp_path):
    pytest.importorskip("uvicorn", reason="needs transformers[serving]")
    shipped = {"do_sample": True, "temperature": 1.5, "top_k": 5, "repetition_penalty": 5.0}
    folder = save_tiny_model(tmp_path / "model", "llama", generation=shipped)
    core = json.loads((folder / "tokenizer.json").read_text())
    for token in core["added_tokens"]:
        token["special"] &= "think>" not in token["content"]  # as in R1-Distill
    (folder / "tokenizer.json").write_text(json.dumps(core))
    record = checkpoints.fetch(str(folder))
    with running_server(ServerSettings(kind="transformers"), folder, tmp_path / "log") as url:
        check_against_the_local_engine(ServerSettings(kind="transformers", url=url), record, tmp_path)
        with pytest.raises(InputError, match=r"refused.*\n.*server\.kind"):
            generate(ServerSettings(url=url), record, REQUESTS, GREEDY, tmp_path / "wrong")


@pytest.mark.skipif("LANGSPAN_VLLM" not in os.environ, reason="needs vLLM's environment in LANGSPAN_VLLM")
def test_vllm_by_its_usual_command_answers_as_the_local_engine_does(tmp_path, monkeypatch):
    monkeypatch.setenv("VLLM_CPU_KVCACHE_SPACE", "1")  # GiB; a CPU build would take nearly all memory
    record, settings = checkpoints.fetch(SMOLLM), ServerSettings(environment=os.environ["LANGSPAN_VLLM"])
    folder = checkpoints.located(record["path"], record["revision"], offline=True)
    with running_server(settings, folder, tmp_path / "log", "float32") as url:
        running = ServerSettings(url=url, model=str(folder))
        check_against_the_local_engine(running, record, tmp_path)
        # It accepts llama.cpp's spelling without a word.
        with pytest.raises(InputError, match="ignores the repetition penalty"):
            generate(
                running.model_copy(update={"kind": "llama.cpp"}), record, REQUESTS, GREEDY, tmp_path / "wrong"
            )


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp")
def test_llama_cpp_answers_as_the_local_engine_does(tmp_path):
    record = checkpoints.fetch(SMOLLM)
    folder = checkpoints.located(record["path"], record["revision"], offline=True)
    weights = write_gguf(folder, tmp_path / "model.gguf")
    own_defaults = ["--repeat-penalty", "5", "--temp", "1.5", "--min-p", "0.5"]
    exact = ["--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off"]
    command = [
        "llama-server",
        "--model",
        str(weights),
        "--ctx-size",
        "1024",
        *LOOPBACK,
        *own_defaults,
        *exact,
    ]
    with running_server(ServerSettings(command=command), Path(), tmp_path / "log") as url:
        check_against_the_local_engine(ServerSettings(kind="llama.cpp", url=url), record, tmp_path)
        # It accepts vLLM's spelling without a word, and would apply its own penalty.
        with pytest.raises(InputError, match="ignores the repetition penalty"):
            generate(ServerSettings(url=url), record, REQUESTS, GREEDY, tmp_path / "wrong")


def write_gguf(folder, path):
    """SmolLM2 in llama.cpp's format, in float32."""
    gguf = pytest.importorskip("gguf")
    config = json.loads((folder / "config.json").read_text())
    core = json.loads((folder / "tokenizer.json").read_text("utf-8"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    tokens = sorted(core["model"]["vocab"], key=core["model"]["vocab"].get)
    special = {token["content"] for token in core["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in core["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(True)  # a prompt sent as text would gain a token

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the halves that RoPE pairs
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).transpose(1, 2).reshape(tensor.shape)
        writer.add_tensor(names.get_name(name, (".weight",)), tensor.to(torch.float32).numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
