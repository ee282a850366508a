import polars as pl

from job import made_by, running
from langspan.data.generation import BASELINE
from langspan.stages.capture import over_models
from langspan.statistics.splitting import search
from langspan.storage import read_rows, write_rows

with running() as job:
    scores = pl.concat([read_rows(*job.input.grid).filter(condition=BASELINE), read_rows(*job.input.search)])
    rows = search(scores, BASELINE, **job.params.splits)
    write_rows(over_models({job.params.model: rows}), job.output.rows, made_by(job))
