from job import made_by, running
from langspan.stages.capture import minima
from langspan.storage import read_rows, write_rows

with running() as job:
    rows = minima(read_rows(*job.input.capture), job.params.rank, job.params.depths)
    write_rows(rows, job.output.rows, made_by(job))
