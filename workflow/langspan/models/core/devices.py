"""The device of a model: which it is, why a GPU cannot be had, and how many tokens fit beside the weights."""

import gc
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import psutil
import torch

from langspan.errors import InputError, log
from langspan.models.gpus import driver_version, gpu_share, least_driver

T = TypeVar("T")

CPU_TOKENS = 65_536  # larger batches are no faster on a CPU
LEAST_TOKENS = 256


def resolve(device: str | None, dtype: str | None, gpus: int = 1) -> tuple[str, torch.dtype]:
    """By default bfloat16 on a GPU where there is one, else float32 on the CPU.

    A model that takes several `gpus` gets the device "auto", which deals its blocks out to all there are.
    """
    has_gpu = torch.cuda.is_available()
    name = str(device or ("cuda" if has_gpu else "cpu"))
    if not re.fullmatch(r"cpu|auto|cuda(:\d+)?", name):
        raise InputError(f"device {name!r} cannot be used: choose cpu, cuda, cuda:N or auto.")
    if name.startswith("cuda") and not has_gpu:
        raise InputError(f"device {name!r} was asked for, and PyTorch finds no GPU. {why_no_gpu()}")
    if not has_gpu and device in (None, "auto") and driver_version():
        log.warning("The model runs on the CPU: PyTorch finds no GPU. %s", why_no_gpu())
    if gpus > 1 and name != "cpu":
        if (found := torch.cuda.device_count()) < gpus:
            raise InputError(f"The model is to run on {gpus} GPUs, and PyTorch finds {found}.")
        name = "auto"
    return name, getattr(torch, dtype or ("bfloat16" if has_gpu and name != "cpu" else "float32"))


def describe(device: torch.device) -> str:
    return f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else device.type


def driver_and_build() -> str:
    cuda = torch.version.cuda
    build = f"CUDA {cuda}, which needs driver {least_driver(cuda)} or newer" if cuda else "the CPU only"
    driver = driver_version() or "none found by nvidia-smi"
    return f"NVIDIA driver: {driver}. torch {torch.__version__} is built for {build}."


def why_no_gpu() -> str:
    """The driver, the build of torch, and what to change so that they work together."""
    facts, driver, cuda = driver_and_build(), driver_version(), torch.version.cuda
    if driver is None:
        return f"{facts} Run on a machine with a GPU and a CUDA build of torch, or choose the device cpu."
    release = int(driver.partition(".")[0])
    if cuda and release >= least_driver(cuda):
        return f"{facts} They agree, so check CUDA_VISIBLE_DEVICES and that the job was given a GPU."
    for major, index in (("13", "cu130"), ("12", "cu126")):
        if release >= least_driver(major):
            return (
                f"{facts} This driver needs a CUDA {major} build: `pip install --force-reinstall torch=="
                f"{torch.__version__.partition('+')[0]} --index-url https://download.pytorch.org/whl/{index}`."
            )
    return f"{facts} No current build of torch runs on it: it must be {least_driver('12')} or newer."


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free, total = torch.cuda.mem_get_info(device)
        return min(free + cached, int(gpu_share() * total) - torch.cuda.memory_allocated(device))
    # A container or a SLURM job is killed at its own limit, however much the machine has free.
    limits = [int(os.environ.get("SLURM_MEM_PER_NODE", 0)) * 2**20]
    for file in map(Path, ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")):
        if file.exists() and (text := file.read_text().strip()).isdecimal():
            limits.append(int(text))
    used = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(limit - used for limit in limits if limit)])


def head_width(config: Any) -> int:
    heads = getattr(config, "num_attention_heads", 1)
    return getattr(config, "head_dim", None) or config.hidden_size // heads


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


def out_of_memory(error: BaseException) -> bool:
    """PyTorch's CPU allocator and cuBLAS raise a plain RuntimeError."""
    signs = ("can't allocate memory", "out of memory", "CUBLAS_STATUS_ALLOC_FAILED")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(s in str(error) for s in signs)


def within_memory(work: Callable[[int], Iterator[T]], budget: int) -> Iterator[T]:
    """What `work` yields under a token budget. If memory runs out, it is called again with half of that."""
    while True:
        try:
            return (yield from work(budget))
        except (RuntimeError, MemoryError) as error:
            if not out_of_memory(error):
                raise
        if budget <= LEAST_TOKENS:
            raise MemoryError("Even the smallest batch does not fit: the job needs more memory.")
        release_memory()  # only now does no traceback hold the failed attempt's tensors
        log.warning("Out of memory with batches of %d tokens: going on with %d.", budget, budget // 2)
        budget //= 2
