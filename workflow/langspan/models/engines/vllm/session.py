"""A model inside vLLM."""

import hashlib
import json
import logging
import os
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn, cast

import numpy as np
import torch

from langspan.data.generation import Decoding, Prompt
from langspan.errors import InputError
from langspan.models import adapters, checkpoints
from langspan.models.core import devices, proof
from langspan.models.core.arms import Arm
from langspan.models.core.loading import file_states, load_network, local_folder
from langspan.models.core.memory import release_memory, token_budget, token_bytes
from langspan.models.core.script_mask import BANNED
from langspan.models.core.session import Session
from langspan.models.core.work import Job, TokenRequest, Tokens
from langspan.models.engines.local import LocalSession
from langspan.models.engines.vllm import slots
from langspan.models.engines.vllm.environment import INSIDE, usable_environment
from langspan.models.engines.vllm.process import Message, VllmProcess
from langspan.models.engines.vllm.slots import BlockEdits, Layout, write_job, write_slot, write_zero_adapter
from langspan.models.gpus import gpu_share
from langspan.models.nvidia import memory_bytes
from langspan.models.options import ModelOptions
from langspan.storage.digests import digest

log = logging.getLogger(__name__)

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
        if options.device not in (None, "auto", "cpu", "cuda"):
            raise InputError(f"device {options.device!r} cannot be used with vLLM: set CUDA_VISIBLE_DEVICES.")
        self._environment = usable_environment(options.device)
        self._on_gpu = bool(self._environment.cuda)
        # On a CPU, compiling takes minutes and gains nothing.
        self._chosen = {"enforce_eager": not self._on_gpu} | _options()
        self._sparse = self._chosen["enforce_eager"] and not self._on_gpu
        self._dtype = options.dtype or ("bfloat16" if self._on_gpu else "float32")
        self._number_type = devices.number_type(self._dtype)
        super().__init__(options)
        heads = self.tokenizer.config.get_text_config().num_attention_heads
        if heads % options.gpus:
            raise InputError(
                f"gpus must divide the {heads} attention heads of {options.path}, unlike {options.gpus}."
            )
        self._folder = local_folder(self.path, options.source)
        self._running = ExitStack()
        weakref.finalize(self, self._running.close)
        self._process: VllmProcess | None = None  # while it waits for a job
        self._layout, self._numbers = Layout(), count(1)  # of jobs and adapters
        self._loras: dict[
            Path | None, tuple[str, int, str]
        ] = {}  # each proven adapter's name, number and folder
        self._second = 1  # whether the second tensor that a block returns is a part of its output
        self.started: Message = {}  # vLLM's `device`, `runner`, `context`, `kv_tokens` and `max_rows`
        self.proof_errors: list[float] = []
        self.last_job: Message = {}  # its `preemptions`, and the `most_arms` that were loaded at once

    def budget(self) -> int:
        return int(self.started["kv_tokens"])

    def ran_on(self) -> dict[str, str]:
        name = self.started.get("device", "unknown")
        return {"device": f"cuda ({name})" if self._on_gpu else "cpu", "dtype": self._dtype, "engine": "vllm"}

    def close(self) -> None:
        """Stop vLLM. A further call starts it again."""
        self._process = None
        self._running.close()

    def activations(self, prompts: Sequence[Prompt]) -> np.ndarray:
        """vLLM does not give them. It makes room for langspan's own engine, for the length of the call."""
        if self._process:
            log.warning("vLLM stops while activations are read, and starts again when it is next needed.")
            self.close()
        options = replace(self.options, dtype=self._dtype, device=None if self._on_gpu else "cpu")
        found = LocalSession(options).activations(prompts)
        release_memory()
        return found

    def _refuse(self, reason: str) -> NoReturn:
        raise InputError(f"{self.options.path} cannot run in vLLM: {reason}. Choose the engine auto.")

    def settings(self) -> dict[str, Any]:
        """What unfinished responses must share to be continued."""
        files = file_states(self._folder, self.adapter)
        return {"engine": "vllm", "version": self._environment.version, "dtype": self._dtype, "files": files}

    def steps(self, job: Job, requests: Sequence[TokenRequest]) -> Iterator[list[TokenRequest]]:
        """Fill in each request's `output`, and yield those that have just finished at every step."""
        if job.needs_hooks:
            self._refuse(job.needs_hooks)
        yield [request for request in requests if request.finished]
        queue = sorted((request for request in requests if not request.finished), key=lambda r: r.arm)
        if not queue:
            return
        job = replace(job, arms=[replace(arm, adapter=arm.adapter or self.adapter) for arm in job.arms])
        self.start([_edits(arm) for arm in job.arms], [arm.adapter for arm in job.arms if arm.adapter])
        decoding = job.decoding
        longest = max(len(job.prompts[request.prompt]) for request in queue) + decoding.max_new_tokens
        if longest > self.started["context"]:
            raise InputError(
                f"A request may reach {longest} tokens, and vLLM has memory for {self.started['context']}: "
                "raise `batch_tokens` if it is set, use more `gpus`, or lower max_new_tokens."
            )
        sampling = {"temperature": decoding.temperature, "top_p": decoding.top_p, "top_k": decoding.top_k}
        for news in self._run(job, queue, sampling | {"stop_token_ids": sorted(job.end_tokens)}):
            for index, tokens, finished, _ in news:
                queue[index].output += [token for token in tokens if token not in job.end_tokens]
                queue[index].finished = finished
                if finished and job.mask and job.mask.after(queue[index].output) == BANNED:
                    self._refuse("it wrote a token that the script's mask forbids")
            job.count_tokens(len(news))
            yield [queue[index] for index, _, finished, _ in news if finished]
        log.info(
            "vLLM preempted %(preemptions)d times, with up to %(most_arms)d arms at once.", self.last_job
        )

    def _run(self, job: Job, queue: Sequence[TokenRequest], sampling: Message) -> Iterator[list[Any]]:
        """Each step's news: a request's index, new tokens, whether it has finished, and log-probabilities."""
        process, self._process = self._process, None  # no later job may read an interrupted one's replies
        assert process
        number, depths = next(self._numbers), prefix_depths(job.prompts)
        requests = [
            {
                "prompt": request.prompt,
                "arm": request.arm,
                "output": request.output,
                "salt": f"{number} {request.arm} {depths[request.prompt]}",  # a prefix cache of its own
                "sampling": {"max_tokens": job.decoding.max_new_tokens - len(request.output)}
                | ({} if job.decoding.greedy else {"seed": request.seed}),
            }
            for request in queue
        ]
        message: dict[str, Any] = {
            "prompts": job.prompts,
            "requests": requests,
            "sampling": sampling,
            "max_rows": job.max_rows,
            "adapters": [self._loras.get(arm.adapter) for arm in job.arms],
        }
        with TemporaryDirectory(prefix="langspan-slots-") as folder:
            arms = [write_slot(_edits(arm), Path(folder, f"{i}.npz")) for i, arm in enumerate(job.arms)]
            file = write_job(job, queue, self._second, Path(folder, "job.npz"))
            process.send(message | {"arms": arms, "file": file})
            while "news" in (reply := process.receive()):
                yield reply["news"]
        self._process, self.last_job = process, reply["done"]

    def start(self, arms: Sequence[BlockEdits], folders: Sequence[Path] = ()) -> None:
        """Have vLLM running, with room for each of these arms and adapters, and proven."""
        folders = [*folders, self.adapter] if self.adapter else folders
        names = {folder: digest(str(folder), file_states(self._folder, folder)) for folder in folders}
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
                log.info("vLLM has started: %s", self.started)
            self._loras |= {
                folder: (names[folder], next(self._numbers), str(folder.absolute())) for folder in new
            }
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
        arguments = self._arguments(layout, scratch)
        log.info(
            "Starting vLLM %s from %s: %s", self._environment.version, self._environment.folder, arguments
        )
        threads = max(1, torch.get_num_threads() // self.options.gpus)
        defaults = CPU_VARIABLES | {"OMP_NUM_THREADS": str(threads)}
        process = VllmProcess(self._environment, scratch / "vllm.log", {} if self._on_gpu else defaults)
        self._running.callback(process.stop)
        process.send(arguments)
        self._process, self._layout, self.started, self._loras = process, layout, {}, {}
        if folders and not self._on_gpu:
            self._loras[None] = "zero", next(self._numbers), write_zero_adapter(folders[0], scratch / "zero")

    def _arguments(self, layout: Layout, scratch: Path) -> Message:
        config = self.tokenizer.config
        # vLLM keys its cache of compiled graphs on this, so none with other hooks, or with none, is taken.
        code = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(INSIDE.glob("*.py")))).hexdigest()
        hooks = {
            "blocks": sorted(layout.blocks),
            "columns": layout.columns,
            "sparse": self._sparse,
            "code": code,
        }
        arguments = {
            "model": str(adapters.without_adapter(self._folder, scratch / "model")),
            "dtype": self._dtype,
            "tensor_parallel_size": self.options.gpus,
            "worker_cls": "langspan_worker.EditingWorker",
            "additional_config": {"langspan": hooks},
            "skip_tokenizer_init": True,
            "generation_config": "vllm",  # none of the checkpoint's own decoding settings
            "enable_prefix_caching": True,
            "max_model_len": -1,  # the model's context, or as much of it as fits
            "max_logprobs": proof.WATCHED,
        }
        tokens = self.options.batch_tokens
        if self._on_gpu:
            arguments["gpu_memory_utilization"] = GPU_MEMORY * gpu_share()
            tokens = tokens or self._tokens_on_a_shared_gpu()
        else:
            arguments["block_size"] = 32  # its default there, 128, shares less of a prefix
            tokens = tokens or token_budget(config, self._number_type, torch.device("cpu"))
        if tokens:
            arguments["kv_cache_memory_bytes"] = (
                tokens * token_bytes(config, self._number_type) // self.options.gpus
            )
        if layout.adapters:
            arguments |= {"enable_lora": True, "max_loras": layout.adapters + 1, "max_lora_rank": layout.rank}
        return arguments | self._chosen

    def _tokens_on_a_shared_gpu(self) -> int | None:
        """vLLM sizes its KV cache by watching the GPU's free memory, which another job changes meanwhile."""
        if gpu_share() == 1:
            return None
        weights = checkpoints.read_sizes(self._folder)["parameters"] * self._number_type.itemsize
        own = GPU_MEMORY * gpu_share() * memory_bytes() - WORKING_BYTES
        if own * self.options.gpus <= weights:
            raise InputError(
                f"{self.options.path} does not fit in {gpu_share():.0%} of a GPU: lower compute.model_jobs."
            )
        return int(own * self.options.gpus - weights) // token_bytes(self.tokenizer.config, self._number_type)

    def _reference(self, blocks: Sequence[int], folders: Sequence[Path]) -> proof.Reference:
        """What transformers gives for the proof. It runs on the CPU, so that vLLM has the GPU to itself."""
        network = load_network(self.path, self.options.source, "cpu", self._number_type, None)
        prompt = self.tokenizer.encode("What is the sum of twelve and thirty?")[:PROOF_TOKENS]
        try:
            return proof.reference(network, prompt, blocks, folders)
        except (RuntimeError, ValueError) as error:  # such as a block with several streams
            self._refuse(f"the proof fails in transformers ({error})")

    def _prove(self, expected: proof.Reference) -> None:
        """Try both places where a block's output may be, and keep the one nearer to transformers."""
        found = {}
        for second in (0, 1) if any(arm.edits for arm in expected.arms) else (self._second,):
            self._second = second
            found[second] = self._read(expected)
        self._second = min(found, key=lambda second: sum(expected.errors(found[second])))
        self.proof_errors = expected.errors(found[self._second])
        if fault := expected.fault(found[self._second]):
            self._refuse(fault)
        log.info("vLLM agrees with transformers. Errors, by the test edits' effects: %s", self.proof_errors)

    def _read(self, expected: proof.Reference) -> np.ndarray:
        """vLLM's log-probabilities for the proof."""
        job = Job([tuple(expected.prompt)], expected.arms, Decoding(proof.STEPS), frozenset())
        queue = [TokenRequest(0, arm, 0) for arm in range(len(job.arms))]
        forced = {"allowed_token_ids": expected.prompt[-1:], "logprob_token_ids": expected.watched}
        found: list[list[list[float]]] = [[] for _ in queue]
        for news in self._run(job, queue, forced | {"temperature": 0, "logprobs": len(expected.watched)}):
            for index, _, _, logprobs in news:
                found[index] += logprobs
        return np.array(found)


def _edits(arm: Arm) -> BlockEdits:
    return cast(BlockEdits, arm.edits)  # `steps` lets no Python function through


def prefix_depths(prompts: Sequence[Tokens]) -> list[int]:
    """For each prompt, how many of the others it starts with.

    A token is edited by whether it lies in the prompt. Where one prompt starts with another, the same tokens
    can be prompt for one request and response for another, so the two must not share cached keys.
    """
    depths: dict[Tokens, int] = {}
    chain: list[Tokens] = []
    for prompt in sorted(prompts):
        while chain and prompt[: len(chain[-1])] != chain[-1]:
            chain.pop()
        depths[prompt] = len(chain)
        chain.append(prompt)
    return [depths[prompt] for prompt in prompts]


def _options() -> Message:
    try:
        options = dict(json.loads(os.environ.get(OPTIONS_VARIABLE) or "{}"))
    except (ValueError, TypeError) as error:
        raise InputError(
            f'{OPTIONS_VARIABLE} must be JSON such as {{"enforce_eager": true}}: {error}'
        ) from None
    if unknown := options.keys() - set(OPTIONS):
        raise InputError(f"{OPTIONS_VARIABLE} cannot set {min(unknown)}; it takes {', '.join(OPTIONS)}.")
    return options
