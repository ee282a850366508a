import gc
import os
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import settings

# Tiny models gain nothing from threads, and two workers' threads would spin against each other.
os.environ["OMP_NUM_THREADS"] = "1"
gc.set_threshold(50_000)  # as in a job: every full collection goes through all of torch
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The files of these folders take longest. They start first, so no worker is left with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("workflow", "tests"))


@pytest.fixture
def benchmark(monkeypatch):
    """Imports a benchmark, so that a test runs the code behind a documented figure."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    return lambda name: import_module(f"benchmarks.{name}")


@pytest.fixture(scope="session")
def shared_data():
    """Real MGSM, PolyMath and GPT-4 responses, which are not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real data in ../shared/data, which is not distributed with the project")
    return folder


@pytest.fixture
def downloaded(shared_data, tmp_path, monkeypatch):
    """An empty working folder but for the downloads, which are copies of the real data."""
    monkeypatch.chdir(tmp_path)
    for name in ("mgsm", "polymath", "xquad"):
        (folder := Path("resources/downloads", name)).mkdir(parents=True)
        for file in (shared_data / name).iterdir():
            shutil.copyfile(file, folder / file.name)
