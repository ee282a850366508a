from job import made_by, running
from langspan.stages.frames import conditions_frame
from langspan.storage import read_rows, write_rows

with running() as job:
    rows = conditions_frame(read_rows(*job.input.scores), job.params.runs, **job.params.bootstrap)
    write_rows(rows, job.output.rows, made_by(job))
