from functools import partial

from job import made_by, running
from langspan.stages.activations import write_neurons
from langspan.stages.keys import neurons_key
from langspan.study.settings import Fit

with running() as job:
    fit = Fit(**job.params.settings)
    count = partial(write_neurons, fit, work=job.work, made_by=made_by(job, []))
    job.work.look_up("edits", neurons_key(fit, job.work.inputs), job.output, count)
