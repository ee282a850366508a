"""What a report says of its own origin: what was run, on the first screen, and with what, at the end."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from langspan.presentation.tables.layout import Table, label, number
from langspan.presentation.wording import language_name
from langspan.scoring.tasks import TASKS

Provenance = Mapping[str, Any]

_RULES = {
    "paper": "the paper's own rule for the answer and the language",
    "robust": "the rule that reads an answer as a speaker of its language would",
}


def short_path(text: str) -> str:
    """A path from the working directory, or else only its last part. Any other text stays as it is."""
    path = Path(text)
    if not path.is_absolute() or "\n" in text:
        return text
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else f"…/{path.name}"


def with_short_paths(value: Any) -> Any:
    """Settings, however nested, with `short_path` for every text."""
    if isinstance(value, dict):
        return {key: with_short_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(with_short_paths, value))
    return short_path(value) if isinstance(value, str) else value


def scoring_facts(tasks: Iterable[str], rule: str) -> dict[str, str]:
    """The tasks and the scoring rule, each with what it means."""
    return {
        "Task": "; ".join(f"{task}: {TASKS[task].description}" for task in tasks),
        "Scoring": f"{rule}: {_RULES[rule]}" if rule in _RULES else rule,
    }


def languages_fact(codes: Sequence[str], names: Mapping[str, str] | None = None) -> str:
    """The languages by name, with the codes that tables use."""
    return ", ".join(f"{language_name(code, names)} ({code})" for code in codes)


def models_fact(provenance: Provenance) -> dict[str, str]:
    """The models by label, with the paths that they were loaded from, under their heading."""
    models = [f"{name} ({short_path(record['path'])})" for name, record in provenance["models"].items()]
    return {"Models" if len(models) > 1 else "Model": ", ".join(models)}


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _table(rows: Iterable[Mapping[str, Any]], *headers: str) -> Table:
    """A table of labels, whose rows have its headers in lower case as keys."""
    keys = [header.lower() for header in headers]
    texts = [[None if row.get(key) is None else str(row[key]) for key in keys] for row in rows]
    data = pl.DataFrame(texts, schema=dict.fromkeys(keys, pl.String), orient="row")
    return Table(data, list(map(label, headers, keys)))


def origin(provenance: Provenance) -> dict[str, Any]:
    """The last section of a page: `tables` by their headings, and the `config` as YAML."""
    provenance = with_short_paths(dict(provenance))
    models = [{**record, "model": name} for name, record in provenance["models"].items()]
    stages = [
        stage | {"versions": ", ".join(f"{name} {n}" for name, n in stage["versions"].items()) or None}
        for stage in provenance.get("stages", ())
    ]
    versions = [{"library": name, "version": version} for name, version in provenance["versions"].items()]
    times = pl.DataFrame(list(provenance["seconds"].items()), ["stage", "seconds"], orient="row")
    tables = {
        "Models": _table(models, "Model", "Path", "Revision", "Layers", "Width"),
        "What each stage ran on": _table(stages, "Stage", "Commit", "Device", "Dtype", "Engine", "Versions"),
        "Time per stage": Table(times, [label("Stage", "stage"), number("Time", "seconds", _duration)]),
        "Versions": _table(versions, "Library", "Version"),
    }
    return {
        "tables": {heading: table for heading, table in tables.items() if table.data.height},
        "config": yaml.safe_dump(provenance["config"], allow_unicode=True, sort_keys=False),
    }
