"""Rules in the conda environment of `envs/`, from the checkout and from a wheel. Needs `conda` on PATH."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from langspan.project import ROOT
from langspan.storage import read_stamp
from workflow.tiny_study import snakemake, tiny_config

pytestmark = [pytest.mark.cluster, pytest.mark.skipif(not shutil.which("conda"), reason="needs conda")]

DUMP = "results/tiny/activations/qwen2/eval/de.safetensors"
# Every Python that starts notes where it and its libraries came from.
WITNESS = """
import atexit, sys

@atexit.register
def note():
    if "langspan.runtime.jobs" in sys.modules:
        with open("witness.txt", "w") as file:
            for name in ("langspan", "torch", "polars"):
                print(sys.modules[name].__file__, file=file)
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Set SNAKEMAKE_CONDA_PREFIX to keep the environment between runs."""
    return Path(os.environ.get("SNAKEMAKE_CONDA_PREFIX") or tmp_path_factory.mktemp("conda"))


@pytest.mark.parametrize("installed", ["checkout", "wheel"])
def test_a_model_job_runs_in_the_environment_with_the_library_that_started_it(prefix, tmp_path, installed):
    packages, library, root = tmp_path / "packages", ROOT / "workflow" / "langspan", ROOT
    (tmp_path / "witness").mkdir()
    (tmp_path / "witness" / "sitecustomize.py").write_text(WITNESS)
    if installed == "wheel":
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
        subprocess.run([*pip, "--target", packages, ROOT], check=True)
        library, root = packages / "langspan", packages / "langspan" / "_project"
        # As in site-packages: on the search path of Snakemake's own Python, and of no other.
        first = f"if sys.prefix == {sys.prefix!r}:\n    sys.path.insert(0, {str(packages)!r})\n"
        (tmp_path / "witness" / "sitecustomize.py").write_text(WITNESS + first)
    conda = ["--software-deployment-method", "conda", "--conda-prefix", prefix]
    arguments = [DUMP, "--configfile", tiny_config(tmp_path), "--cores", "1", *conda]
    snakemake(tmp_path, *arguments, root=root, env={"PYTHONPATH": str(tmp_path / "witness")})

    ours, *dependencies = map(Path, (tmp_path / "witness.txt").read_text().splitlines())
    assert ours.parent == library
    assert all(file.is_relative_to(prefix) for file in dependencies)
    assert read_stamp(tmp_path / DUMP)["versions"]["torch"].startswith("2.13.0")
