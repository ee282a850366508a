import json

from job import running
from langspan.models import checkpoints
from langspan.stages.models import as_stored, known_record
from langspan.stages.servers import current_chat_record
from langspan.storage import write_text
from langspan.storage.models import keep_record
from langspan.study.arms.arm import check_extents
from langspan.study.server import ServerSettings

with running() as job:
    asked, model = job.params.checkpoint, job.wildcards.model
    if server := job.params.server:
        record = current_chat_record(job.results, model, ServerSettings(**server), job.params.urls)
    else:
        known = None if job.work.since else known_record(job.results, model, **asked)
        record = known or as_stored(job.results, checkpoints.fetch(**asked))
        folders = job.params.files if known else checkpoints.local_digests(asked["path"], asked["adapter"])
        record |= {"folders": folders}
        checkpoints.check_at_hand(record["path"], record["revision"], None, job.params.chat_template)
        check_extents(job.params.arms, record)
    keep_record(job.results, model, record)
    write_text(json.dumps(record, indent=2), job.output.record)
