"""This copy of langspan: where its workflow and resources are, its commit, and what a light install lacks."""

import shutil
import subprocess
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "_project" if (PACKAGE / "_project").is_dir() else PACKAGE.parents[1]
RESOURCES = ROOT / "resources"
HEAVY = {  # the dependencies that `pip install ./light` leaves out, and their modules
    "accelerate": "accelerate",
    "grimp": "grimp",
    "huggingface-hub": "huggingface_hub",
    "peft": "peft",
    "scikit-learn": "sklearn",
    "snakemake": "snakemake",
    "snakemake-executor-plugin-slurm": "snakemake_executor_plugin_slurm",
    "torch": "torch",
    "transformers": "transformers",
}


@cache
def commit() -> str | None:
    """This copy's git commit, with `-dirty` if tracked files differ from it.

    It is None outside git, unless the wheel was built in git.
    """
    if (built := ROOT / "COMMIT").is_file():
        return built.read_text().strip() or None
    if not ((ROOT / ".git").exists() and shutil.which("git")):
        return None
    command = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    described = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    return described.stdout.strip() or None


def needs_full_install(what: str, *modules: str | None) -> str | None:
    """What to tell the user, if a light install has left out one of the modules that `what` needs."""
    lacking = [name for name in HEAVY.values() if name in modules and not find_spec(name)]
    if not lacking:
        return None
    return (
        f"{what} needs {lacking[0]}, which is not installed. The light install has only `score`, `compare` "
        "and `audit`. For everything, run `pip install .` in langspan's clone."
    )
