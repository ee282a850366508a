from job import running
from langspan.storage import write_text

with running() as job:
    write_text(job.params.digest, job.output.marker)
