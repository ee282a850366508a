"""The report of the target `methods`."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from langspan.data.generation import BASELINE
from langspan.methods.outcome import Outcome
from langspan.presentation.analysis import analyse
from langspan.presentation.figures.scan import scan_sentence
from langspan.presentation.finding import confirmation_sentence
from langspan.presentation.report import write_methods
from langspan.statistics.metrics import DEFAULT, metrics_in
from langspan.storage import PathLike


def write_report(
    path: PathLike,
    found: Outcome,
    rows: pl.DataFrame,
    provenance: Mapping[str, Any],
    descriptions: Mapping[str, str],
    scans: Mapping[str, pl.DataFrame],
) -> str:
    """Write the page from the scores with their texts, and return its findings as plain lines."""
    config = provenance["config"]
    gap, rule = config["statistics"]["truncation_gap"], config["methods"]["rule"]
    objective = config["methods"]["objective"]
    metrics = None if objective in DEFAULT else [*(m.name for m in metrics_in(found.compared)), objective]
    write_methods(
        path,
        analyse(found.compared, BASELINE, truncation_gap=gap, metrics=metrics),
        rows.with_columns(held_out=~pl.col("id").is_in(found.compared["id"].implode())),
        arms=found.arms,
        confirmation=found.confirmation,
        provenance=provenance,
        rule=rule,
        task=config["corpora"]["eval"]["task"],
        study=config["study"],
        descriptions=descriptions,
        scans=scans,
        note=config["note"] or None,
    )
    placed = [f"{name}: {scan_sentence(scan)}" for name, scan in scans.items()]
    lines = [confirmation_sentence(found.confirmation), *placed, *provenance["notices"]]
    return "".join(f"{line}\n" for line in lines)
