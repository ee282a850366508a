from job import made_by, running
from langspan.stages.inputs import Inputs
from langspan.stages.reports import provenance, write_fidelity_reports
from langspan.stages.statistics.conditions import grouped
from langspan.stages.texts import with_texts
from langspan.storage import read_rows, write_text

with running() as job:
    inputs = Inputs(job.results)
    rows = with_texts(
        read_rows(*job.input.scores), read_rows(*job.input.responses), job.params.shards, inputs
    )
    notices = provenance(made_by(job), {}, {}, inputs, job.input.responses)["notices"]
    pages = [job.output.page, *job.output.runs]
    found = write_fidelity_reports(
        grouped(rows, job.params.runs), pages, job.output.table, notices, **job.params.statistics
    )
    write_text(found, job.output.findings)
