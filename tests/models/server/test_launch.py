import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import requests

from langspan.errors import InputError
from langspan.models.servers.launch import running_server
from langspan.study.server import ServerSettings
from models.server import mock_server
from models.vllm.stand_in import stand_in_environment

# A server with a worker. It writes both process ids and its arguments beside itself.
PROGRAM = f"""#!/bin/sh
sleep 600 &
echo $$ $! > "$0.ids"
printf '%s\\n' "$@" > "$0.arguments"
echo $VLLM_USE_FLASHINFER_SAMPLER $VLLM_NO_USAGE_STATS > "$0.variables"
exec "{sys.executable}" "{mock_server.__file__}" "$6"
"""
JOB = """
import sys, time
from pathlib import Path
from langspan.study.server import ServerSettings
from langspan.models.servers.launch import running_server
with running_server(ServerSettings(environment=sys.argv[1]), Path("m"), Path(sys.argv[1], "log")):
    print("ready", flush=True)
    time.sleep(600)
"""


@pytest.fixture
def program(tmp_path):
    return stand_in_environment(tmp_path, program=PROGRAM) / "bin" / "vllm"


def processes(program):
    return [psutil.Process(int(pid)) for pid in program.with_suffix(".ids").read_text().split()]


def alive(found):
    return [p for p in psutil.wait_procs(found, timeout=30)[1] if p.status() != psutil.STATUS_ZOMBIE]


def test_the_default_is_vllm_from_its_environment_on_loopback_and_it_is_stopped(program, tmp_path):
    model = Path("my models/a; b")
    with running_server(ServerSettings(environment=str(tmp_path)), model, tmp_path / "log", "float32") as url:
        assert requests.get(f"{url}/health", timeout=30).ok
        started = processes(program)
    assert not alive(started)
    address = ["--host", "127.0.0.1", "--port", url.rpartition(":")[2]]
    arguments = program.with_suffix(".arguments").read_text().splitlines()
    assert arguments == ["serve", str(model), *address, "--generation-config", "vllm", "--dtype", "float32"]
    assert program.with_suffix(".variables").read_text() == "0 1\n"  # FlashInfer's sampler would need nvcc


def test_a_killed_job_leaves_no_server_behind(program, tmp_path):
    with subprocess.Popen([sys.executable, "-c", JOB, tmp_path], stdout=subprocess.PIPE, text=True) as job:
        try:
            assert job.stdout.readline() == "ready\n"
            started = processes(program)
        finally:
            job.kill()
    assert not alive(started)


@pytest.mark.parametrize(
    ("command", "timeout", "message"),
    [
        (["sh", "-c", "echo out of memory; exit 3", "{port}"], 60, r"(?s)status 3 before.*:\nout of memory"),
        (["sh", "-c", "exec sleep 600", "{port}"], 0.3, r"not ready within server\.timeout"),
        (["no-such-server", "{port}"], 60, r"no-such-server is neither in .*envs/vllm\.yaml"),
    ],
)
def test_a_server_that_does_not_start_is_explained(tmp_path, command, timeout, message):
    settings = ServerSettings(command=command, timeout=timeout)
    with pytest.raises(InputError, match=message), running_server(settings, Path("m"), tmp_path / "log"):
        pass
