"""Jobs in forks of a process that has imported other people's libraries already. A tiny job is all imports.

A fork has one thread for BLAS, and is offline. A test of what a job reads from its environment as it imports
torch, or of how it is stopped, must do without.
"""

import atexit
import os
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

FOLDER = Path(__file__).with_name("warm")
LIBRARIES = [
    *("snakemake.iocontainers", "snakemake.logging", "numpy.random", "polars", "pydantic.main", "yaml"),
    *("regex", "babel.core", "jinja2", "requests", "joblib", "scipy.stats", "sklearn.linear_model"),
    *("matplotlib.figure", "matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf"),
]
MODEL_LIBRARIES = [
    *("torch", "peft", "transformers.models.auto.tokenization_auto"),
    *(f"transformers.models.{name}.modeling_{name}" for name in ("qwen2", "qwen3", "glm4", "llama")),
]


def warm_jobs(*path, model=True, first_cold=None):
    """The variables with which a workflow's jobs start warm. `path` joins PYTHONPATH.

    Without `model`, torch is not imported for them. With a folder in `first_cold`, the first job of each
    script starts a Python of its own, and so shows that the script imports all that it needs.
    """
    folders = filter(None, [*path, os.getenv("PYTHONPATH"), FOLDER])
    variables = {"PYTHONPATH": os.pathsep.join(map(str, folders)), "TEST_JOB_SERVER": _server(model)}
    return variables | ({"TEST_SCRIPTS_SEEN": str(first_cold)} if first_cold else {})


@cache
def _server(model):
    """Start a server that lasts as long as this process, and return its address."""
    folder = TemporaryDirectory()
    with socket.create_server(address := f"{folder.name}/jobs", family=socket.AF_UNIX) as listener:
        modules = LIBRARIES + MODEL_LIBRARIES if model else LIBRARIES
        server = subprocess.Popen(
            [sys.executable, FOLDER / "job_server.py", str(listener.fileno()), *modules],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"},
        )
    atexit.register(folder.cleanup)
    atexit.register(server.communicate)
    return address
