from pathlib import Path

from job import running
from langspan.presentation import Context, figures
from langspan.storage import read_rows

with running() as job:
    frames = {Path(path).stem: read_rows(path) for path in job.input.frames}
    for pdf, png in zip(job.output.pdf, job.output.png, strict=True):
        figures.write(Path(pdf).stem, frames, Context(**job.params.context), pdf, png)
