from pathlib import Path

import polars as pl

from job import made_by, running
from langspan.config.as_run import with_revisions
from langspan.presentation import Context
from langspan.presentation.report.study import study_page
from langspan.stages import reports
from langspan.stages.frames import grouped
from langspan.stages.texts import with_texts
from langspan.storage import read_rows, write_text


def scored(files: list[str]) -> pl.DataFrame:
    """The scores in these files, with their texts."""
    rows = with_texts(read_rows(*files), read_rows(*job.input.responses), params.shards, inputs)
    return grouped(rows, params.runs)


with running() as job:
    inputs, params, out = job.work.inputs, job.params, job.output
    compared = [*job.input.get("responses", ()), *job.input.get("further", ())]
    config = with_revisions(params.get("config", {}), job.results)
    origin = reports.provenance(made_by(job), config, params.get("labels", {}), inputs, compared)
    notices = origin["notices"]
    rows = [scored(files) for name in ("scores", "rescored") if (files := job.input.get(name))]
    if job.rule == "conditions_report":
        found = reports.write_conditions_report(
            rows[0], out.page, out.table, params.task, notices, **params.statistics
        )
    elif job.rule == "fidelity_report":
        found = reports.write_fidelity_reports(
            rows[0], [out.page, *out.runs], out.table, notices, **params.statistics
        )
    else:
        frames = {Path(path).stem: read_rows(path) for path in job.input.frames}
        figures = {Path(path).stem: path for path in job.input.figures if path.endswith(".png")}
        page = study_page(frames, Context(**params.context), figures, origin, *rows)
        found = reports.write_report(page, out.page)
    write_text(found, out.findings)
