from job import running
from langspan import downloads

with running() as job:
    downloads.fetch(job.wildcards.corpus, job.wildcards.file, job.output.file)
