"""This machine's GPUs, and how the jobs that run side by side share them and its caches. Needs no torch.

A job takes a numbered *seat* by locking a file. The lock ends with its process, however that ends.
"""

import fcntl
import os
import re
import socket
import subprocess
from functools import cache
from pathlib import Path
from tempfile import gettempdir

from langspan.errors import InputError

SHARE_VARIABLE = "LANGSPAN_GPU_SHARE"
# Where CUDA, FlashInfer, torch, Triton and vLLM keep what they compile.
CACHES = (
    "CUDA_CACHE_PATH",
    "FLASHINFER_WORKSPACE_BASE",
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "VLLM_CACHE_ROOT",
)


def least_driver(cuda: str) -> int:
    """The first release of the driver that runs this version of CUDA; 0 if that is not known."""
    return {"13": 580, "12": 525}.get(cuda.partition(".")[0], 0)


def _query(field: str) -> list[str]:
    """A number that nvidia-smi gives for each GPU that it shows this process."""
    command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    return re.findall(r"^\d+(?:\.\d+)*", answer, re.MULTILINE)


def driver_version() -> str | None:
    """The NVIDIA driver's version; None where there is none, or it shows this process no GPU."""
    return next(iter(_query("driver_version")), None)


def memory_bytes() -> int:
    """The memory of the smallest GPU; 0 if that is not known."""
    return min(map(int, _query("memory.total")), default=0) * 2**20


def _take_seat(kind: str) -> tuple[int, Path]:
    """The first free seat of this kind on this machine, and a folder that goes with it."""
    root = Path(gettempdir(), f"langspan-{os.getuid()}-{socket.gethostname()}")  # TMPDIR may be on NFS
    root.mkdir(mode=0o700, exist_ok=True)
    if root.lstat().st_uid != os.getuid():
        raise InputError(f"{root} belongs to another user: name a folder of your own in TMPDIR.")
    number = 0
    while True:
        lock = os.open(root / f"{kind}-{number}.lock", os.O_CREAT | os.O_RDWR)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return number, root / f"{kind}-{number}"
        except BlockingIOError:
            os.close(lock)
            number += 1
        except OSError as error:
            raise InputError(f"{root} cannot hold a lock ({error}): name a local disk in TMPDIR.") from error


@cache
def compile_caches() -> dict[str, str]:
    """Variables that give this process folders of its own for compiled code, which a later job inherits.

    By default that lies under $HOME, where jobs that start together read each other's half-written files.
    """
    _, folder = _take_seat("cache")
    return {name: str(folder / name.lower()) for name in CACHES}


def take_gpus(jobs: int, gpus: int) -> None:
    """Confine this process to `gpus` GPUs, as one of so many `jobs`. They share only if there are too few.

    It must be called before CUDA starts.
    """
    if jobs == 1 or len(visible := _visible_gpus()) < gpus:
        return
    groups = len(visible) // gpus
    group = _take_seat("gpu")[0] % jobs % groups
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(visible[group * gpus : (group + 1) * gpus])
    os.environ[SHARE_VARIABLE] = str(1 / len(range(group, jobs, groups)))


def gpu_share() -> float:
    """The share of its GPUs' memory that this process may fill."""
    return float(os.environ.get(SHARE_VARIABLE, 1))


def _visible_gpus() -> list[str]:
    """The GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in named.split(",") if name and name != "-1"]
    return [str(index) for index in range(len(_query("index")))]
