from job import made_by, running
from langspan.storage import read_rows, write_rows

with running() as job:
    write_rows(read_rows(job.input.schedule).drop("edit"), job.output.rows, made_by(job))
