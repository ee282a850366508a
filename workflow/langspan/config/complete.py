"""Fill in the settings that follow from others, and refuse those that contradict each other."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from langspan.config.corpora import complete_corpora
from langspan.config.whole import AnyArm
from langspan.data.generation import BASELINE
from langspan.errors import InputError, located
from langspan.geometry.vocabulary import default_rank
from langspan.legacy.history import any_history
from langspan.methods.halving import Split
from langspan.methods.history import Problem, problems_of
from langspan.methods.sides import sides
from langspan.scoring import check_identifiable, check_languages
from langspan.scoring.reasoning import checked_marks
from langspan.scoring.tasks import task_named
from langspan.statistics.metrics import metric_named
from langspan.storage.models import stored_records
from langspan.study.arms.arm import built_in, complete_arm
from langspan.study.fields import Sampled, require
from langspan.study.names import (
    IDLE,
    checked_cells,
    checked_condition,
    is_idle,
    known_model,
    language_codes,
    narrowest,
)
from langspan.study.schema import WEIGHTS_ONLY, MethodSettings, ModelSettings, Run, Study
from langspan.study.server import ServerSettings

PAPER_RANKS = (1, 2, 3, 5, 10, 20, 50, 100)
PAPER_GRID_RANKS = {"mean_svd": (1, 4), "diffpca": (1, 4, 32)}
PAPER_PIVOTS = ("en", "zh")
NO_THINKING = "a chat API has its own fields for this: set them in `server.extra_body`"
NO_EDITS = "{!r} is a chat API, which cannot apply edits"


def complete(study: Study) -> Study:
    _languages(study)
    _models(study)
    complete_corpora(study)
    task = study.corpora.eval.task
    require(
        study.reader or not task_named(task).judged,
        "reader",
        f"the task `{task}` needs one as its judge: `{{url, model}}`",
    )
    _ranks(study)
    _grid(study)
    _runs(study)
    _methods(study)
    return study


def _languages(study: Study) -> None:
    if study.new_languages:
        with located("new_languages"):
            check_languages(study.language_table)
    study.default(languages=list(study.language_table))
    known = study.languages = language_codes("languages", study.languages, study)
    with located("languages"):
        check_identifiable(known, study.language_table)
        study.words(known)
    grid, conditions = study.grid, study.conditions
    grid.default(languages=known)
    grid.languages = language_codes("grid.languages", grid.languages, study, known)
    conditions.default(pivots=[code for code in PAPER_PIVOTS if code in known])
    conditions.pivots = language_codes("conditions.pivots", conditions.pivots, study, known)
    conditions.default(languages=[code for code in known if code not in conditions.pivots] or known)
    conditions.languages = language_codes("conditions.languages", conditions.languages, study, known)


def _distinct_labels(key: str, labels: Iterable[str]) -> None:
    seen = list(labels)
    for label in seen:
        require(seen.count(label) == 1, key, f"two have the label {label!r}; give each its own `label`")


def _models(study: Study) -> None:
    for name, model in study.models.items():
        model.default(label=name)
        if model.server:
            _chat_model(f"models.{name}", model, model.server)
        require(model.path, f"models.{name}.path", "this setting is required.")
        for key in () if model.server else ("path", "adapter"):
            if (getattr(model, key) or "").startswith(("/", ".", "~")):
                setattr(model, key, str(folder := Path(getattr(model, key)).expanduser()))
                recorded = any(own.get(key) == str(folder) for own in stored_records(study.results, name))
                require(folder.is_dir() or recorded, f"models.{name}.{key}", f"{folder} is not a folder")
        with located(f"models.{name}.reasoning_marks"):
            checked_marks(model.reasoning_marks)
    _distinct_labels("models", (model.label for model in study.models.values()))
    if not study.local_models:
        study.lacks["weights"] = (
            "A chat API has no activations and takes no edits, and this study has no other model. "
            "Its targets are `conditions` and `methods`."
        )


def _chat_model(key: str, model: ModelSettings, server: ServerSettings) -> None:
    require(
        server.kind == "chat", f"{key}.server.kind", "must be chat; a completions server goes under a run"
    )
    for name in WEIGHTS_ONLY:
        require(not model.given(name), f"{key}.{name}", "a chat API has none: leave it out")
    model.default(thinking=None)
    require(model.thinking is None, f"{key}.thinking", NO_THINKING)
    model.path = str(server.model)


def _ranks(study: Study) -> None:
    span, problems, width = len(study.languages) - 1, study.corpora.fit.problems, narrowest(study)
    too_high = f"mean_svd has rank at most L − 1 = {span} with {span + 1} languages"
    study.default(rank=default_rank(span + 1))
    require(study.rank <= span, "rank", f"{too_high}, not {study.rank}")
    study.grid.ranks.default(mean_svd=[r for r in PAPER_GRID_RANKS["mean_svd"] if r <= span])
    highest = max(study.grid.ranks.mean_svd, default=1)
    require(highest <= span, "grid.ranks.mean_svd", f"{too_high}, not {highest}")

    # Defaults keep to half of what the data could span: identical translations span less.
    for key, section, field, paper, fitted in (
        ("capture.ranks", study.capture, "ranks", PAPER_RANKS, problems // 2),
        ("grid.ranks.diffpca", study.grid.ranks, "diffpca", PAPER_GRID_RANKS["diffpca"], problems),
    ):
        most = min(fitted * span, width)
        section.default(**{field: [r for r in paper if r <= most / 2]})
        highest = max(getattr(section, field), default=1)
        why = f"a fit on {fitted} problems" if most < width else "the narrowest model"
        require(highest <= most, key, f"{why} allows rank {most} at most, not {highest}")
    study.capture.ranks = sorted({*study.capture.ranks, study.rank})
    low, high = study.capture.depths
    require(low < high, "capture.depths", "the lower depth comes first")


def _grid(study: Study) -> None:
    grid = study.grid
    require(
        grid.model not in study.models or grid.model in study.local_models,
        "grid.model",
        NO_EDITS.format(grid.model),
    )
    grid.default(model=next(iter(study.local_models or study.models)))
    known_model("grid.model", grid.model, study)
    require(1 in grid.doses, "grid.doses", "must include 1, the reference schedule")
    require(grid.bands[0] < grid.bands[1] < grid.bands[2], "grid.bands", "the three numbers must rise")
    require(any(grid.search) or not grid.search, "grid.search", "needs a magnitude above 0")
    grid.cells = checked_cells("grid.cells", grid.cells, study)


def _runs(study: Study) -> None:
    study.conditions.default(runs={name: Run() for name in study.models})
    for name, run in study.conditions.runs.items():
        key = f"conditions.runs.{name}"
        run.default(model=name if name in study.models else next(iter(study.models)))
        known_model(f"{key}.model", run.model, study)
        model = study.models[run.model]
        run.default(label=model.label if name == run.model else name, thinking=model.thinking)
        if run.temperature == 0:
            require(len(run.seeds) == 1, f"{key}.seeds", "a greedy run is the same under every seed")
        _sampling(key, run)
        require(not model.server or run.thinking is None, f"{key}.thinking", NO_THINKING)
        require(not (model.server and run.server), f"{key}.server", f"{run.model!r} is a chat API already")
        chat = run.server and run.server.kind == "chat"
        require(not chat, f"{key}.server", "a chat API is a model of its own: put it under `models`")
        adapted = run.server and model.adapter
        require(not adapted, f"{key}.server", "a server cannot apply the model's `adapter`")
        idle = [own for own in run.conditions if is_idle(own, study, study.conditions.examples)]
        run.default(conditions=[own for own in run.conditions if own not in idle])
        for condition in run.conditions:
            require(condition not in idle, f"{key}.conditions", IDLE.format(condition))
        run.default(repeated=[condition for condition in run.repeated if condition in run.conditions])
        for condition in run.repeated:
            require(condition in ("native", *run.conditions), f"{key}.repeated", f"{condition} is never run")
    _distinct_labels("conditions.runs", (run.label for run in study.conditions.runs.values()))


def _sampling(key: str, section: Sampled) -> None:
    narrowed = section.top_p < 1 or section.top_k
    require(section.temperature or not narrowed, f"{key}.temperature", "top_p and top_k need one above 0")


def _methods(study: Study) -> None:
    if not (methods := study.methods):
        return
    methods.default(model=next(iter(study.models)), languages=study.languages)
    require(methods.models, "methods.model", "name a model")
    for model in methods.models:
        known_model("methods.model", model, study)
    methods.model = methods.models if methods.grouped else methods.models[0]
    methods.languages = language_codes("methods.languages", methods.languages, study, study.languages)
    methods.condition = checked_condition("methods.condition", methods.condition, study)
    _samples(study, methods)
    methods.default(held_out=0.0 if methods.grouped else methods.held_out)
    choosing = methods.grouped and methods.held_out
    require(not choosing, "methods.held_out", "several models are compared on all problems: leave it out")
    require(methods.held_out or methods.search == "all", "methods.search", "halving needs `held_out` above 0")
    with located("methods.objective"):
        metric_named(methods.objective)
    with located("methods.held_out"):
        study.sides.update(asdict(_sides(study, methods)))
    for name, arm in methods.arms.items():
        require(name != BASELINE, f"methods.arms.{name}", "the unedited model has this name; choose another")
        complete_arm(arm, study, f"methods.arms.{name}")
    _baselines(study, methods)
    require(methods.arms, "methods.arms", "give an arm, or `baselines`")


def _samples(study: Study, methods: MethodSettings) -> None:
    _sampling("methods", methods)
    several, combine = methods.samples > 1, methods.combine
    require(
        methods.temperature or not several,
        "methods.samples",
        "greedy ones are all alike: set a `temperature`",
    )
    require(several or combine == "average", "methods.combine", f"`{combine}` needs several `samples`")
    votes = task_named(study.corpora.eval.task).needs_gold
    require(votes or combine != "majority", "methods.combine", "open prompts have no answers to vote on")


def _baselines(study: Study, methods: MethodSettings) -> None:
    """Add the built-in arms. One that this study cannot run is an error if it was asked for by name."""
    offered, asked = list(built_in(study)), methods.baselines
    for name in () if asked == "all" else asked:
        known = any(name in (own, kind) for own, kind, _ in offered)
        names = ", ".join(own for own, *_ in offered)
        require(known, "methods.baselines", f"there is no {name!r}; choose from {names}")
    for name, kind, keys in offered:
        if asked != "all" and name not in asked and kind not in asked:
            continue
        require(name not in methods.arms, f"methods.arms.{name}", "one of the `baselines` has this name")
        try:
            complete_arm(arm := AnyArm(**keys), study, f"methods.baselines.{name}")
        except InputError as error:
            if asked != "all":
                raise
            why = str(error).partition(": ")[2] if str(error).startswith("methods.") else str(error)
            methods.left_out[name] = why.rstrip(".")
        else:
            methods.arms[name] = arm


def _sides(study: Study, methods: MethodSettings) -> Split:
    """Divide the problems between choosing and held out. Those still to download have positions for ids."""
    history, rows = any_history(study.results), study.facts["eval"].rows
    if rows is None:
        return sides([Problem(id=str(n)) for n in range(methods.problems)], methods.held_out, methods.seed)
    return sides(problems_of(rows)[: methods.problems], methods.held_out, methods.seed, history)
