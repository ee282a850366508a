"""A vLLM worker that hooks its blocks, and fills their buffers so that each token is under its own arm."""

from typing import Any

import numpy as np
import torch
from langspan_hooks import edit_output
from langspan_runners import Batch, follow_first_runner, follow_second_runner
from torch import Tensor
from vllm.platforms import current_platform
from vllm.utils.torch_utils import async_tensor_h2d

if current_platform.is_cpu():
    from vllm.v1.worker.cpu_worker import CPUWorker as Worker
else:
    from vllm.v1.worker.gpu_worker import Worker

NO_ARM = BANNED = -1


class Mask:
    """Applies a script's mask to a whole batch. The host never waits for a token.

    `job` has the `mask`, and each request's `states` after its first `lengths` tokens.
    """

    def __init__(self, job: dict[str, Tensor]) -> None:
        self._targets, self._states, self._lengths = job["mask"], job["states"], job["lengths"]
        self._batch = self._states[:0]

    def follow(self, requests: Tensor, positions: Tensor, tokens: Tensor) -> None:
        """Take in each request's last token of this step, unless a preempted one reads it a second time."""
        states, lengths = self._states[requests], self._lengths[requests]
        is_new = positions >= lengths
        self._batch = torch.where(is_new, self._targets[states, tokens], states)
        self._states[requests], self._lengths[requests] = self._batch, lengths + is_new

    def apply(self, logits: Tensor) -> Tensor:
        return logits.masked_fill(self._targets[self._batch] == BANNED, -torch.inf)


class EditingWorker(Worker):
    """`additional_config["langspan"]` says which `blocks` to hook, with how many `columns`, and whether
    the gate is `sparse`."""

    def load_model(self, **options: Any) -> None:
        super().load_model(**options)
        model = self.model_runner.get_model()
        self._hook(getattr(model, "language_model", model), self.vllm_config.additional_config["langspan"])
        self._job: dict[str, Tensor] = {}
        self._mask: Mask | None = None
        if self.runner_number() == 2:
            follow_second_runner(self.model_runner, self._before_step)
        else:
            follow_first_runner(self.model_runner, self._before_step, lambda: self._job["seeds"])
        compute_logits = model.compute_logits

        def masked_logits(*arguments: Any) -> Tensor:
            logits = compute_logits(*arguments)
            return self._mask.apply(logits) if self._mask else logits

        model.compute_logits = masked_logits

    def runner_number(self) -> int:
        return 2 if hasattr(self.model_runner, "add_requests") else 1

    def _hook(self, model: Any, layout: dict[str, Any]) -> None:
        width, columns = self.model_config.get_hidden_size(), layout["columns"]

        def zeros(*shape: int) -> Tensor:
            return torch.zeros(shape, dtype=torch.float32, device=self.device)

        self._gate, self._sparse = zeros(self.model_runner.max_num_tokens, columns), layout["sparse"]
        self._second = zeros(1)
        # The arm for which each column acts: on a prompt's tokens, and on a response's.
        self._owners = torch.full((2, columns), NO_ARM, device=self.device)
        self._blocks = {k: self._decoder_blocks(model)[k] for k in layout["blocks"]}
        for block in self._blocks.values():
            own = {"down": zeros(columns, width), "bias": zeros(columns), "up": zeros(columns, width)}
            for name, buffer in (own | {"gate": self._gate, "second": self._second}).items():
                block.register_buffer(f"edit_{name}", buffer, persistent=False)
            block.register_forward_hook(edit_output)

    def _decoder_blocks(self, model: Any) -> torch.nn.ModuleList:
        count = self.model_config.hf_text_config.num_hidden_layers
        for module in model.modules():
            if isinstance(module, torch.nn.ModuleList) and len(module) == count:
                return module
        raise RuntimeError(f"vLLM's model has no list of {count} blocks to edit: choose the engine auto.")

    def _arrays(self, name: int | str) -> dict[str, Tensor]:
        with np.load(f"{self._folder}/{name}.npz") as stored:
            return {key: torch.from_numpy(array).to(self.device) for key, array in stored.items()}

    def load_job(self, folder: str) -> None:
        """Take the arrays of `slots.write_job`, and forget the last job's slots."""
        self._folder = folder
        self._job = self._arrays("job")
        self._second.copy_(self._job["second"])
        self._mask = Mask(self._job) if "mask" in self._job else None
        self._owners.fill_(NO_ARM)

    def load_slot(self, arm: int, columns: list[int]) -> None:
        """Put an arm's arrays, as `slots.slot_arrays` made them, into these columns of every block."""
        arrays = self._arrays(arm)
        self._owners[:, columns] = torch.where(arrays["acts"], arm, NO_ARM)
        for k, block in self._blocks.items():
            for name in ("down", "bias", "up"):
                block.get_buffer(f"edit_{name}")[columns] = arrays.get(f"{name}{k}", 0.0)

    def _before_step(self, batch: Batch) -> None:
        """The gate and the mask follow from positions, so chunks, preemption and resuming change neither."""
        if self._mask:
            ends = np.stack([batch.requests, batch.counts.cumsum() - 1])
            requests, last = async_tensor_h2d(ends, self.device, torch.long)
            self._mask.follow(requests, batch.positions[last], batch.tokens[last])
        if self._job and self._blocks:
            requests = async_tensor_h2d(batch.requests.repeat(batch.counts), self.device, torch.long)
            count = len(requests)
            phases = (batch.positions[:count] >= self._job["prompt_lengths"][requests]).long()
            self._gate[:count] = self._owners[phases] == self._job["arms"][requests, None]
            self._gate[count:] = 0  # a graph pads its batch
            if self._sparse:
                gate = self._gate[:count].to_sparse_csr()
                for block in self._blocks.values():
                    block.edit_gate = gate
