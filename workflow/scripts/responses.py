from dataclasses import replace

from job import made_by, running
from langspan.stages.arms import arm_edits, still_answering
from langspan.stages.inputs import Inputs
from langspan.stages.responses import write_responses
from langspan.study.server import ServerSettings
from langspan.study.settings import Shard

with running() as job:
    inputs, work = Inputs(job.results), job.work
    settings = still_answering(Shard(**job.params.settings), inputs)
    if server := job.params.get("server"):
        work = replace(work, compute={**work.compute, "server": ServerSettings(**server)})
    arms = arm_edits(settings, inputs, **job.params.get("places", {}))
    write_responses(settings, inputs, arms, job.output.rows, work, made_by(job, job.input.get("fitted", [])))
