from job import made_by, running
from langspan.stages.frames import drift_frame, grouped, scorer_audit
from langspan.storage import read_rows, write_rows

with running() as job:
    scores = {rule: grouped(read_rows(*job.input[rule]), job.params.runs) for rule in job.params.rules}
    write_rows(scorer_audit(scores, **job.params.bootstrap), job.output.scorer_audit, made_by(job))
    write_rows(drift_frame(scores[job.params.rules[0]]), job.output.drift, made_by(job))
