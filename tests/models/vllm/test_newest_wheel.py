"""What langspan uses of vLLM's insides is still in its newest release, which the tests cannot run."""

import ast
import subprocess
import sys
import zipfile

import pytest

from langspan.models.engines.vllm.session import OPTIONS

pytestmark = pytest.mark.many_starts

RUNNER = "add_requests prepare_inputs req_states max_num_reqs max_num_tokens get_model compute_logits"
BATCH = "idx_mapping_np num_scheduled_tokens positions input_ids"
ARGUMENTS = """model dtype tensor_parallel_size worker_cls additional_config skip_tokenizer_init
    generation_config enable_prefix_caching max_model_len max_logprobs kv_cache_memory_bytes enable_lora
    max_lora_rank max_loras """ + " ".join(OPTIONS)
SAMPLING = """temperature top_p top_k seed max_tokens stop_token_ids ignore_eos detokenize output_kind
    extra_args allowed_token_ids logprobs logprob_token_ids"""
# A file, and a class in it or else "" for the module → the methods, fields and attributes that it must have.
USED = {
    ("v1/worker/gpu/model_runner.py", "GPUModelRunner"): RUNNER,
    ("v1/worker/cpu/standalone_model_runner.py", "StandaloneCPUModelRunner"): RUNNER,
    ("v1/worker/gpu/input_batch.py", "InputBatch"): BATCH,
    ("v1/worker/cpu/input_batch.py", "InputBatch"): BATCH,
    ("v1/worker/gpu/states.py", "RequestState"): "req_id_to_index",
    ("v1/worker/gpu_worker.py", "Worker"): "load_model model_runner",
    ("v1/worker/cpu_worker.py", "CPUWorker"): "model_runner",
    ("v1/core/sched/output.py", "SchedulerOutput"): "scheduled_new_reqs",
    ("v1/core/sched/output.py", "NewRequestData"): "req_id sampling_params",
    ("v1/engine/llm_engine.py", "LLMEngine"): "from_engine_args add_request step collective_rpc vllm_config",
    ("v1/metrics/stats.py", "RequestStateStats"): "num_preemptions",
    ("engine/arg_utils.py", "EngineArgs"): ARGUMENTS,
    ("sampling_params.py", "SamplingParams"): SAMPLING,
    ("config/model.py", "ModelConfig"): "get_hidden_size get_vocab_size hf_text_config",
    ("config/cache.py", "CacheConfig"): "num_gpu_blocks block_size",
    ("inputs/llm.py", ""): "prompt_token_ids cache_salt",
    ("lora/request.py", ""): "LoRARequest",
    ("usage/usage_lib.py", "UsageContext"): "LLM_CLASS",
    ("utils/torch_utils.py", ""): "async_tensor_h2d",
    ("envs.py", ""): "VLLM_ENABLE_V1_MULTIPROCESSING VLLM_RAISE_ON_LOGIT_NANS VLLM_CACHE_ROOT",
}


def names_in(source, owner):
    tree = ast.parse(source)
    scopes = [node for node in tree.body if getattr(node, "name", None) == owner] if owner else [tree]
    nodes = [node for scope in scopes for node in ast.walk(scope)]
    return {getattr(node, field, None) for node in nodes for field in ("name", "attr", "id")}


def test_nothing_that_we_use_has_gone(tmp_path):
    download = ["download", "--no-deps", "--only-binary", ":all:", "--dest", tmp_path, "vllm"]
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *download], check=True)
    (file,) = tmp_path.glob("vllm-*.whl")
    gone = []
    with zipfile.ZipFile(file) as wheel:
        for (path, owner), used in USED.items():
            source = wheel.read(f"vllm/{path}") if f"vllm/{path}" in wheel.namelist() else ""
            gone += [f"{path}: {owner}.{name}" for name in set(used.split()) - names_in(source, owner)]
    assert not gone, f"{file.name} no longer has:\n" + "\n".join(sorted(gone))
