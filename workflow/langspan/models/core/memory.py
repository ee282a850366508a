"""How many tokens a batch may hold, and how a lack of memory shows itself."""

import gc
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from langspan.models.gpus import gpu_share

log = logging.getLogger(__name__)

CPU_TOKENS = 65_536  # larger batches are no faster on a CPU
LEAST_TOKENS = 256


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free, total = torch.cuda.mem_get_info(device)
        return min(free + cached, int(gpu_share() * total) - torch.cuda.memory_allocated(device))
    import psutil

    # A container or a SLURM job is killed at its own limit, however much the machine has free.
    limits = [int(os.environ.get("SLURM_MEM_PER_NODE", 0)) * 2**20]
    for file in map(Path, ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")):
        if file.exists() and (text := file.read_text().strip()).isdecimal():
            limits.append(int(text))
    used = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(limit - used for limit in limits if limit)])


def head_width(config: Any) -> int:
    return getattr(config, "head_dim", None) or config.hidden_size // getattr(
        config, "num_attention_heads", 1
    )


def token_bytes(config: Any, dtype: torch.dtype) -> int:
    """The size of one token's keys and values, over all blocks."""
    config = config.get_text_config()
    heads = getattr(config, "num_attention_heads", 1)
    kept_width = 2 * (getattr(config, "num_key_value_heads", None) or heads) * head_width(config)
    return int(config.num_hidden_layers * kept_width * dtype.itemsize)


def token_budget(config: Any, dtype: torch.dtype, device: torch.device) -> int:
    """The tokens whose keys and values fill half of the free memory; the rest is for prefill.

    It is rounded down to two significant bits, so that small changes in free memory change no batch.
    """
    tokens = max(free_bytes(device) // 2 // token_bytes(config, dtype), LEAST_TOKENS)
    spare_bits = tokens.bit_length() - 2
    tokens = tokens >> spare_bits << spare_bits
    return tokens if device.type == "cuda" else min(tokens, CPU_TOKENS)


def release_memory() -> None:
    """Give back what unreachable tensors hold, so that another process can have it too."""
    gc.collect()
    torch.cuda.empty_cache()


def halved(budget: int) -> int:
    """The budget to go on with after running out of memory. Frees what the failed attempt held."""
    if budget <= LEAST_TOKENS:
        raise MemoryError("Even the smallest batch does not fit: the job needs more memory.")
    release_memory()
    log.warning("Out of memory with batches of %d tokens: going on with %d.", budget, budget // 2)
    return budget // 2


def out_of_memory(error: BaseException) -> bool:
    """PyTorch's CPU allocator and cuBLAS raise a plain RuntimeError."""
    signs = ("can't allocate memory", "out of memory", "CUBLAS_STATUS_ALLOC_FAILED")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(s in str(error) for s in signs)


@contextmanager
def unless_out_of_memory() -> Iterator[None]:
    """Leave the block if memory runs out. After it, no traceback holds the block's tensors."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not out_of_memory(error):
            raise
