from pathlib import Path

import polars as pl

from job import made_by, running
from langspan.config.as_run import with_revisions
from langspan.data.prompts import problem_ids
from langspan.methods.choice import Choice
from langspan.methods.export import export_exhibits, export_winner, set_verdict_aside
from langspan.methods.looks import note_shown, with_history
from langspan.presentation.report.comparison import methods_page
from langspan.stages.reports import described_page, provenance, with_texts, write_report
from langspan.storage import read_rows, write_rows, write_text
from langspan.storage.engines import engines_of
from langspan.storage.export import write_table
from langspan.study.settings import Shard

with running() as job:
    inputs, scores, params = job.work.inputs, read_rows(*job.input.scores), job.params
    shards, sides, made = [Shard(**shard) for shard in params.shards], params.split["sides"], made_by(job)
    rows = with_texts(scores, read_rows(*job.input.responses), params.shards, inputs)
    del made["settings"]["config"]  # it would travel with every edit that a user ships
    config = with_revisions(params.config, job.results)
    origin = provenance(made, config, params.labels, inputs, job.input.responses)
    origin["notices"] += params.cautions
    if sides["held_out"]:
        choosing, held_out = (problem_ids(inputs.rows("eval"), sides[n]) for n in ("choosing", "held_out"))
        arms, tested, compared = Choice(scores, **params.choice).outcome(choosing, held_out, params.trials)
        tested = with_history(tested, shards, inputs, **params.split)
        write_table(tested, job.output.confirmation)
        held = scores.filter(pl.col("id").is_in(held_out)).with_columns(rule=pl.lit(params.scored_by))
        write_rows(held, job.output.held_out, made | {"engines": engines_of(job.input.responses)})
        export_winner(tested, shards, inputs, params.places, made)
        scans = {Path(path).stem: read_rows(path) for path in job.input.scans}
        page = methods_page(compared, rows, arms, tested, origin, params.descriptions, scans)
    else:
        note_shown([shard.but(problems=sides["choosing"]) for shard in shards], inputs)
        set_verdict_aside(job.results)
        arms, page = described_page(rows, origin, params.descriptions)
    write_table(arms, job.output.arms)
    export_exhibits(page, job.results)
    write_text(write_report({job.output.page: page}, origin["notices"]), job.output.findings)
