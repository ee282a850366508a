"""A model inside vLLM."""

import hashlib
import json
import os
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn, cast

import numpy as np
import torch

from langspan.data.generation import Prompt
from langspan.errors import InputError, log
from langspan.models import adapters, checkpoints
from langspan.models.core import devices, proof
from langspan.models.core.loading import load_network
from langspan.models.core.script_mask import BANNED, state_after
from langspan.models.core.session import Session
from langspan.models.core.work import Job, Steps, TokenRequest
from langspan.models.engines.local import LocalSession
from langspan.models.engines.vllm import slots
from langspan.models.engines.vllm.environment import INSIDE, usable_environment
from langspan.models.engines.vllm.process import Message, VllmProcess
from langspan.models.engines.vllm.slots import BlockEdits, Layout, write_job, write_zero_adapter
from langspan.models.gpus import gpu_share, memory_bytes
from langspan.models.options import ModelOptions
from langspan.storage.digests import files_digest

OPTIONS_VARIABLE = "LANGSPAN_VLLM_OPTIONS"
# Those of vLLM's arguments that can change a response only by rounding.
OPTIONS = (
    *("block_size", "disable_custom_all_reduce", "enforce_eager", "gpu_memory_utilization"),
    *("max_num_batched_tokens", "max_num_seqs"),
)
LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # that vLLM can be started for
MOST_ADAPTERS = 16  # in one batch; more take turns
PROOF_TOKENS = 12
GPU_MEMORY, WORKING_BYTES = 0.92, 4e9  # the share that vLLM may fill; assumed, for its graphs and activations
CPU_VARIABLES = {
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",  # jobs side by side would all be bound to the first cores
    # glibc would hand each step's large tensors back to the kernel, and fault their pages in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**31),
}


class VllmSession(Session):
    """vLLM starts at the first call, with hooks on the blocks that its arms edit, or on `every_block`."""

    engine_name = "vllm"

    def __init__(self, options: ModelOptions) -> None:
        environment = self._environment = usable_environment(options.device)
        self._on_gpu = bool(environment.cuda)
        # On a CPU, compiling takes minutes and gains nothing.
        self._chosen = {"enforce_eager": not self._on_gpu} | _options()
        self._sparse = self._chosen["enforce_eager"] and not self._on_gpu
        self.device_name = "cuda" if self._on_gpu else "cpu"
        self.dtype = getattr(torch, options.dtype or ("bfloat16" if self._on_gpu else "float32"))
        super().__init__(options)
        if (heads := self.tokenizer.config.get_text_config().num_attention_heads) % options.gpus:
            raise InputError(f"gpus must divide the {heads} attention heads of {options.path}.")
        dtype, files = self.ran_on()["dtype"], self.file_states(self.folder)
        self.identity = {"engine": "vllm", "version": environment.version, "dtype": dtype, "files": files}
        self._running = ExitStack()
        weakref.finalize(self, self._running.close)
        self._process: VllmProcess | None = None  # while it waits for a job
        self._layout, self._numbers = Layout(), count(1)  # of adapters
        self._loras: dict[Path | None, tuple[str, int, str]] = {}  # proven ones: a name, number and folder
        self._second = 1  # whether the second tensor that a block returns is a part of its output
        self.started: Message = {}  # vLLM's `device`, `runner`, `context` and `kv_tokens`
        self.proof_errors: list[float] = []
        self.last_job: Message = {}  # its `preemptions`, and the `most_arms` that were loaded at once

    def budget(self) -> int:
        return int(self.started["kv_tokens"])

    def close(self) -> None:
        """Stop vLLM. A further call starts it again."""
        self._process = None
        self._running.close()

    def activations(self, prompts: Sequence[Prompt]) -> np.ndarray:
        """vLLM does not give them. It makes room for langspan's own engine, for the length of the call."""
        if self._process:
            log.warning("vLLM stops while activations are read, and starts again when it is next needed.")
            self.close()
        options = replace(self.options, dtype=self.ran_on()["dtype"], device=None if self._on_gpu else "cpu")
        found = LocalSession(options).activations(prompts)
        devices.release_memory()
        return found

    def _refuse(self, reason: str) -> NoReturn:
        raise InputError(f"{self.options.path} cannot run in vLLM: {reason}. Choose the engine auto.")

    def steps(self, job: Job, requests: Sequence[TokenRequest]) -> Steps:
        if job.needs_hooks:
            self._refuse(job.needs_hooks)
        queue = [request for request in requests if not request.finished]
        if not queue:
            return
        job = replace(job, arms=[replace(arm, adapter=arm.adapter or self.adapter) for arm in job.arms])
        edits = [cast(BlockEdits, arm.edits) for arm in job.arms]
        self.start(edits, [arm.adapter for arm in job.arms if arm.adapter])
        longest = max(len(job.prompts[request.prompt]) for request in queue) + job.decoding.max_new_tokens
        if longest > self.started["context"]:
            raise InputError(
                f"A request may reach {longest} tokens, and vLLM has memory for {self.started['context']}: "
                "raise `batch_tokens` if it is set, use more `gpus`, or lower max_new_tokens."
            )
        yield from self._run(job, queue)
        log.info("vLLM: %(preemptions)d preemptions, with up to %(most_arms)d arms at once.", self.last_job)

    def _run(self, job: Job, requests: Sequence[TokenRequest]) -> Steps:
        """Have the running vLLM answer these requests. Yields those that each step has finished."""
        process, self._process = self._process, None  # no later job may read an interrupted one's replies
        assert process
        queue = sorted(requests, key=lambda request: request.arm)
        loras = [self._loras.get(arm.adapter) for arm in job.arms]
        with TemporaryDirectory(prefix="langspan-slots-") as folder:
            process.send(write_job(job, queue, self._second, Path(folder)) | {"adapters": loras})
            while news := (reply := process.receive()).get("news"):
                for index, tokens, finished, logprobs in news:
                    request = queue[index]
                    request.output += [token for token in tokens if token not in job.end_tokens]
                    request.logits += logprobs
                    request.finished = finished
                    if finished and job.mask is not None and state_after(job.mask, request.output) == BANNED:
                        self._refuse("it wrote a token that the script's mask forbids")
                job.count_tokens(len(news))
                yield [queue[index] for index, _, finished, _ in news if finished]
        self._process, self.last_job = process, reply["done"]

    def start(self, arms: Sequence[BlockEdits], folders: Sequence[Path] = ()) -> None:
        """Have vLLM running, with room for each of these arms and adapters, and proven."""
        folders = [*folders, self.adapter] if self.adapter else folders
        names = {folder: files_digest(folder, adapters.FILES) for folder in folders}
        rank = max(map(adapters.lora_rank, names), default=0)
        try:
            if not (self._process and all(map(self._layout.holds, arms)) and rank <= self._layout.rank):
                self._launch(self._layout_for(arms, len(names), rank), folders)
            blocks = [] if self.started else sorted(self._layout.blocks)
            new = [folder for folder, name in names.items() if self._loras.get(folder, [None])[0] != name]
            expected = self._reference(blocks, new) if blocks or new else None  # while vLLM starts
            assert self._process
            if not self.started:
                self.started = self._process.receive()
                self.device_name = f"cuda ({self.started['device']})" if self._on_gpu else "cpu"
                log.info("vLLM has started: %s", self.started)
            for folder in new:
                self._loras[folder] = names[folder], next(self._numbers), str(folder.absolute())
            if expected:
                self._prove(expected)
        except BaseException:
            self.close()
            raise

    def _layout_for(self, arms: Sequence[BlockEdits], loras: int, rank: int) -> Layout:
        """Room for these arms, and for so many adapters of this rank. A second start leaves room for more."""
        most = slots.SPARSE_COLUMNS if self._sparse else slots.DENSE_COLUMNS
        layout = Layout.of(arms, most)
        if self._process:
            log.warning("vLLM starts again, to make room for these arms.")
        if self.options.every_block or self._process:
            layout = Layout(frozenset(range(self.layers)), max(layout.columns, most))
        fitting = next((allowed for allowed in (0, *LORA_RANKS) if allowed >= rank), rank)
        return replace(layout, adapters=min(loras, MOST_ADAPTERS), rank=fitting)

    def _launch(self, layout: Layout, folders: Sequence[Path]) -> None:
        """Returns before vLLM is ready."""
        self.close()
        scratch = Path(self._running.enter_context(TemporaryDirectory(prefix="langspan-vllm-")))
        model = self._running.enter_context(adapters.without_adapter(str(self.folder.absolute())))
        arguments = self._arguments(layout) | {"model": model}
        environment = self._environment
        log.info("Starting vLLM %s from %s: %s", environment.version, environment.folder, arguments)
        threads = max(1, torch.get_num_threads() // self.options.gpus)
        defaults = CPU_VARIABLES | {"OMP_NUM_THREADS": str(threads)}
        process = VllmProcess(environment, scratch / "vllm.log", {} if self._on_gpu else defaults)
        self._running.callback(process.stop)
        process.send(arguments)
        self._process, self._layout, self.started, self._loras = process, layout, {}, {}
        if folders and not self._on_gpu:
            self._loras[None] = "zero", next(self._numbers), write_zero_adapter(folders[0], scratch / "zero")

    def _arguments(self, layout: Layout) -> Message:
        # vLLM keys its cache of compiled graphs on this, so none with other hooks, or with none, is taken.
        code = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(INSIDE.glob("*.py")))).hexdigest()
        hooks = vars(layout) | {"blocks": sorted(layout.blocks), "sparse": self._sparse, "code": code}
        arguments = {
            "dtype": self.ran_on()["dtype"],
            "tensor_parallel_size": self.options.gpus,
            "worker_cls": "langspan_worker.EditingWorker",
            "additional_config": {"langspan": hooks},
            "skip_tokenizer_init": True,
            "generation_config": "vllm",  # none of the checkpoint's own decoding settings
            "enable_prefix_caching": True,
            "max_model_len": -1,  # the model's context, or as much of it as fits
            "max_logprobs": proof.WATCHED,
        }
        if self._on_gpu:
            arguments["gpu_memory_utilization"] = GPU_MEMORY * gpu_share()
        else:
            arguments["block_size"] = 32  # its default there, 128, shares less of a prefix
        if size := self._cache_bytes():
            arguments["kv_cache_memory_bytes"] = size // self.options.gpus
        if layout.adapters:
            arguments |= {"enable_lora": True, "max_loras": layout.adapters + 1, "max_lora_rank": layout.rank}
        return arguments | self._chosen

    def _cache_bytes(self) -> int | None:
        """The KV cache's size over all GPUs. None leaves it to vLLM, which watches a GPU's free memory."""
        config, tokens = self.tokenizer.config, self.options.batch_tokens
        if tokens or not self._on_gpu:
            tokens = tokens or devices.token_budget(config, self.dtype, torch.device("cpu"))
            return tokens * devices.token_bytes(config, self.dtype)
        if gpu_share() == 1:  # else another job changes that memory meanwhile
            return None
        weights = checkpoints.read_sizes(self.folder, self.path)["parameters"] * self.dtype.itemsize
        own = (GPU_MEMORY * gpu_share() * memory_bytes() - WORKING_BYTES) * self.options.gpus
        if own <= weights:
            raise InputError(
                f"{self.options.path} does not fit in {gpu_share():.0%} of a GPU: lower compute.model_jobs."
            )
        return int(own - weights)

    def _reference(self, blocks: Sequence[int], folders: Sequence[Path]) -> proof.Reference:
        """What transformers gives for the proof. It runs on the CPU, so that vLLM has the GPU to itself."""
        network = load_network(self.path, self.options.source, "cpu", self.dtype, None)
        prompt = self.tokenizer.encode("What is the sum of twelve and thirty?")[:PROOF_TOKENS]
        try:
            return proof.reference(network, prompt, blocks, folders)
        except (RuntimeError, ValueError) as error:  # such as a block with several streams
            self._refuse(f"the proof fails in transformers ({error})")

    def _prove(self, expected: proof.Reference) -> None:
        """Try both places where a block's output may be, and keep the one nearer to transformers."""
        found = {}
        for second in (0, 1) if any(arm.edits for arm in expected.job.arms) else (self._second,):
            self._second = second
            found[second] = expected.read(self._run)
        self._second = min(found, key=lambda second: sum(expected.errors(found[second])))
        self.proof_errors = expected.errors(found[self._second])
        if fault := expected.fault(found[self._second]):
            self._refuse(fault)
        log.info("vLLM agrees with transformers. Errors, by the test edits' effects: %s", self.proof_errors)


def _options() -> Message:
    """The arguments that the user passes on to vLLM."""
    text = os.environ.get(OPTIONS_VARIABLE) or "{}"
    with suppress(ValueError, TypeError):
        if (options := dict(json.loads(text))).keys() <= set(OPTIONS):
            return options
    raise InputError(f"{OPTIONS_VARIABLE} cannot be {text}: it is a JSON object of {', '.join(OPTIONS)}.")
