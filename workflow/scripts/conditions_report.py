from job import made_by, running
from langspan.stages.inputs import Inputs
from langspan.stages.reports import provenance, write_conditions_report
from langspan.stages.statistics.conditions import grouped
from langspan.stages.texts import with_texts
from langspan.storage import read_rows, write_text

with running() as job:
    inputs, responses = Inputs(job.results), job.input.responses
    rows = with_texts(read_rows(*job.input.scores), read_rows(*responses), job.params.shards, inputs)
    notices = provenance(made_by(job), {}, {}, inputs, responses)["notices"]
    rows = grouped(rows, job.params.runs)
    found = write_conditions_report(
        rows, job.output.page, job.output.table, job.params.task, notices, **job.params.statistics
    )
    write_text(found, job.output.findings)
