from pathlib import Path

from job import made_by, running, unless_stored
from langspan.stages.capture import designated_layers
from langspan.stages.probes import Sweeps
from langspan.storage import Arrays, read_rows, write_rows
from langspan.storage.activations import Activations


def analyse(path: Path) -> None:
    probed, layers = Activations(job.input.dumps), designated_layers(read_rows(job.input.minima))
    sweeps = Sweeps(probed, Arrays(*job.input.bases), **job.params.probes, threads=job.threads)
    write_rows(sweeps.designated(layers, **job.params.sweeps), path, made_by(job))


with running() as job:
    unless_stored(job, analyse)
