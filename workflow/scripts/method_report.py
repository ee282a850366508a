from pathlib import Path

from job import made_by, running
from langspan.methods.looks import with_history
from langspan.methods.outcome import outcome
from langspan.presentation.report import methods_page
from langspan.stages.inputs import Inputs
from langspan.stages.reports import provenance, write_report
from langspan.stages.texts import with_texts
from langspan.storage import read_rows, write_text

with running() as job:
    inputs, scores = Inputs(job.results), read_rows(*job.input.scores)
    found = outcome(scores, inputs.rows("eval"), **job.params.choice)
    found = with_history(found, inputs.rows("eval"), job.results, **job.params.split)
    rows = with_texts(scores, read_rows(*job.input.responses), job.params.shards, inputs)
    origin = provenance(made_by(job), job.params.config, job.params.labels, inputs, job.input.responses)
    origin["notices"] += job.params.cautions
    scans = {Path(path).stem: read_rows(path) for path in job.input.scans}
    page = methods_page(
        found.compared, rows, found.arms, found.confirmation, origin, job.params.descriptions, scans
    )
    write_text(write_report(page, job.output.page), job.output.findings)
