from pathlib import Path

from job import made_by, running, unless_stored
from langspan.stages.probes import Sweeps
from langspan.storage import Arrays, write_rows
from langspan.storage.activations import Activations


def analyse(path: Path) -> None:
    probed = Activations(job.input.dumps)
    sweeps = Sweeps(probed, Arrays(job.input.bases), **job.params.probes, threads=job.threads)
    write_rows(sweeps.by_depth(probed.share(int(job.wildcards.part), job.params.parts)), path, made_by(job))


with running() as job:
    unless_stored(job, analyse)
