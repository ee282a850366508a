import os

import pytest

from langspan.models.engines.vllm.environment import VARIABLE
from langspan.project import ROOT


@pytest.fixture(scope="module")
def vllm():
    """Has langspan find vLLM, for the tests that start it."""
    folder = os.environ.get(VARIABLE) or ROOT / ".venv-vllm"
    if not (os.environ.get(VARIABLE) or folder.is_dir()):
        pytest.skip(f"needs vLLM: run `make install-vllm`, or name its environment in {VARIABLE}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(VARIABLE, str(folder))
        yield
