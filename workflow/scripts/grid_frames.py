from job import made_by, running
from langspan.stages.frames import grid_by_language, grid_counts, grid_frame, selection_frame
from langspan.storage import read_rows, write_rows

with running() as job:
    scores, schedule = read_rows(*job.input.scores), read_rows(job.input.schedule)
    pooled = grid_frame(scores, schedule, job.params.model, **job.params.bootstrap)
    by_language = grid_by_language(scores, schedule, job.params.model, **job.params.bootstrap)
    write_rows(pooled, job.output.grid, made_by(job))
    write_rows(by_language, job.output.grid_by_language, made_by(job))
    write_rows(grid_counts(pooled, by_language, job.params.rule), job.output.grid_counts, made_by(job))
    write_rows(selection_frame(scores, **job.params.splits), job.output.selection, made_by(job))
