from job import made_by, running
from langspan.grid import search_schedule
from langspan.storage import write_rows

with running() as job:
    write_rows(search_schedule(**job.params.search), job.output.schedule, made_by(job))
