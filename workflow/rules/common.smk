import os
import re
import sys
from dataclasses import asdict
from pathlib import Path

from snakemake.logging import logger
from snakemake.utils import update_config

from langspan import startup
from langspan.errors import InputError, log as library_log
from langspan.bookkeeping.code import script_digest
from langspan.bookkeeping.planned import checkpoint_settings
from langspan.cluster import costs
from langspan.cluster.slurm import job_resources, resources
from langspan.corpora import corpus_files
from langspan.methods.experiment import experiments
from langspan.presentation.catalogue import EXHIBITS, FIGURES, TABLES
from langspan.project import ROOT
from langspan.scoring.tasks import task_named
from langspan.config.context import context
from langspan.storage.stamps import SCORING_LIBRARIES, versions
from langspan.storage.store import FOLDERS
from langspan.study.arms.arm import arm_extents
from langspan.config import load_study, read_config
from langspan.config.as_run import whole_config
from langspan.config.files import typed_overrides
from langspan.terminal import message_handler

library_log.addHandler(message_handler())


def refuse(problem):
    print(f"langspan: {problem}", file=sys.stderr)
    raise SystemExit(2)


def refusing(function):
    """Bad input ends the run with one line, where Snakemake would show a traceback."""

    def guarded(*arguments):
        try:
            return function(*arguments)
        except InputError as error:
            refuse(error)

    return guarded


def targets():
    """The targets asked for. Snakemake knows them only while it builds the DAG, so ask in input functions."""
    return {os.path.normpath(name) for name in workflow.dag_settings.targets} or {"all"}


try:
    for file in workflow.overwrite_configfiles:
        read_config(file)  # refuses what Snakemake's reader lets pass, such as a key set twice
    update_config(config, typed_overrides(workflow.config_settings.config or {}))
    study = load_study(config if workflow.overwrite_configfiles else {"preset": "demo"} | config)
    EXPERIMENTS = experiments(study)
except InputError as error:
    refuse(error)

OUT = f"results/{study.study}"
LOGS = f"{OUT}/logs"
ENV = str(ROOT / "envs" / "langspan.yaml")
SUFFIXES = {"table": ("csv", "md", "tex"), "figure": ("pdf", "png")}
PARTS = range(study.compute.layer_jobs)
SHARDS = {(name, shard.name): shard for name, own in EXPERIMENTS.items() for shard in own.shards}
CELLS = study.cells()
CONTROLS = study.controls
CONTEXT = context(study)
WHOLE_CONFIG = whole_config(study)
TASK = study.corpora.eval.task
GRADED = task_named(TASK).needs_gold  # else there is no accuracy
LABELS = {name: model.label for name, model in study.models.items()}
LOCAL_LABELS = {name: LABELS[name] for name in study.local_models}
RUNS = {
    name: {"label": run.label, "model": LABELS[run.model], "thinking": run.thinking}
    for name, run in study.conditions.runs.items()
}
BOOTSTRAP = study.statistics.model_dump(exclude={"splits", "rule"})
SPLITS = study.statistics.model_dump(include={"splits", "seed"})
SCORING = {
    "task": TASK,
    "languages": {code: language.model_dump(mode="json") for code, language in study.language_table.items()},
    "reader": study.reader
    and {"server": study.reader.model_dump(mode="json"), "folder": f"{OUT}/store/readings"},
}
logger.info(f"Results go to {OUT}", extra={"results": OUT})


def on_cluster():
    """Whether jobs go to a cluster. Snakemake knows that only once it builds the DAG."""
    return workflow.non_local_exec or workflow.remote_exec


def compute_settings():
    own = study.compute.model_dump(include={"device", "engine", "batch_tokens"})
    if on_cluster() and own["device"] == "auto":
        own["device"] = "cuda"  # a job that holds a GPU must not run on the CPU
    return own


def share_of_cores(jobs, per_node):
    """Threads with which at most so many jobs fit in `--cores`. That also keeps other jobs off a model's GPU."""

    def threads(wildcards):
        try:
            cores = None if on_cluster() else workflow.cores
        except WorkflowError:  # a question such as --summary needs no --cores
            cores = None
        return max(cores // jobs, cores // (jobs + 1) + 1) if cores else per_node

    return threads


MODEL_THREADS = share_of_cores(study.compute.model_jobs, 8)
LAYER_THREADS = share_of_cores(len(PARTS), 5)
DESIGNATED_THREADS = share_of_cores(1, 5)  # these jobs are not split into parts


def one_of(names):
    return "|".join(re.escape(str(name)) for name in names) or "(?!)"


def families(wanted):
    """A constraint on the wildcard `family`: the experiments that are wanted."""
    return one_of(name for name, experiment in EXPERIMENTS.items() if wanted(experiment))


wildcard_constraints:
    model=one_of(study.models),
    role="fit|eval",
    part=one_of(PARTS),
    family=one_of(EXPERIMENTS),
    shard=one_of({name for _, name in SHARDS}),
    language=one_of(study.languages),


def verbatim(value):
    """A parameter that holds a user's text, whose braces Snakemake must not take for wildcards."""
    return lambda wildcards: value


def as_data(typed):
    """Typed settings as a parameter that Snakemake can compare, and show when it has changed."""
    return typed.model_dump(mode="json", exclude_defaults=True)


def code_of(script):
    """A parameter that changes with the library's code. Snakemake itself watches only the script."""
    return lambda wildcards: f"code of {script}.py: {script_digest(script)}"


@refusing
def source_files(role, examples=False):
    """A corpus's files as inputs. Their content is a parameter, so their times are ignored."""
    begin()
    if role in study.lacks:
        refuse(study.lacks[role])
    files = map(str, corpus_files(getattr(study.corpora, role).source, study.languages)[examples])
    return [file if file.startswith("resources/downloads/") else ancient(file) for file in files]


def record(model):
    return f"{OUT}/models/{model}.json"


def corpus(name):
    return f"{OUT}/corpora/{name}.parquet"


def dumps(role, model="{model}"):
    return [f"{OUT}/activations/{model}/{role}/{language}.safetensors" for language in study.languages]


def edit_files(family):
    """The files of an experiment's edits, which another may have fitted."""
    return [f"{OUT}/edits/{EXPERIMENTS[family].fitted_by[-1]}/{part}.safetensors" for part in PARTS]


def energies(family):
    """The files of energies that an experiment's strengths follow from."""
    return [f"{OUT}/edits/{name}/{part}.parquet" for name in EXPERIMENTS[family].fitted_by for part in PARTS]


def schedule(family):
    return f"{OUT}/edits/{family}/schedule.parquet"


def shards_in(*names):
    return [shard for name in names for shard in EXPERIMENTS[name].shards]


def shard_file(shard):
    return f"{OUT}/responses/{shard.family}/{shard.name}.parquet"


def responses(*families):
    return list(map(shard_file, shards_in(*families)))


def scores(*families, rule="paper"):
    return [f"{OUT}/scores/{family}/{rule}.parquet" for family in families]


def browsed():
    """The experiments whose responses a study's report has."""
    return ["grid", "conditions", "controls"] if CONTROLS and report_is_extended() else ["grid", "conditions"]


def answers(*families):
    """The inputs of a page that shows these responses."""
    return {
        "responses": responses(*families),
        "scores": scores(*families, rule=RULE),
        "corpora": [corpus("eval"), corpus("examples")],
    }


def frame(name):
    return f"{OUT}/statistics/{name}.parquet"


def frames(names):
    return {name: frame(name) for name in names}


def offered(spec):
    """Whether this config makes the table. An empty `grid.search` leaves the search's out."""
    return bool(study.grid.search) or "search" not in spec.sources


def exhibit_files(specs, suffixes):
    return [f"{OUT}/{spec.kind}s/{spec.name}.{suffix}" for spec in specs for suffix in suffixes]


def tables(wanted):
    return exhibit_files(filter(wanted, TABLES.values()), SUFFIXES["table"])


def figures(wanted):
    return exhibit_files(filter(wanted, FIGURES.values()), SUFFIXES["figure"])


def exhibit_jobs(exhibits):
    """One job makes all the tables, or all the figures, whose frames come from the same job."""
    several = {job: getattr(rules, f"{job}_frames").output for job in ("capture", "probe", "grid", "audit")}
    made_by = {name: job for job, outputs in several.items() for name in outputs.keys()}
    jobs = {}
    for spec in exhibits.values():
        first, *others = {made_by.get(name, name) for name in spec.sources}
        alone = others or not (GRADED or spec.representation)  # without accuracy, its fellows may fail
        jobs.setdefault(spec.name if alone else first, []).append(spec)
    return jobs


def layers_cost(wildcards):
    return costs.layers(study, wildcards.model)
