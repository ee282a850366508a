import json

from job import running
from langspan.data.prompts import problem_ids
from langspan.methods.outcome import next_round
from langspan.stages.scores import scored
from langspan.storage import read_rows, write_text

with running() as job:
    shards, corpus = job.params.shards, read_rows(job.input.corpus)
    step, scores = job.params.step, scored(shards, corpus, **job.params.scoring)
    ids = problem_ids(corpus, step["chosen_on"])
    names = next_round(scores, ids, keep=step["arms"], held_out=step["held_out"], **job.params.choice)
    write_text(json.dumps(names), job.output.names)
