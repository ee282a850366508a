"""The claims about capture and probes, in words."""

from collections.abc import Callable

import polars as pl

from langspan.presentation.claims.findings import Claim, Finding, found, together, untested
from langspan.presentation.context import Context
from langspan.presentation.views import Frames, distinct, full_removal, last_token
from langspan.presentation.wording import Row, fixed, subspace_name
from langspan.statistics.claims import representation as rules
from langspan.statistics.claims.representation import DIP, ESTIMATORS, NEARLY, PROBLEMS, SURVIVING
from langspan.words import counted


def _observations(problems: int, context: Context) -> int:
    return round(problems / context.cluster_size)


def _on_capture(test: Callable[[pl.DataFrame, Row, int], Finding]) -> Callable[[Frames, Context], Finding]:
    """Run a test on each model's cross-corpus capture. The probes count that corpus's problems.

    Standard errors are over problems, so they are widened as if a cluster's problems were all alike.
    """

    def run(frames: Frames, context: Context) -> Finding:
        findings = {}
        for minimum in last_token(frames["minima"]).filter(split="cross_corpus").iter_rows(named=True):
            model = minimum["model"]
            rows = last_token(frames["capture"]).filter(
                model=model, split="cross_corpus", rank=minimum["rank"]
            )
            problems = min(distinct(frames["probes"].filter(model=model), "problems"), default=0)
            findings[model] = test(
                rows.with_columns(pl.col("se") * context.cluster_size**0.5),
                minimum,
                _observations(problems, context),
            )
        return together(findings, "This study measures no capture.")

    return run


def _dips(capture: pl.DataFrame, minimum: Row, problems: int) -> Finding:
    layer, layers = minimum["layer"], distinct(capture, "layer")
    if not min(layers) < layer < max(layers):
        return untested(f"The minimum, layer {layer}, has no layer on one side of it.")
    judgement, courses = rules.capture_dips(capture, layer, problems)
    said = (
        f"{subspace_name(name)} from {' to '.join(map(fixed, course))}" for name, course in courses.items()
    )
    evidence = [f"Minimum at layer {layer} (depth {fixed(minimum['depth'], 2)}).", f"{', '.join(said)}."]
    return found(judgement, evidence, problems, PROBLEMS)


def _pca_is_close(capture: pl.DataFrame, minimum: Row, problems: int) -> Finding:
    layer = minimum["layer"]
    judgement, pca, mean = rules.pca_is_close(capture, layer, problems)
    evidence = f"At layer {layer}, Activation-PCA captures {fixed(pca)} and Mean-SVD {fixed(mean)}."
    return found(judgement, [evidence], problems, PROBLEMS)


def _probe_survives(frames: Frames, context: Context) -> Finding:
    removed = full_removal(frames["probes"], context.reference_rank)
    findings = {}
    for clean in last_token(frames["probes"]).filter("designated", probe="clean").iter_rows(named=True):
        model, problems = clean["model"], _observations(clean["problems"], context)
        retrained = removed.filter(pl.col("subspace").is_in(ESTIMATORS), model=model, probe="retrained")
        accuracies = retrained["accuracy"].to_list()
        result = rules.probe_survives(clean["accuracy"], accuracies, clean["languages"], problems)
        scores = " and ".join(
            f"{fixed(accuracy)} without {subspace_name(name)} (95% interval {fixed(low)} to {fixed(high)})"
            for name, accuracy, (low, high) in zip(
                retrained["subspace"], accuracies, result.intervals, strict=True
            )
        )
        evidence = [
            f"At layer {clean['layer']} the retrained probe scores {scores}.",
            f"On these {counted(clean['problems'], 'problem')} the clean probe scores "
            f"{fixed(clean['accuracy'])} and chance (1/L) is {fixed(result.chance)}, so each whole interval "
            f"must lie above {fixed(result.needed)}.",
        ]
        findings[model] = found(result.judgement, evidence, problems, PROBLEMS)
    return together(findings, "This study trains no probes.")


_SCOPE = (
    f"It must hold for every model, and needs {PROBLEMS} problems. Those that share a passage count as one."
)
CLAIMS = (
    Claim(
        "capture_dips",
        "Capture dips in the middle layers.",
        "A few directions hold less of what differs between translations in the middle than at the ends.",
        ("it is clearly lower there than before and after", "some model has no such dip"),
        f"On the evaluation corpus, both estimators' capture at the interior minimum lies more than {DIP} "
        "below the highest earlier layer and the highest later one, by 95% intervals that hold for all "
        f"layers at once. Not supported if they put either gap under {DIP}. {_SCOPE}",
        _on_capture(_dips),
        ("figure-figure1", "table-table4"),
    ),
    Claim(
        "pca_is_close",
        "Label-free PCA captures nearly as much.",
        "Directions found without knowing the languages do almost as well as those fitted to them.",
        ("it comes close in every model", "in some model it clearly falls short"),
        f"At the evaluation corpus's minimum, Activation-PCA captures more than {NEARLY:.0%} of what "
        "Mean-SVD does, by 95% intervals that hold for both at once. Not supported if they put it under "
        f"that. {_SCOPE}",
        _on_capture(_pca_is_close),
        ("figure-figure1", "table-table4"),
    ),
    Claim(
        "probe_survives",
        "A retrained probe survives removal of the subspace.",
        "After the language directions are removed, a new classifier can still tell the language.",
        ("the probe keeps enough of its lead over chance", "in some model it loses too much of that lead"),
        "At the designated layer, after full removal of either estimator's span, the retrained probe keeps "
        f"more than {SURVIVING:.0%} of the clean probe's lead over chance, by a 95% Wilson interval over "
        "problems. Not supported if the interval lies under that. Chance is 1/L for L languages, and the "
        f"clean probe must beat it. {_SCOPE}",
        _probe_survives,
        ("table-table5", "figure-figure2", "figure-figure4"),
    ),
)
