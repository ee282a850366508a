from pathlib import Path

import polars as pl

from job import made_by, running
from langspan.methods.export import export_winner
from langspan.methods.looks import with_history
from langspan.methods.outcome import outcome
from langspan.stages.inputs import Inputs
from langspan.storage import read_rows, write_rows
from langspan.storage.engines import engines_of
from langspan.storage.export import write_table
from langspan.study.settings import Shard

with running() as job:
    scores, corpus = read_rows(*job.input.scores), read_rows(job.input.corpus)
    found = outcome(scores, corpus, **job.params.choice)
    found = with_history(found, corpus, job.results, **job.params.split)
    write_table(found.arms, job.output.arms)
    write_table(found.confirmation, job.output.confirmation)
    held_out = found.held_out.with_columns(rule=pl.lit(job.params.scored_by))
    write_rows(held_out, job.output.held_out, made_by(job) | {"engines": engines_of(job.input.responses)})
    shards = [Shard(**shard) for shard in job.params.shards]
    export_winner(found, shards, Inputs(job.results), job.params.places, Path(job.output.best), made_by(job))
