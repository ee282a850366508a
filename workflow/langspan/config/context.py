"""What outputs say about their study, and whether its numbers can be set against the paper's."""

from typing import Any

from langspan.config import Study, load_study


def _protocol(study: Study) -> dict[str, Any]:
    """Data, prompts and scoring: all but the models, the runs, names, and how the work is carried out."""
    unnamed = {"label", "pick"}
    return study.model_dump(
        include=dict.fromkeys(("languages", "rank", "corpora", "grid", "conditions"), True)
        | {"statistics": {"rule"}},
        exclude={"corpora": {"fit": unnamed, "eval": unnamed}, "grid": {"model"}, "conditions": {"runs"}},
    )


def _identities(study: Study) -> list[tuple[str, tuple]]:
    """Each model's and run's label, with the checkpoint and decoding behind it."""
    found: list = [(model.label, (model.path, bool(model.thinking))) for model in study.models.values()]
    for run in study.conditions.runs.values():
        decoding = run.decoding(run.max_new_tokens)
        found.append((run.label, (study.models[run.model].path, bool(run.thinking), decoding)))
    return found


def _cluster_size(study: Study) -> float:
    """The evaluation corpus's problems for each observation. A corpus that is not at hand has no passages."""
    if (rows := study.facts["eval"].rows) is None:
        return 1
    return rows["id"].n_unique() / rows["related_to"].n_unique()


def context(study: Study) -> dict[str, Any]:
    """The fields of `presentation.Context`."""
    paper, own = load_study({"preset": "paper"}), _identities(study)
    published = {identity: label for label, identity in _identities(paper)}
    if _protocol(study) != _protocol(paper):
        published = {}
    different = {label for label, identity in own if identity not in published}  # a run may share its model's
    return {
        "study": study.study,
        "note": study.note or None,
        "reference_rank": study.rank,
        "paper_models": {label: published[identity] for label, identity in own if label not in different},
        "language_names": {code: words["name"] for code, words in study.words(study.languages).items()},
        "replicates": study.statistics.replicates,
        "rule": study.statistics.rule,
        "cluster_size": _cluster_size(study),
        "hub_ids": {label: identity[0] for label, identity in own},
    }
