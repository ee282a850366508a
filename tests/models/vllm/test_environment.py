"""Finding vLLM, and what is said where it could not start. The environments are stand-ins."""

import os
import platform
import sys
from pathlib import Path

import pytest

import langspan
from langspan.errors import InputError
from langspan.models.engines.vllm import environment, session
from langspan.models.engines.vllm.environment import (
    VARIABLE,
    find_environment,
    read_environment,
    usable_environment,
)
from langspan.models.engines.vllm.session import OPTIONS_VARIABLE
from langspan.models.gpus import SHARE_VARIABLE
from langspan.models.keeper import cause_of_death
from langspan.models.options import ModelOptions
from models.vllm.stand_in import stand_in_environment
from tiny import save_tiny_model


@pytest.fixture(autouse=True)
def _nothing_installed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (VARIABLE, OPTIONS_VARIABLE, "CC", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", os.defpath)


def test_the_probe_reads_a_real_environment():
    own = read_environment(Path(sys.prefix))
    assert own.version is None and Path(own.headers).name.startswith("python3")
    with pytest.raises(InputError, match=r"has no vLLM, and langspan needs 0\.\d+"):
        own.check(None)


def test_the_variable_comes_first_then_the_workflows_folder_then_the_path(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=f"envs/vllm has no vLLM.*venv.*pip install.*{VARIABLE}"):
        usable_environment(None)
    monkeypatch.setenv("PATH", str(stand_in_environment(tmp_path / "path") / "bin"))
    assert find_environment().folder == tmp_path / "path"
    assert stand_in_environment(tmp_path / "envs" / "vllm") == find_environment().folder
    monkeypatch.setenv(VARIABLE, str(stand_in_environment(tmp_path / "named")))
    assert find_environment().folder == tmp_path / "named"


def test_an_older_release_is_passed_over_on_the_path_and_refused_by_name(tmp_path, monkeypatch):
    old = stand_in_environment(tmp_path / "old", version="0.9.2")
    monkeypatch.setenv("PATH", str(old / "bin"))
    assert find_environment() is None
    monkeypatch.setenv(VARIABLE, str(old))
    with pytest.raises(InputError, match=r"has vLLM 0\.9\.2.*pip install .*vllm\.lock"):
        usable_environment(None)
    assert usable_environment(None, any_release=True).folder == old


@pytest.mark.parametrize("version", ["0.32.0+cpu", "0.36.0", "0.100.1rc2.dev5+g1a2b", "1.0.0"])
def test_a_newer_release_is_taken(tmp_path, monkeypatch, version):
    monkeypatch.setenv("PATH", str(stand_in_environment(tmp_path / "new", version=version) / "bin"))
    assert usable_environment(None).version == version


@pytest.fixture
def node(tmp_path, monkeypatch):
    """Checks a CUDA build on a node that has all it needs, but for what the arguments change."""

    def check(driver="580.65", compiler="sh", glibc="2.28", headers=tmp_path, device="cuda", **options):
        (tmp_path / "Python.h").touch()
        monkeypatch.setattr(environment, "driver_version", lambda: driver)
        monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc", glibc))
        monkeypatch.setenv("CC", compiler)
        folder = stand_in_environment(tmp_path / "cuda", cuda="13.0", headers=str(headers))
        read_environment(folder).check(device, **options)

    return check


@pytest.mark.parametrize("fit", [{}, {"driver": None, "on_node": False}], ids=["a node", "a login node"])
def test_a_fit_machine_passes(node, fit):
    assert node(**fit) is None


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"driver": "550.54"}, r"needs NVIDIA driver 580, and this machine has 550\.54\. Another torch"),
        ({"driver": None}, "nvidia-smi finds no GPU"),
        ({"compiler": "no-such-cc", "on_node": False}, "C compiler, and no-such-cc is not on PATH"),
        ({"headers": "nowhere", "on_node": False}, r"Python\.h, which is not in nowhere.*conda env create"),
        ({"glibc": "2.17"}, r"glibc 2\.28, and this machine has 2\.17"),
        ({"device": "cpu"}, "only the device cuda, not cpu"),
    ],
)
def test_what_a_node_lacks_is_named_with_its_remedy(node, fault, message):
    with pytest.raises(InputError, match=message):
        node(**fault)


def test_a_cpu_build_never_takes_a_job_that_asked_for_a_gpu(tmp_path):
    with pytest.raises(InputError, match="only the device cpu, not cuda"):
        read_environment(stand_in_environment(tmp_path)).check("cuda")


DEATH = """\
WARNING 01-02 03:04:05 [cuda.py:20] Traceback (most recent call last):
WARNING 01-02 03:04:05 [cuda.py:20] ImportError: an optional kernel
(Worker_TP1 pid=7) ERROR 01-02 03:04:06 [core.py:843] Traceback (most recent call last):
(Worker_TP1 pid=7) ERROR 01-02 03:04:06 [core.py:843]   File "build.py", line 3, in _build
(Worker_TP1 pid=7) ERROR 01-02 03:04:06 [core.py:843] RuntimeError: Failed to find C compiler.
Traceback (most recent call last):
  File "utils.py", line 9, in wait
RuntimeError: Engine core initialization failed. See root cause above.
"""


def test_the_first_exception_is_quoted():
    assert cause_of_death(DEATH) == "Its first exception was:\nRuntimeError: Failed to find C compiler."
    assert cause_of_death("Killed\n") == "Its last words were:\nKilled\n"


def test_the_library_says_why_vllm_died_or_cannot_be_used(tmp_path, monkeypatch):
    (tmp_path / "death").write_text(DEATH)
    monkeypatch.setenv(VARIABLE, str(stand_in_environment(tmp_path / "env", driver="cat death; exit 3")))
    folder = save_tiny_model(tmp_path / "model", "olmo2", layers=1)
    model = langspan.Model(folder, engine="vllm")
    with pytest.raises(InputError, match=r"(?s)status 3.*Failed to find C compiler\.$"):
        model.generate(["Q"])
    with pytest.raises(InputError, match="gpus must divide the 4 attention heads"):
        langspan.Model(folder, engine="vllm", gpus=3)
    monkeypatch.setenv(OPTIONS_VARIABLE, '{"quantization": "fp8"}')
    with pytest.raises(InputError, match=r"cannot be .*quantization.* enforce_eager"):
        langspan.Model(folder, engine="vllm")


def test_jobs_on_one_gpu_keep_to_their_shares_of_it(node, tmp_path, monkeypatch):
    node()
    monkeypatch.setenv(VARIABLE, str(tmp_path / "cuda"))
    monkeypatch.setattr(session, "memory_bytes", lambda: 40e9)
    vllm = session.VllmSession(ModelOptions(str(save_tiny_model(tmp_path / "model", layers=1))))

    def arguments(share):
        monkeypatch.setenv(SHARE_VARIABLE, str(share))
        return vllm._arguments(session.Layout())

    alone, half = arguments(1), arguments(0.5)
    assert "kv_cache_memory_bytes" not in alone and 0.9 <= alone["gpu_memory_utilization"] < 1
    assert half["gpu_memory_utilization"] == alone["gpu_memory_utilization"] / 2
    assert 12e9 < half["kv_cache_memory_bytes"] < 18e9
    with pytest.raises(InputError, match=r"does not fit in 10% of a GPU: lower compute\.model_jobs"):
        arguments(0.1)
