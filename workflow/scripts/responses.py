from job import made_by, running
from langspan.stages.arms import arm_edits, still_answering
from langspan.stages.responses import write_responses
from langspan.study.server import ServerSettings
from langspan.study.settings import Shard

with running() as job:
    shard = still_answering(Shard(**job.params.settings), job.work.inputs)
    if server := job.params.get("server"):
        job.work.compute |= {"server": ServerSettings(**server)}
    edits = arm_edits(shard, job.work.inputs, **job.params.get("places", {}))
    write_responses(shard, edits, job.output.rows, job.work, made_by(job, job.input.get("fitted", [])))
