from job import made_by, running
from langspan.corpora import load_examples
from langspan.storage import write_rows

with running() as job:
    write_rows(load_examples(job.params.source, job.params.languages), job.output.rows, made_by(job))
