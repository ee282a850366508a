from job import made_by, running
from langspan.corpora import load_corpus
from langspan.storage import write_rows

with running() as job:
    write_rows(
        load_corpus(languages=job.params.languages, **job.params.corpus), job.output.rows, made_by(job)
    )
