# Snakemake decides which jobs run. These functions see to it that a job which runs again loses nothing.

import atexit
from contextlib import ExitStack, suppress
from functools import cache, partial

from langspan.bookkeeping import records, upkeep
from langspan.bookkeeping.planned import NotAtHand, StoredWork
from langspan.config.as_run import keep_config
from langspan.stages.checks import check_study
from langspan.methods.looks import note_shown
from langspan.stages.inputs import EVERY_RULE, force, forced_since

STORED = StoredWork(study)
RECHECKED = []  # the names of the rules that have the input `recheck`
UNTIL_EXIT = ExitStack()
atexit.register(UNTIL_EXIT.close)
WANTED = {Path(shard_file(shard)): partial(STORED.asked, shard) for shard in SHARDS.values()}


@cache
def begin():
    """Check the study and its results, once Snakemake builds the DAG. Only then are the targets known."""
    if not workflow.is_main_process:
        return
    check_study(study, targets())
    UNTIL_EXIT.enter_context(records.running())
    asked = workflow.dag_settings
    forced = {*map(os.path.normpath, asked.forcerun), *(targets() if asked.forcetargets else ())}
    force([EVERY_RULE] if asked.forceall else forced)
    upkeep.mark_outdated(STORED.results, WANTED, only_if_wrong=True)  # a run with nothing to do never starts
    upkeep.recheck(STORED.results, RECHECKED)


def recheck(name):
    """The input through which a rule's jobs run again where Snakemake's records cannot be relied on."""
    RECHECKED.append(name)

    def file(wildcards):
        begin()
        return records.recheck_folder(STORED.results) / name

    return refusing(file)


def model_resources(cost, stored):
    """A model rule's `resources:`. A job that finds all its results in the store asks for no GPU.

    `cost` and `stored` are functions of the wildcards. A retry always gets its GPU, in case `stored` was wrong.
    """

    @cache
    def is_stored(wildcards, *times):
        """Snakemake asks again before it submits the job. The answer holds while its inputs keep their times."""
        begin()
        return stored(wildcards)

    def needs(wildcards, files, attempt):
        times = (os.path.getmtime(file) for file in files if os.path.exists(file))
        return costs.LOOK_UP if attempt == 1 and is_stored(wildcards, *times) else cost(wildcards)

    return job_resources(refusing(needs))


def responses_are_stored(shard):
    """Not if its job is forced, or its edits are: fitted again, they may come out different."""
    edited = any(arm.edits or arm.neurons for arm in shard.arms.values())
    fitting = ["activations", "method_activations", "edits", "schedule"] if edited else []
    forced = forced_since(shard_file(shard), EXPERIMENTS[shard.family].generated_by, *fitting)
    return not forced and all(STORED.generated(shard))


def dump_resources(name, model, role, languages, files):
    """The `resources:` of a rule that stores activations. `model` and `role` may be wildcards, in braces."""

    def stored(w):
        own = study.dump_settings(model.format(**w), role.format(**w), languages)
        return not forced_since(name, *(file.format(**w) for file in files)) and STORED.dumped(own) == 1

    return model_resources(
        lambda w: costs.activations(study, model.format(**w), role.format(**w), len(languages)), stored
    )


@refusing
def remember_scored():
    """`methods` must know what other targets have shown. A run's own count only once it has ended."""
    scored = [s for s in shards_in("grid", "conditions") if os.path.exists(scores(s.family)[0])]
    current = [shard for shard in scored if upkeep.is_current(STORED.results, Path(shard_file(shard)))]
    with suppress(NotAtHand):
        note_shown(current, StoredWork(study).inputs)


@refusing
def start():
    check_engines()
    upkeep.copy_outputs_to_store(STORED.results)
    upkeep.mark_outdated(STORED.results, WANTED)
    remember_scored()
    records.record_run(STORED.results)
    keep_config(WHOLE_CONFIG, STORED.results, workflow.overwrite_configfiles)


def end():
    remember_scored()
    keep_config(WHOLE_CONFIG, STORED.results, workflow.overwrite_configfiles)  # now with the models' commits


onstart:
    start()


onerror:
    end()


onsuccess:
    end()
    records.unfinished(STORED.results).unlink(missing_ok=True)
