"""The NVIDIA driver and GPUs of this machine, and the drivers that CUDA needs."""

import re
import subprocess

LEAST_DRIVER = {13: 580, 12: 525}  # by CUDA's major version


def query(field: str) -> list[str]:
    """A number that nvidia-smi gives for each GPU that it shows this process."""
    command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    return re.findall(r"^\d+(?:\.\d+)*", answer, re.MULTILINE)


def driver_version() -> str | None:
    """The NVIDIA driver's version; None where there is none, or it shows this process no GPU."""
    return next(iter(query("driver_version")), None)


def memory_bytes() -> int:
    """The memory of the smallest GPU; 0 if that is not known."""
    return min(map(int, query("memory.total")), default=0) * 2**20
