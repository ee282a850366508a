"""Start a server on loopback for the length of one job."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from langspan.errors import InputError, log
from langspan.models import keeper
from langspan.models.engines.vllm.environment import ON_LOOPBACK, SETTINGS, usable_environment
from langspan.models.gpus import compile_caches, gpu_share
from langspan.study.server import ServerSettings

LOOPBACK = ("--host", "127.0.0.1", "--port", "{port}")
COMMANDS = {
    "vllm": ("vllm", "serve", "{model}", *LOOPBACK, "--generation-config", "vllm"),
    "transformers": ("transformers", "serve", "{model}", *LOOPBACK),
}


@contextmanager
def running_server(
    settings: ServerSettings, checkpoint: Path, output: Path, dtype: str | None = None, gpus: int = 1
) -> Iterator[str]:
    """Yield the server's address once it is healthy. What it prints goes to `output`.

    `dtype` and `gpus` are passed on to vLLM's usual command. Any other server chooses its own.
    """
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = settings.command or COMMANDS[settings.kind]
    command = [word.replace("{port}", str(port)).replace("{model}", str(checkpoint)) for word in words]
    programs = Path(settings.environment).expanduser().absolute() / "bin"
    if settings.starts_vllm:
        programs = usable_environment(None, settings.environment, any_release=True).folder / "bin"
        command += ["--dtype", dtype] if dtype else []
        command += ["--tensor-parallel-size", str(gpus)] if gpus > 1 else []
        command += ["--gpu-memory-utilization", f"{0.9 * gpu_share():.2f}"] if gpu_share() < 1 else []
    path = os.pathsep.join([str(programs), *os.get_exec_path(), str(Path(sys.executable).parent)])
    if shutil.which(command[0], path=path) is None:
        raise InputError(
            f"The server's program {command[0]} is neither in {programs} nor on PATH. Install it (for vLLM: "
            "`conda env create --prefix envs/vllm --file envs/vllm.yaml`), or set server.environment."
        )
    log.info("Starting %s; its output goes to %s", shlex.join(command), output)
    variables = ON_LOOPBACK | compile_caches() | dict(os.environ) | SETTINGS | {"PATH": path}
    with keeper.start(command, output, variables) as process:  # leaving it waits until the server is gone
        url = f"http://127.0.0.1:{port}"
        if problem := _wait_until_healthy(url, process, settings.timeout):
            cause = keeper.cause_of_death(output.read_text(encoding="utf-8", errors="replace"))
            raise InputError(f"`{shlex.join(command)}` {problem}; all its output is in {output}. {cause}")
        yield url


def _wait_until_healthy(url: str, process: subprocess.Popen[bytes], timeout: float) -> str | None:
    """None once it is; else what went wrong."""
    deadline = time.monotonic() + timeout
    with requests.Session() as session:
        session.trust_env = False
        while time.monotonic() < deadline:
            if process.poll() is not None:
                return f"ended with status {process.returncode} before it was ready"
            with suppress(requests.RequestException):
                if session.get(f"{url}/health", timeout=min(timeout, 10)).ok:
                    return None
            time.sleep(0.2)
    return f"was not ready within server.timeout, {timeout:g} s"
