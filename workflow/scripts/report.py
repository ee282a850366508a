from pathlib import Path

import polars as pl

from job import made_by, running
from langspan.config.as_run import with_revisions
from langspan.presentation import Context
from langspan.presentation.report.study import study_page
from langspan.stages import reports
from langspan.stages.frames import grouped
from langspan.storage import read_rows, write_text
from langspan.storage.export import write_table

COMPARISONS = {"conditions_report": reports.conditions_page, "fidelity_report": reports.fidelity_pages}


def scored(files: list[str]) -> pl.DataFrame:
    """The scores in these files, with their texts."""
    rows = reports.with_texts(read_rows(*files), read_rows(*job.input.responses), params.shards, inputs)
    return grouped(rows, params.runs)


with running() as job:
    inputs, params, out = job.work.inputs, job.params, job.output
    compared = [*job.input.get("responses", ()), *job.input.get("further", ())]
    config = with_revisions(params.get("config", {}), job.results)
    origin = reports.provenance(made_by(job), config, params.get("labels", {}), inputs, compared)
    rows = [scored(files) for name in ("scores", "rescored") if (files := job.input.get(name))]
    if build := COMPARISONS.get(job.rule):
        table, pages = build(rows[0], **params.statistics)
        write_table(table, out.table)
    else:
        frames = {Path(path).stem: read_rows(path) for path in job.input.frames}
        figures = {Path(path).stem: path for path in job.input.figures if path.endswith(".png")}
        pages = [study_page(frames, Context(**params.context), figures, origin, *rows)]
    placed = dict(zip([out.page, *out.get("runs", ())], pages, strict=True))
    write_text(reports.write_report(placed, origin["notices"]), out.findings)
