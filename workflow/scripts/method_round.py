import json

from job import running
from langspan.data.prompts import problem_ids
from langspan.methods.choice import Choice
from langspan.stages.scores import scored
from langspan.storage import read_rows, write_text

with running() as job:
    step, arms, corpus = job.params.step, job.params.arms, read_rows(job.input.corpus)
    choice = Choice(scored(job.params.shards, corpus, **job.params.scoring), **job.params.choice)
    ids = problem_ids(corpus, step["chosen_on"])
    names = choice.to_confirm(ids, arms) if step["held_out"] else choice.survivors(ids, arms, step["arms"])
    write_text(json.dumps(names), job.output.names)
