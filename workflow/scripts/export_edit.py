from job import made_by, running
from langspan.stages.arms import arm_edits, export_edits
from langspan.study.settings import Shard

with running() as job:
    shard = Shard(**job.params.settings).but(languages=(job.wildcards.language,))
    (edits,) = arm_edits(shard, job.work.inputs, cells=job.input.cells).values()
    export_edits(edits, job.output.edits, shard.model, job.work.inputs, made_by(job))
