"""Chooses the device and dtype, and says why a GPU that was asked for cannot be had."""

import logging
import re

import torch

from langspan.errors import InputError
from langspan.models.nvidia import LEAST_DRIVER, driver_version

log = logging.getLogger(__name__)

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16}


def resolve(device: str | None, dtype: str | None) -> tuple[str, torch.dtype]:
    """By default bfloat16 on a GPU where there is one, else float32 on the CPU. "auto" may span several."""
    has_gpu = torch.cuda.is_available()
    name = str(device or ("cuda" if has_gpu else "cpu"))
    if not re.fullmatch(r"cpu|auto|cuda(:\d+)?", name):
        raise InputError(f"device {name!r} cannot be used: choose cpu, cuda, cuda:N or auto.")
    if name.startswith("cuda") and not has_gpu:
        raise InputError(f"device {name!r} was asked for, and PyTorch finds no GPU. {why_no_gpu()}")
    if not has_gpu and device in (None, "auto") and driver_version():
        log.warning("The model runs on the CPU: PyTorch finds no GPU. %s", why_no_gpu())
    return name, number_type(dtype or ("bfloat16" if has_gpu and name != "cpu" else "float32"))


def number_type(dtype: str) -> torch.dtype:
    if dtype not in DTYPES:
        raise InputError(f"dtype {dtype!r} cannot be used: choose float32 or bfloat16 (float16 overflows).")
    return DTYPES[dtype]


def spread(device: str | None, gpus: int) -> str | None:
    """The device for a model that takes so many GPUs: "auto" deals its blocks out to those that there are."""
    if gpus == 1 or resolve(device, None)[0] == "cpu":
        return device
    if (found := torch.cuda.device_count()) < gpus:
        raise InputError(f"The model is to run on {gpus} GPUs, and PyTorch finds {found}.")
    return "auto"


def describe(device: torch.device) -> str:
    return f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else device.type


def why_no_gpu() -> str:
    """The driver, the build of torch, and what to change so that they work together."""
    driver, cuda = driver_version(), torch.version.cuda
    needed = LEAST_DRIVER.get(int(cuda.partition(".")[0]), 0) if cuda else 0
    build = f"built for CUDA {cuda}" if cuda else "built for the CPU only"
    build += f", which needs driver {needed} or newer" if needed else ""
    facts = f"NVIDIA driver: {driver or 'none found by nvidia-smi'}. torch {torch.__version__} is {build}."
    if driver is None:
        return f"{facts} Run on a machine with a GPU and a CUDA build of torch, or choose the device cpu."
    release = int(driver.partition(".")[0])
    if cuda and release >= needed:
        return f"{facts} They agree, so check CUDA_VISIBLE_DEVICES and that the job was given a GPU."
    usable = [major for major, least in LEAST_DRIVER.items() if release >= least]
    if not usable:
        return (
            f"{facts} No current build of torch runs on it: it must be {min(LEAST_DRIVER.values())} or newer."
        )
    index = {13: "cu130", 12: "cu126"}[max(usable)]
    return (
        f"{facts} This driver needs a CUDA {max(usable)} build: `pip install --force-reinstall "
        f"torch=={torch.__version__.partition('+')[0]} --index-url https://download.pytorch.org/whl/{index}`."
    )
