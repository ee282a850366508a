"""A vLLM worker that hooks its blocks, and fills their buffers so that each token is under its own arm."""

from typing import Any

import numpy as np
import torch
from langspan_hooks import HOOKS
from torch import Tensor
from vllm.platforms import current_platform
from vllm.utils.torch_utils import async_tensor_h2d

if current_platform.is_cpu():
    from vllm.v1.worker.cpu_worker import CPUWorker as Worker
else:
    from vllm.v1.worker.gpu_worker import Worker

NO_ARM = -1
SPREAD = 0x9E3779B97F4A7C15  # an odd number that puts neighbouring seeds far apart


class EditingWorker(Worker):
    """`additional_config["langspan"]` says which `blocks` to hook, with how many `columns`, and whether
    the gate is `sparse`."""

    def load_model(self, **options: Any) -> None:
        super().load_model(**options)
        layout, runner = self.vllm_config.additional_config["langspan"], self.model_runner
        width, columns = self.model_config.get_hidden_size(), layout["columns"]

        def zeros(*shape: int) -> Tensor:
            return torch.zeros(shape, dtype=torch.float32, device=self.device)

        self._gate, self._sparse = zeros(runner.max_num_tokens, columns), layout["sparse"]
        # The arm for which each column acts: on a prompt's tokens, and on a response's.
        self._owners = torch.full((2, columns), NO_ARM, device=self.device)
        model = runner.get_model()
        self._blocks = {k: getattr(model, "language_model", model).model.layers[k] for k in layout["blocks"]}
        self._buffers = {
            k: {"down": zeros(columns, width), "bias": zeros(columns), "up": zeros(columns, width)}
            for k in self._blocks
        }
        for k, block in self._blocks.items():
            for name, buffer in (self._buffers[k] | {"gate": self._gate}).items():
                block.register_buffer(f"edit_{name}", buffer, persistent=False)
            block.register_forward_hook(HOOKS[layout["output"]])

        prepare = runner._prepare_inputs

        def prepare_step(scheduled: Any, counts: np.ndarray) -> Any:
            prepared = prepare(scheduled, counts)
            self._prepare_step(counts)
            return prepared

        runner._prepare_inputs = prepare_step

    def load_slot(self, arm: int, file: str, columns: list[int]) -> None:
        """Put an arm's arrays, as `slots.write_slot` stored them, into these columns of every block."""
        with np.load(file) as stored:
            arrays = {name: torch.from_numpy(array).to(self.device) for name, array in stored.items()}
        self._owners[:, columns] = torch.where(arrays["acts"], arm, NO_ARM)
        for k, buffers in self._buffers.items():
            for name, buffer in buffers.items():
                buffer[columns] = arrays.get(f"{name}{k}", 0.0)

    def clear_slots(self) -> None:
        self._owners.fill_(NO_ARM)

    def _prepare_step(self, counts: np.ndarray) -> None:
        """Fill the gate and seed the sampler. `counts` has each request's number of tokens in this step.

        Both follow from positions alone, so chunked prefill, preemption and resuming change neither.
        """
        batch = self.model_runner.input_batch
        requests = [self.model_runner.requests[name] for name in batch.req_ids]
        ends = batch.num_computed_tokens_cpu[: len(requests)] + counts
        for row, (request, end) in enumerate(zip(requests, ends.tolist(), strict=True)):
            if request.generator is not None and end >= request.num_tokens:
                seed = (request.sampling_params.seed * SPREAD + end) % 2**63
                batch.generators[row] = request.generator.manual_seed(seed)
            else:  # vLLM would wind back the generator of a half-read prompt, which a CPU's cannot do
                batch.generators.pop(row, None)
        if not self._blocks:
            return
        arms, prompts = np.array([request.sampling_params.extra_args["langspan"] for request in requests]).T
        positions = np.arange(counts.sum()) + np.repeat(ends - counts.cumsum(), counts)
        tokens = np.stack([np.repeat(arms, counts), positions >= np.repeat(prompts, counts)])
        arm, phase = async_tensor_h2d(tokens, self.device, torch.long)
        self._gate[: len(positions)] = self._owners[phase] == arm[:, None]
        self._gate[len(positions) :] = 0  # a graph pads its batch
        if self._sparse:
            gate = self._gate[: len(positions)].to_sparse_csr()
            for block in self._blocks.values():
                block.edit_gate = gate
