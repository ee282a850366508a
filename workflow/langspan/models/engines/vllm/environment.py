"""Finds vLLM's environment, and says what it or this machine lacks before vLLM dies of it. Needs no torch."""

import json
import os
import platform
import re
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from langspan.errors import InputError
from langspan.models.gpus import compile_caches, driver_version, least_driver
from langspan.project import ROOT
from langspan.study.server import VLLM_ENVIRONMENT

VARIABLE = "LANGSPAN_VLLM"
INSIDE = Path(__file__).with_name("inside")
LOCK = ROOT / "envs" / "vllm.lock"
LEAST_RELEASE = (0, 32)  # a newer one is accepted, since each start proves itself
LEAST_GLIBC, PYPI_CUDA = "2.28", "13.0"  # of the locked wheels
# Every vLLM that langspan starts, as an engine or as a server.
SETTINGS = {
    "HF_HUB_OFFLINE": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_USE_FLASHINFER_SAMPLER": "0",  # it compiles at start-up, and needs nvcc for that
}
ON_LOOPBACK = {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}  # for its workers among themselves


def pinned_version() -> str:
    """The release that is tested, and that the workflow installs."""
    return re.findall(r"^vllm==(\S+)", LOCK.read_text(encoding="utf-8"), re.MULTILINE)[0]


def _release(version: str | None) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version or "")[:2]))


@dataclass(frozen=True)
class Environment:
    """A conda or virtual environment. `version` is its vLLM's, and `cuda` what its torch is built for."""

    folder: Path
    version: str | None = None
    cuda: str | None = PYPI_CUDA
    headers: str = sysconfig.get_path("include")

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def path(self) -> str:
        return os.pathsep.join([str(self.folder / "bin"), *os.get_exec_path()])

    @property
    def release(self) -> tuple[int, ...]:
        return _release(self.version)

    def variables(self) -> dict[str, str]:
        """Those to start vLLM with. langspan's own PYTHONPATH could bring in another torch."""
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return ON_LOOPBACK | compile_caches() | inherited | SETTINGS | {"PATH": self.path}

    def check(self, device: str | None, *, on_node: bool = True, any_release: bool = False) -> None:
        """Refuse what would stop vLLM on `device`. Off the node, such as before a job is queued, the
        driver is not looked at. `any_release` is for a server, whose protocol is checked as it is used."""
        if not (self.release >= LEAST_RELEASE or (any_release and self.version)):
            found = f"vLLM {self.version}" if self.version else "no vLLM"
            raise InputError(
                f"{self.folder} has {found}, and langspan needs {pinned_version()} or newer. Make it an "
                f"environment if it is none (`python3 -m venv`), and run `{self.python} -m pip install "
                f"--no-deps --requirement {LOCK}`. Or name another environment in {VARIABLE}."
            )
        built = "cuda" if self.cuda else "cpu"
        if device not in (None, "auto", built):
            raise InputError(
                f"The vLLM in {self.folder} takes only the device {built}, not {device}: choose the engine "
                "auto. To pick among GPUs, set CUDA_VISIBLE_DEVICES."
            )
        faults = list(self._build_faults()) if self.cuda else []
        if self.cuda and on_node:
            faults += self._driver_faults()
        if faults:
            raise InputError(f"vLLM cannot start from {self.folder}; the engine auto can. {' '.join(faults)}")

    def _build_faults(self) -> Iterator[str]:
        """On a GPU, Triton compiles a small C module of its own at its first use."""
        compilers = [os.environ["CC"]] if os.environ.get("CC") else ["gcc", "clang"]
        if not any(shutil.which(name, path=self.path) for name in compilers):
            yield (
                f"Triton needs a C compiler, and {' or '.join(compilers)} is not on PATH: load one (such as "
                "`module load gcc`), or name one in CC."
            )
        if not Path(self.headers, "Python.h").exists():
            yield (
                f"Triton needs Python.h, which is not in {self.headers}: install Python's headers "
                f"(python3-dev), or run `conda env create --prefix {VLLM_ENVIRONMENT} --file "
                f"{LOCK.with_suffix('.yaml')}`."
            )
        library, version = platform.libc_ver()
        if library == "glibc" and _release(version) < _release(LEAST_GLIBC):
            yield f"vLLM needs glibc {LEAST_GLIBC}, and this machine has {version}: run it in a container."

    def _driver_faults(self) -> Iterator[str]:
        driver, needed = driver_version(), least_driver(str(self.cuda))
        libraries = os.environ.get("LD_LIBRARY_PATH", "")
        compatible = os.environ.get("VLLM_ENABLE_CUDA_COMPATIBILITY") or "compat" in libraries
        if driver is None:
            yield f"It is built for CUDA {self.cuda}, and nvidia-smi finds no GPU."
        elif int(driver.partition(".")[0]) < needed and not compatible:
            yield (
                f"It is built for CUDA {self.cuda}, which needs NVIDIA driver {needed}, and this machine has "
                f"{driver}. Another torch in langspan's environment does not help. Ask for nodes with a "
                "newer driver, put NVIDIA's cuda-compat libraries on LD_LIBRARY_PATH, or name an environment "
                f"with vLLM's build for an older CUDA in {VARIABLE}."
            )


@cache
def read_environment(folder: Path) -> Environment:
    command: list[Path | str] = [folder / "bin" / "python", "-I", INSIDE / "langspan_probe.py"]
    try:
        facts = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        raise InputError(f"{folder} is no environment with a working bin/python: {error}") from error
    return Environment(folder, **facts)


def find_environment(folder: str = VLLM_ENVIRONMENT) -> Environment | None:
    """The one in `folder`. For the default folder, `LANGSPAN_VLLM` comes before it, and after it the
    environment of a `vllm` on PATH, if that is new enough."""
    if folder == VLLM_ENVIRONMENT and (named := os.environ.get(VARIABLE)):
        return read_environment(Path(named).expanduser().absolute())
    if ((own := Path(folder).expanduser().absolute()) / "bin" / "vllm").exists():
        return read_environment(own)
    program = shutil.which("vllm")
    if program and (programs := Path(program).resolve().parent).joinpath("python").exists():
        found = read_environment(programs.parent)
        return found if found.release >= LEAST_RELEASE else None
    return None


def environment_to_build(folder: str) -> Environment:
    """What the workflow would install in `folder`, with this Python. It builds only the default one."""
    version = pinned_version() if folder == VLLM_ENVIRONMENT else None
    return Environment(Path(folder).expanduser().absolute(), version)


def usable_environment(
    device: str | None, folder: str = VLLM_ENVIRONMENT, *, any_release: bool = False
) -> Environment:
    """`find_environment`, once it is known that vLLM can start from it here."""
    found = find_environment(folder) or Environment(Path(folder).expanduser().absolute())
    found.check(device, any_release=any_release)
    return found
