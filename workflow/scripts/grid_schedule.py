from job import made_by, running
from langspan.grid import Cell, calibrate
from langspan.storage import read_rows, write_rows

with running() as job:
    cells = [Cell(**cell) for cell in job.params.cells]
    schedule = calibrate(cells, read_rows(*job.input.energies), job.params.strength)
    write_rows(schedule, job.output.schedule, made_by(job))
