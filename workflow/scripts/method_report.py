from pathlib import Path

from job import made_by, running
from langspan.config.as_run import with_revisions
from langspan.methods.description import described
from langspan.methods.export import export_exhibits
from langspan.methods.looks import note_shown, with_history
from langspan.methods.outcome import outcome
from langspan.presentation.report import methods_page
from langspan.stages.inputs import Inputs
from langspan.stages.reports import provenance, write_report
from langspan.stages.texts import with_texts
from langspan.storage import read_rows, write_text
from langspan.storage.export import write_table
from langspan.study.settings import Shard

with running() as job:
    inputs, scores, params = Inputs(job.results), read_rows(*job.input.scores), job.params
    rows = with_texts(scores, read_rows(*job.input.responses), params.shards, inputs)
    config = with_revisions(params.config, job.results)
    origin = provenance(made_by(job), config, params.labels, inputs, job.input.responses)
    origin["notices"] += params.cautions
    if params.split["held_out"]:
        found = outcome(scores, inputs.rows("eval"), **params.choice)
        found = with_history(found, inputs.rows("eval"), job.results, **params.split)
        scans = {Path(path).stem: read_rows(path) for path in job.input.scans}
        page = methods_page(
            found.compared, rows, found.arms, found.confirmation, origin, params.descriptions, scans
        )
    else:
        problems = params.split["parts"]["choosing"]
        note_shown([Shard(**shard, problems=problems) for shard in params.shards], inputs)
        table, page = described(rows, origin, params.descriptions)
        write_table(table, job.output.arms)
    export_exhibits(page, Path(job.output.page), job.results, job.rule)
    write_text(write_report(page, job.output.page), job.output.findings)
