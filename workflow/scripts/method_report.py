from pathlib import Path

from job import made_by, running
from langspan.bookkeeping.code import kept_code
from langspan.methods.looks import with_history
from langspan.methods.outcome import outcome
from langspan.stages.inputs import Inputs
from langspan.stages.methods.report import write_report
from langspan.stages.reports import provenance, with_texts
from langspan.storage import read_rows, write_text

with running() as job:
    inputs, scores = Inputs(job.results), read_rows(*job.input.scores)
    found = outcome(scores, inputs.rows("eval"), **job.params.choice)
    found = with_history(found, inputs.rows("eval"), job.results, **job.params.split)
    rows = with_texts(scores, read_rows(*job.input.responses), job.params.shards, inputs)
    origin = provenance(
        made_by(job), job.params.config, job.params.labels, inputs, kept_code, job.input.responses
    )
    origin["notices"] += job.params.cautions
    scans = {Path(path).stem: read_rows(path) for path in job.input.scans}
    findings = write_report(job.output.page, found, rows, origin, job.params.descriptions, scans)
    write_text(findings, job.output.findings)
