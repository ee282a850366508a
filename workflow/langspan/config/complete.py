"""Fill in the settings that follow from others, and refuse those that contradict each other."""

from contextlib import suppress
from pathlib import Path

from langspan.corpora.overlap import shared_problem
from langspan.corpora.sources import PINNED, Facts, describe, fetch_problems, is_needed_early
from langspan.errors import InputError, located
from langspan.geometry.vocabulary import default_rank
from langspan.methods.history import Problem, problems_of, read_history
from langspan.methods.sides import sides
from langspan.scoring import check_identifiable, check_languages
from langspan.scoring.reasoning import checked_marks
from langspan.scoring.tasks import task_named
from langspan.statistics.metrics import metric_named
from langspan.storage.models import stored_records
from langspan.study import names
from langspan.study.arms.arm import every_arm
from langspan.study.fields import distinct, require
from langspan.study.schema import (
    WEIGHTS_ONLY,
    Corpora,
    Corpus,
    Generated,
    MethodSettings,
    Run,
    Sampled,
    Study,
)

PAPER_RANKS = (1, 2, 3, 5, 10, 20, 50, 100)
PAPER_GRID_RANKS = {"mean_svd": (1, 4), "diffpca": (1, 4, 32)}
PAPER_PIVOTS = ("en", "zh")
PAPER_EXAMPLES = 8
READING = {"task", "columns", "pair_by", "decimal_mark", "first_option", "split"}
NO_THINKING = "a chat API has its own fields for this: set them in `server.extra_body`"


def complete(study: Study) -> Study:
    _languages(study)
    _models(study)
    _split(study.corpora)
    _corpora(study)
    for key in ("grid", "conditions", "methods"):
        if section := getattr(study, key):
            _extent(key, section, study)
    _ranks(study)
    _grid(study)
    _runs(study)
    if study.methods:
        _methods(study, study.methods)
        _sides(study, study.methods)
        require(every_arm(study), "methods.arms", "give an arm, or `baselines`")
    return study


def _languages(study: Study) -> None:
    if study.new_languages:
        with located("new_languages"):
            check_languages(study.language_table)
    known = names.language_codes("languages", study.languages or list(study.language_table), study)
    with located("languages"):
        check_identifiable(known, study.language_table)
        study.words(known)
    study.languages, own = known, study.conditions
    own.default(pivots=[code for code in PAPER_PIVOTS if code in known])
    own.pivots = names.language_codes("conditions.pivots", own.pivots, study, known)
    own.default(languages=[code for code in known if code not in own.pivots])


def _models(study: Study) -> None:
    for name, model in study.models.items():
        key = f"models.{name}"
        model.default(label=name)
        if model.server:
            require(model.server.kind == "chat", f"{key}.server.kind", "must be chat; others go under a run")
            for field in WEIGHTS_ONLY:
                require(not model.given(field), f"{key}.{field}", "a chat API has none: leave it out")
            model.default(thinking=None, path=model.server.model)
            require(model.thinking is None, f"{key}.thinking", NO_THINKING)
        require(model.path, f"{key}.path", "this setting is required.")
        for field in () if model.server else ("path", "adapter"):
            if (getattr(model, field) or "").startswith(("/", ".", "~")):
                setattr(model, field, str(folder := Path(getattr(model, field)).expanduser()))
                recorded = any(own.get(field) == str(folder) for own in stored_records(study.results, name))
                require(folder.is_dir() or recorded, f"{key}.{field}", f"{folder} is not a folder")
        with located(f"{key}.reasoning_marks"):
            checked_marks(model.reasoning_marks)
    with located("models: each needs its own `label`"):
        distinct([model.label for model in study.models.values()])
    if not study.local_models:
        study.lacks["weights"] = (
            "A chat API has no activations and takes no edits, and this study has no other model. "
            "Its targets are `conditions` and `methods`."
        )


def _split(corpora: Corpora) -> None:
    """With `split`, `fit` is the other part of `eval`'s source, read in the same way."""
    if corpora.eval.split:
        own = corpora.fit.model_dump(exclude_unset=True) if corpora.given("fit") else {}
        shared = corpora.eval.model_dump(include={"source", *READING})
        agrees = all(own.get(key, value) == value for key, value in shared.items())
        require(agrees, "corpora.fit", "with `corpora.eval.split` it is part of that source: leave it out")
        corpora.fit = Corpus(**own | shared)
    require(corpora.fit.split == corpora.eval.split, "corpora.fit.split", "set it under `corpora.eval`")


def _corpora(study: Study) -> None:
    fit, answered, task = study.corpora.fit, study.corpora.eval, task_named(study.corpora.eval.task)
    for role, corpus in study.corpora:
        facts = study.facts[role] = _facts(study, role)
        corpus.default(label=facts.label, problems=facts.problems)
        too_many = f"{corpus.source} has only {facts.problems}"
        require(corpus.problems <= facts.problems, f"corpora.{role}.problems", too_many)
    if fit.label == answered.label:
        fit.label, answered.label = f"{fit.label} (fit)", f"{answered.label} (eval)"
    answered.default(cue=task.needs_gold)
    if not answered.split:
        if shared := shared_problem(study.facts["fit"].questions, study.facts["eval"].questions):
            raise InputError(f"corpora: `fit` and `eval` must share no problem; both have {shared[:80]!r}")
        if fit.source == answered.source:
            raise InputError("corpora: `fit` and `eval` must differ, or be one with `split`")
    require(fit.problems >= 4, "corpora.fit.problems", "at least 4 are needed, to hold half of them out")
    needed = max(study.probes.folds, 4)
    require(answered.problems >= needed, "corpora.eval.problems", f"the probes' folds need at least {needed}")
    require(study.reader or not task.judged, "reader", "this task needs one as its judge: `{url, model}`")


def _facts(study: Study, role: str) -> Facts:
    """What is known of a corpus. Missing answers or a missing default `fit` are noted, not yet refused."""
    corpus = getattr(study.corpora, role)
    held_out = role == "eval" and bool(study.methods and study.methods.held_out)
    first_only = corpus.pick == "first" and not corpus.split
    if is_needed_early(corpus.source, first_only=first_only, held_out=held_out):
        with located(f"corpora.{role}"):
            fetch_problems(corpus.source, study.languages)
    try:
        return describe(languages=study.languages, **study.corpus_settings(role))
    except InputError as error:
        message = f"corpora.{role}: {error}"
    if role == "fit" and not study.corpora.given("fit"):
        study.lacks["fit"] = message
        return PINNED[corpus.source]
    if role == "eval":
        study.lacks["answers"] = message  # so that its settings now ask for none
        with suppress(InputError):
            return describe(languages=study.languages, **study.corpus_settings(role))
    raise InputError(message)


def _extent(key: str, section: Generated, study: Study) -> None:
    """The languages, problems and worked examples of a section that generates."""
    known, problems, examples = study.languages, study.corpora.eval.problems, study.facts["eval"].examples
    section.languages = names.language_codes(f"{key}.languages", section.languages or known, study, known)
    usual = min(PAPER_EXAMPLES, examples) if study.corpora.eval.cue else 0
    section.default(problems=problems, examples=usual)
    require(section.problems <= problems, f"{key}.problems", f"the `eval` corpus has only {problems}")
    too_many = f"the `eval` corpus has {examples} worked examples a language (in its exemplars.json)"
    require(section.examples <= examples, f"{key}.examples", too_many)


def _ranks(study: Study) -> None:
    span, problems, further = len(study.languages) - 1, study.corpora.fit.problems, study.grid.ranks
    on_all, on_half = (names.highest_rank("diffpca", count, study) for count in (problems, problems // 2))
    study.default(rank=default_rank(span + 1))
    further.default(mean_svd=[r for r in PAPER_GRID_RANKS["mean_svd"] if r <= span])
    # Defaults keep to half of what the data could span: identical translations span less.
    further.default(diffpca=[r for r in PAPER_GRID_RANKS["diffpca"] if r <= on_all / 2])
    study.capture.default(ranks=[r for r in PAPER_RANKS if r <= on_half / 2])
    for key, ranks in {"rank": [study.rank], "grid.ranks.mean_svd": further.mean_svd}.items():
        require(max(ranks, default=1) <= span, key, f"mean_svd has rank at most L − 1 = {span}")
    require(max(study.capture.ranks, default=1) <= on_half, "capture.ranks", names.TOO_HIGH.format(on_half))
    require(max(further.diffpca, default=1) <= on_all, "grid.ranks.diffpca", names.TOO_HIGH.format(on_all))
    study.capture.ranks = sorted({*study.capture.ranks, study.rank})


def _grid(study: Study) -> None:
    grid, (low, high) = study.grid, study.capture.depths
    require(low < high, "capture.depths", "the lower depth comes first")
    if grid.given("model"):
        names.known_model("grid.model", grid.model, study)
        require(grid.model in study.local_models, "grid.model", f"{grid.model!r} is a chat API, not weights")
    grid.default(model=next(iter(study.local_models or study.models)))
    require(1 in grid.doses, "grid.doses", "must include 1, the reference schedule")
    require(grid.bands[0] < grid.bands[1] < grid.bands[2], "grid.bands", "the three numbers must rise")
    require(any(grid.search) or not grid.search, "grid.search", "needs a magnitude above 0")
    grid.cells = names.checked_cells("grid.cells", grid.cells, study)


def _runs(study: Study) -> None:
    study.conditions.default(runs={name: Run() for name in study.models})
    for name, run in study.conditions.runs.items():
        key = f"conditions.runs.{name}"
        run.default(model=name if name in study.models else next(iter(study.models)))
        names.known_model(f"{key}.model", run.model, study)
        model = study.models[run.model]
        run.default(label=model.label if name == run.model else name, thinking=model.thinking)
        _sampling(key, run, "seeds", len(run.seeds))
        require(not model.server or run.thinking is None, f"{key}.thinking", NO_THINKING)
        if run.server:
            require(not model.server, f"{key}.server", f"{run.model!r} is a chat API already")
            require(run.server.kind != "chat", f"{key}.server", "a chat API goes under `models`")
            require(not model.adapter, f"{key}.server", "a server cannot apply the model's `adapter`")
        idle = [own for own in run.conditions if names.is_idle(own, study, study.conditions.examples)]
        run.default(conditions=[own for own in run.conditions if own not in idle])
        for condition in run.conditions:
            require(condition not in idle, f"{key}.conditions", names.IDLE.format(condition))
        run.default(repeated=[condition for condition in run.repeated if condition in run.conditions])
        for condition in run.repeated:
            require(condition in ("native", *run.conditions), f"{key}.repeated", f"{condition} is never run")
    with located("conditions.runs: each needs its own `label`"):
        distinct([run.label for run in study.conditions.runs.values()])


def _sampling(key: str, own: Sampled, field: str, responses: int) -> None:
    """Refuse what greedy decoding would ignore. `field` asks for so many `responses` to a problem."""
    if not own.temperature:
        require(responses == 1, f"{key}.{field}", "greedy ones are all alike: set a `temperature`")
        require(own.top_p == 1 and not own.top_k, f"{key}.temperature", "top_p and top_k need one above 0")


def _methods(study: Study, own: MethodSettings) -> None:
    own.default(model=next(iter(study.models)))
    for model in own.models:
        names.known_model("methods.model", model, study)
    own.model = own.models if own.grouped else own.models[0]
    own.condition = names.checked_condition("methods.condition", own.condition, study)
    _sampling("methods", own, "samples", own.samples)
    if own.combine != "average":
        require(own.samples > 1, "methods.combine", f"`{own.combine}` needs several `samples`")
        votes = task_named(study.corpora.eval.task).needs_gold
        require(votes or own.combine == "any", "methods.combine", "open prompts have no answers to vote on")
    if own.grouped:
        own.default(held_out=0.0)
        require(not own.held_out, "methods.held_out", "several models answer all problems: leave it out")
    require(own.held_out or own.search == "all", "methods.search", "halving needs `held_out` above 0")
    with located("methods.objective"):
        metric_named(own.objective)


def _sides(study: Study, own: MethodSettings) -> None:
    """Divide the problems between choosing and held out. Those still to download have positions for ids."""
    history, rows = read_history(study.results), study.facts["eval"].rows
    if history is None and (study.results / "methods").is_dir():
        from langspan.legacy.history import any_history  # until its first run, an earlier release's study

        history = any_history(study.results)
    if rows is None:
        problems, history = [Problem(id=str(n)) for n in range(own.problems)], None
    else:
        problems = problems_of(rows)[: own.problems]
    with located("methods.held_out"):
        study.sides.update(sides(problems, own.held_out, own.seed, history))
