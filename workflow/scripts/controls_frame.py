from job import made_by, running
from langspan.stages.frames import controls_frame
from langspan.storage import read_rows, write_rows

with running() as job:
    scores, responses = read_rows(*job.input.scores), read_rows(*job.input.responses)
    rows = controls_frame(
        scores, responses, read_rows(job.input.schedule), job.params.model, **job.params.bootstrap
    )
    write_rows(rows, job.output.rows, made_by(job))
