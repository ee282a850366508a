from pathlib import Path

from job import made_by, running
from langspan.stages.edits import fit_edits
from langspan.stages.keys import edits_key
from langspan.storage import write_arrays, write_rows
from langspan.study.settings import EditsSettings

with running() as job:
    settings, inputs = EditsSettings(**job.params.settings), job.work.inputs

    def fit(arrays_path: Path, energies_path: Path) -> None:
        arrays, energies = fit_edits(settings, inputs)
        write_arrays(arrays, arrays_path, made := made_by(job, job.input.dumps))
        write_rows(energies, energies_path, made)

    job.work.look_up("edits", edits_key(settings, inputs), [job.output.arrays, job.output.energies], fit)
