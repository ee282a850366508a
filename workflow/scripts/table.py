from pathlib import Path

from job import running
from langspan.presentation import Context, tables
from langspan.storage import read_rows

with running() as job:
    frames = {Path(path).stem: read_rows(path) for path in job.input.frames}
    for csv, md, tex in zip(job.output.csv, job.output.md, job.output.tex, strict=True):
        tables.write(Path(csv).stem, frames, Context(**job.params.context), csv, md, tex)
