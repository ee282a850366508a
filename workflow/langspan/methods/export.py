"""Files whose names only the outcome tells: the winning edit in each language, and a page's figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from langspan.presentation.report.page import Page
from langspan.stages.arms import arm_edits, export_edits, still_answering
from langspan.stages.inputs import Inputs
from langspan.storage import write_bytes, write_text
from langspan.storage.output_records import read_record, remove, write_record
from langspan.storage.store import set_aside
from langspan.study.settings import Shard

BESIDE_THE_REPORT = {"rule": "method_report", "made_with": "methods/report.html"}  # these files' record


def export_winner(
    tested: pl.DataFrame, shards: Sequence[Shard], inputs: Inputs, places: Mapping, made_by: Mapping
) -> None:
    """In `best/`, write the winner's name, and its edits if it has any, in place of an earlier winner's."""
    winner, confirmed = tested.select("condition", "confirmed").row(0)
    folder = inputs.results / "methods" / "best"
    remove(inputs.results, _ours(inputs.results, "best/*.safetensors"))
    for shard in (still_answering(shard.with_arms([winner]), inputs) for shard in shards):
        if edits := arm_edits(shard, inputs, **places):
            settings = shard.arms[winner].model_dump(mode="json", exclude_none=True)
            facts = {"winner": winner, "confirmed": confirmed, "settings": settings}
            path = folder / f"{shard.languages[0]}.safetensors"
            export_edits(edits[winner], path, shard.model, inputs, {**made_by, **facts})
            write_record(inputs.results, path, BESIDE_THE_REPORT)
    write_text(f"{winner}\n", folder / "winner.txt")


def set_verdict_aside(results: Path) -> None:
    """Under `held_out: 0` an earlier run's choice and test must not stand beside the report."""
    for path in _ours(results, "confirmation.csv", "held_out.parquet", "best/*", "scans/*"):
        set_aside(path, results, "superseded", "It is of an earlier run that chose a winner.")
        remove(results, [path])  # its record


def export_exhibits(page: Page, results: Path) -> None:
    """Beside the report, write its figures and its table for a paper, in place of an earlier page's."""
    remove(results, _ours(results, "figures/*", "results.*"))
    for exhibit in page.exhibits:
        files = dict(exhibit.for_paper)
        if exhibit.png:
            ((name, pdf),) = exhibit.files.items()
            files |= {f"figures/{name}": pdf, f"figures/{Path(name).stem}.png": exhibit.png}
        for name, content in files.items():
            write_bytes(content, results / "methods" / name)
            write_record(results, results / "methods" / name, BESIDE_THE_REPORT)


def _ours(results: Path, *patterns: str) -> list[Path]:
    """Our files in `methods/` that match. One that the user put there, or has changed, has no record."""
    found = (path for pattern in patterns for path in (results / "methods").glob(pattern))
    return [path for path in found if read_record(results, path)]
