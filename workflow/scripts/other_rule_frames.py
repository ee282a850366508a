from job import made_by, running
from langspan.stages.frames import conditions_frame, grid_frame, selection_frame
from langspan.storage import read_rows, write_rows

with running() as job:
    edited, prompted = read_rows(*job.input.grid), read_rows(*job.input.conditions)
    grid = grid_frame(edited, read_rows(job.input.schedule), job.params.model, **job.params.bootstrap)
    conditions = conditions_frame(prompted, job.params.runs, **job.params.bootstrap)
    write_rows(grid, job.output.grid_other_rule, made_by(job))
    write_rows(selection_frame(edited, **job.params.splits), job.output.selection_other_rule, made_by(job))
    write_rows(conditions, job.output.conditions_other_rule, made_by(job))
