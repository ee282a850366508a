"""The claims about capture and probes, in words."""

from collections.abc import Callable
from functools import partial

import polars as pl

from langspan.presentation import Context
from langspan.presentation.claims import Claim, Finding, found, together, untested
from langspan.presentation.views import Frames, distinct, full_removal, last_token
from langspan.presentation.wording import Row, fixed, subspace_name
from langspan.statistics import claims as rules
from langspan.statistics.claims import DIP, ESTIMATORS, FEWEST_PROBED, NEARLY, SURVIVING
from langspan.words import counted


def _on_capture(
    test: Callable[[pl.DataFrame, Row, int], Finding], frames: Frames, context: Context
) -> Finding:
    """Run a test on each model's cross-corpus capture. The probes count that corpus's problems.

    Standard errors are over problems, so they are widened as if a cluster's problems were all alike.
    """
    capture = last_token(frames["capture"]).with_columns(pl.col("se") * context.cluster_size**0.5)
    each = {}
    for minimum in last_token(frames["minima"]).filter(split="cross_corpus").iter_rows(named=True):
        model = minimum["model"]
        rows = capture.filter(model=model, split="cross_corpus", rank=minimum["rank"])
        problems = min(distinct(frames["probes"].filter(model=model), "problems"), default=0)
        each[model] = test(rows, minimum, round(problems / context.cluster_size))
    return together(each, "This study measures no capture.")


def _dips(capture: pl.DataFrame, minimum: Row, problems: int) -> Finding:
    layer, layers = minimum["layer"], distinct(capture, "layer")
    if not min(layers) < layer < max(layers):
        return untested(f"The minimum, layer {layer}, has no layer on one side of it.")
    judged, courses = rules.capture_dips(capture, layer, problems)
    said = ", ".join(
        f"{subspace_name(name)} from {' to '.join(map(fixed, course))}"
        for name, course in zip(ESTIMATORS, courses, strict=True)
    )
    return found(judged, [f"Minimum at layer {layer} (depth {fixed(minimum['depth'], 2)}).", f"{said}."])


def _pca_is_close(capture: pl.DataFrame, minimum: Row, problems: int) -> Finding:
    judged, pca, mean = rules.pca_is_close(capture, minimum["layer"], problems)
    captures = f"Activation-PCA captures {fixed(pca)} and Mean-SVD {fixed(mean)}"
    return found(judged, [f"At layer {minimum['layer']}, {captures}."])


def _probe_survives(frames: Frames, context: Context) -> Finding:
    removed = full_removal(frames["probes"], context.reference_rank)
    each = {}
    for clean in last_token(frames["probes"]).filter("designated", probe="clean").iter_rows(named=True):
        model, problems = clean["model"], round(clean["problems"] / context.cluster_size)
        retrained = removed.filter(pl.col("subspace").is_in(ESTIMATORS), model=model, probe="retrained")
        judged, needed = rules.probe_survives(clean, retrained["accuracy"], problems)
        scores = []
        for name, accuracy in retrained["subspace", "accuracy"].rows():
            low, high = map(fixed, rules.wilson(accuracy, problems))
            scores.append(f"{fixed(accuracy)} without {subspace_name(name)} (95% interval {low} to {high})")
        evidence = [
            f"At layer {clean['layer']} the retrained probe scores {' and '.join(scores)}.",
            f"On these {counted(clean['problems'], 'problem')} the clean probe scores "
            f"{fixed(clean['accuracy'])} and chance (1/L) is {fixed(1 / clean['languages'])}, so each whole "
            f"interval must lie above {fixed(needed)}.",
        ]
        each[model] = found(judged, evidence)
    return together(each, "This study trains no probes.")


_SCOPE = (
    f"It must hold for every model, and needs {FEWEST_PROBED} problems. Those that share a passage count "
    "as one."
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
        partial(_on_capture, _dips),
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
        partial(_on_capture, _pca_is_close),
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
