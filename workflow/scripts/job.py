"""What every script shares: its log, its timing, one message for bad input, and what made its outputs."""

import gc
import json
import logging
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from langspan.errors import InputError
from langspan.storage import read_stamp, write_text


@contextmanager
def running() -> Iterator[Any]:
    """Yield Snakemake's job. Progress bars stay on the terminal; messages also go to the rule's log."""
    job = sys.modules["__main__"].snakemake
    log, started = Path(job.log[0]), time.monotonic()
    handlers: list[logging.Handler] = [logging.FileHandler(log, encoding="utf-8"), logging.StreamHandler()]
    handlers[1].setLevel(logging.WARNING)
    logging.basicConfig(format="langspan: %(message)s", handlers=handlers)
    logging.getLogger("langspan").setLevel(logging.INFO)
    try:
        yield job
    except Exception as error:
        logging.error("%s", error, exc_info=not isinstance(error, InputError))
        sys.exit(1)
    timing = {"rule": job.rule, "seconds": time.monotonic() - started}
    write_text(json.dumps(timing), log.with_suffix(".seconds.json"))
    shutil.rmtree(progress_folder(job), ignore_errors=True)
    gc.freeze()  # else Python spends a second of every job collecting modules on its way out


def progress_folder(job: Any) -> Path:
    """Outside the declared outputs, which Snakemake deletes before a retry."""
    results, study, _, *name = Path(job.log[0]).with_suffix("").parts
    return Path(results, study, "progress", *name)


def seconds_by_rule(job: Any) -> dict[str, float]:
    """The time of each logged job's last successful attempt, summed by rule."""
    seconds: Counter = Counter()
    for file in sorted(Path(*Path(job.log[0]).parts[:3]).rglob("*.seconds.json")):
        timing = read_json(file)
        seconds[timing["rule"]] += timing["seconds"]
    return dict(seconds)


def read_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def made_by(job: Any) -> dict[str, Any]:
    """The rule, its settings, and the revision of every model behind its inputs."""
    models = {}
    for path in map(Path, job.input):
        if path.parts[0] == "results" and path.parent.name == "models":
            record = read_json(path)
            models[record["path"]] = record["revision"]
        elif path.parts[0] == "results" and path.suffix in (".parquet", ".safetensors"):
            models |= read_stamp(path)["made_by"].get("models", {})
    return {
        "rule": job.rule,
        "models": models,
        "settings": dict(job.wildcards.items()) | dict(job.params.items()),
    }


def per_model(job: Any, paths: Sequence[str]) -> dict[str, Sequence[str]]:
    """Files `results/<study>/<stage>/<model>/…`, under their model's label in `params.labels`."""
    labels = job.params.labels
    return {label: [path for path in paths if Path(path).parts[3] == name] for name, label in labels.items()}
