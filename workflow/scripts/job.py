"""What every script shares: its log, its timing, one message for bad input, and what made its outputs."""

import gc
import json
import logging
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from langspan import startup  # noqa: F401
from langspan.errors import InputError
from langspan.models.gpus import take_gpus
from langspan.stages.inputs import Inputs, Work, forced_since
from langspan.storage import PathLike, write_text
from langspan.storage.digests import digest, signature
from langspan.storage.output_records import write_record
from langspan.storage.provenance import made_from, running_now
from langspan.terminal import LogFormatter, message_handler


@contextmanager
def running() -> Iterator[Any]:
    """Yield Snakemake's job, which gains `results` (the study's folder) and `work`. Then note its outputs."""
    job = sys.modules["__main__"].snakemake
    log, started = Path(job.log[0]), time.monotonic()
    job.results, since = Path(*log.parts[:2]), forced_since(job.rule, *job.output)
    compute = dict(job.params.get("compute", {}))
    if compute and not job.params.get("server"):
        gc.set_threshold(50_000)  # lower than `startup`'s, since a loaded model's garbage can hold tensors
    side_by_side = compute.pop("side_by_side", (1, 1))
    progress = Path(job.results, "progress", *log.with_suffix("").parts[3:])  # outputs go before a retry
    job.work = Work(Inputs(job.results), progress, compute, since)
    logging.raiseExceptions = False  # on a full disk, the failure to log must not bury the cause
    file = logging.FileHandler(log, "a", "utf-8")
    file.setFormatter(LogFormatter())
    logging.basicConfig(handlers=[message_handler(), file])
    logging.getLogger("langspan").setLevel(logging.INFO)
    try:
        take_gpus(*side_by_side)
        yield job
        for output in (Path(path) for path in job.output if Path(path).is_relative_to(job.results)):
            write_record(job.results, output, {"rule": job.rule} | job.work.stored.get(str(output), {}))
        _add_time(job, log.with_suffix(".seconds.json"), time.monotonic() - started)
    except OSError as error:
        logging.error(
            "%s: %s", error.filename or job.output[0], error.strerror or error, exc_info=not error.errno
        )
        sys.exit(1)
    except Exception as error:
        logging.error("%s", error, exc_info=not isinstance(error, InputError))
        sys.exit(1)
    shutil.rmtree(job.work.progress, ignore_errors=True)


def _add_time(job: Any, path: Path, seconds: float) -> None:
    """A job that uses the store builds on its earlier runs, so their time counts too."""
    if job.work.stored and path.exists():
        seconds += read_json(path)["seconds"]
    write_text(json.dumps({"rule": job.rule, "seconds": seconds}), path)


def unless_stored(job: Any, make: Callable[[Path], None]) -> None:
    """For a long analysis of activations, with one output: `make(path)` runs once for this code and input."""
    # The dumps stand for their corpus, whose own stamp changes with every release.
    inputs = [signature(path) for path in _own_inputs(job) if path.parent != job.results / "corpora"]
    job.work.look_up("analyses", digest(job.rule, _settings(job), inputs), job.output, make)


def read_json(path: PathLike) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))


def _own_inputs(job: Any) -> list[Path]:
    return [Path(path) for path in job.input if Path(path).is_relative_to(job.results)]


def _settings(job: Any) -> dict[str, Any]:
    return dict(job.wildcards.items()) | dict(job.params.items())


def made_by(job: Any, stamped: Iterable[PathLike] | None = None) -> dict[str, Any]:
    """The rule, its settings, and the models and stages behind `stamped`: by default, behind all inputs."""
    own = _own_inputs(job)
    records = [read_json(path) for path in own if path.parent == job.results / "models"]
    made = {
        "rule": job.rule,
        "models": {record["path"]: record["revision"] for record in records},
        "settings": _settings(job),
        "ran": [running_now(job.rule, job.params.get("libraries", ()))],
    }
    behind = own if stamped is None else [path for path in map(Path, stamped) if path in own]
    return made_from(made, [path for path in behind if path.suffix in (".parquet", ".safetensors")])


def per_model(job: Any, paths: Sequence[str]) -> dict[str, Sequence[str]]:
    """Files `results/<study>/<stage>/<model>/…`, under their model's label in `params.labels`."""
    labels = job.params.labels
    return {label: [path for path in paths if Path(path).parts[3] == name] for name, label in labels.items()}
