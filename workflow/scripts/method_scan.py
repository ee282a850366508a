from job import made_by, running
from langspan.methods.scanning import Scan, run_scan
from langspan.storage import write_rows
from langspan.storage.export import write_table
from langspan.storage.provenance import running_now

with running() as job:
    scan, made = Scan(**job.params.scan), made_by(job, job.input.dumps)
    # Later rounds take these responses from the store, so they are recorded as theirs.
    ran = running_now("method_responses")
    table = run_scan(scan, job.work, job.params.dumps, ran, job.params.scoring, **job.params.choice)
    write_rows(table, job.output.rows, made)
    write_table(table, job.output.table)
