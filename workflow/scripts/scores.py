from job import made_by, running
from langspan.scoring import RULES
from langspan.scoring.tasks import task_named
from langspan.stages.scores import scored
from langspan.storage import read_rows, write_rows

with running() as job:
    shards, corpus = job.params.shards, read_rows(job.input.corpus)
    for rule in RULES:
        is_read = rule == job.params.read_again or task_named(job.params.scoring["task"]).judged
        scoring = job.params.scoring | ({} if is_read else {"reader": None})
        rows = scored(shards, corpus, rule, workers=job.threads, **scoring)
        write_rows(rows, job.output[rule], made_by(job))
