"""A study on tiny random checkpoints, small enough to run the whole DAG in a test."""

import json
import os
import random
import re
import subprocess
import sys
import tarfile
from collections import Counter
from pathlib import Path

import yaml

from langspan.config import read_config
from langspan.config.files import _merged
from langspan.methods.experiment import experiments
from langspan.project import ROOT
from tiny import save_tiny_model
from workflow.forked import run_snakemake
from workflow.warm_jobs import warm_jobs

OUT = "results/old"  # of the releases' studies
MODEL_RULES = {"activations", "edited_responses", "prompted_responses"}
OFFLINE = {"HF_HUB_OFFLINE": "1"}
SAMPLED = {"max_new_tokens": 6, "temperature": 0.6, "top_p": 0.95}


def tiny_config(folder, families=("qwen2",), **changes):
    """Write the checkpoints and `study.yaml` into `folder`, and return the config's path."""
    folder = Path(folder)
    models = {name: {"path": str(save_tiny_model(folder / "models" / name, name))} for name in families}
    config = {
        "study": "tiny",
        "note": "Random weights: machinery only.",
        "languages": ["de", "en", "zh"],
        "corpora": {"fit": {"source": "demo-fit"}, "eval": {"source": "demo-eval", "problems": 6}},
        "models": models,
        "probes": {"folds": 2, "shuffles": 1, "inlp_rounds": 2},
        "grid": {"languages": ["de"], "problems": 4, "examples": 1, "max_new_tokens": 6, "search": [0, 0.4]},
        "conditions": {"problems": 2, "examples": 1, "runs": {families[0]: {"max_new_tokens": 6}}},
        "statistics": {"replicates": 200, "splits": 20},
        "compute": {"layer_jobs": 1},
    }
    for key, value in changes.items():
        config[key] = config[key] | value if isinstance(config.get(key), dict) else value
    path = folder / "study.yaml"
    path.write_text(json.dumps(config, indent=2), encoding="utf-8")
    return path


def offline(folder, *arguments, check=True, env=None):
    """Run Python in `folder`. Returns the process, with stdout and stderr together."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=os.environ | OFFLINE | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert not (check and done.returncode), done.stdout[-6000:]
    return done


def snakemake(folder, *arguments, root=ROOT, check=True, env=None):
    """As `offline`, for the workflow under `root`."""
    arguments = [str(word) for word in ("--snakefile", root / "Snakefile", *arguments)]
    done = run_snakemake(folder, arguments, os.environ | OFFLINE | (env or {}))
    assert not (check and done.returncode), done.stdout[-6000:]
    return done


def jobs_in(output):
    """rule → the number of its jobs, from what a dry run printed."""
    table = output.partition("Job stats:")[2].partition("\ntotal")[0]
    return {rule: int(count) for rule, count in re.findall(r"(?m)^(\w+) +(\d+)$", table)}


def unpack_release(number, folder, results=True):
    """A tiny study, with `study.yaml` and its inputs, as a release left it after making every target.

    The first release is commit 144d27c. The second is 2db2b66, whose study also has `methods` and a LoRA.
    The third is 89e9d70, with every kind of arm, their history, and a chat model: `mock_chat`'s, as `remote`.
    """
    with tarfile.open(ROOT / "tests" / "storage" / f"release{number}-study.tar.gz") as archive:
        members = [m for m in archive if results or not {"results", ".snakemake"} & set(Path(m.name).parts)]
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's Python has none
        archive.extractall(folder, members)
    return folder


class Study:
    """The folder of an unpacked study."""

    def __init__(self, folder):
        self.folder, self.results = folder, folder / OUT

    def change(self, **changes):
        config = _merged(read_config(self.folder / "study.yaml"), changes)
        (self.folder / "study.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    def run(self, *arguments, status=0, model=True, path=()):
        """Snakemake's output. Without `model`, a job that imports torch fails. `path` joins PYTHONPATH."""
        if not model:
            (self.folder / "no torch").mkdir(exist_ok=True)
            (self.folder / "no torch" / "torch.py").write_text("raise ImportError('a model was loaded')")
            path = [*path, self.folder / "no torch"]
        env = warm_jobs(*path, model=model)
        options = ["--configfile", "study.yaml", "--cores", "1", "--scheduler", "greedy"]
        done = snakemake(self.folder, *arguments, *options, env=env, check=False)
        assert done.returncode == status, done.stdout[-6000:]
        return done.stdout

    def langspan(self, *arguments):
        return offline(self.folder, "-m", "langspan", *arguments, "--configfile", "study.yaml").stdout

    def gpu_jobs(self, *arguments):
        """rule → how many of its jobs would ask a cluster for a GPU."""
        planned = self.run(*arguments, "--dry-run", "--profile", ROOT / "slurm")
        jobs = re.findall(r"rule (\w+):\n(?: .*\n)*? +resources: (.*)", planned)
        assert {rule for rule, _ in jobs} >= MODEL_RULES
        return dict(Counter(rule for rule, resources in jobs if "gpu=1" in resources))

    def computed(self, log):
        """How much of its work the job's last run did."""
        text = (self.results / "logs" / f"{log}.log").read_text()
        return tuple(map(int, re.findall(r"(?:Generating|Computing) (\d+) of (\d+)", text)[-1]))

    def shuffle_times(self):
        """As a copy by `cp -r`, or a checkout, leaves them."""
        files = sorted(file for file in self.folder.rglob("*") if file.is_file())
        random.Random(0).shuffle(files)
        for second, file in enumerate(files):
            os.utime(file, (1e9 + second, 1e9 + second))


def shards(study):
    """Every generation job of a study."""
    return [shard for experiment in experiments(study).values() for shard in experiment.shards]
