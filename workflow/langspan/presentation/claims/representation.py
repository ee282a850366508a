"""The claims about capture and probes."""

import math
from collections.abc import Callable

import polars as pl
from scipy.special import ndtri, stdtrit

from langspan.presentation.claims.verdicts import (
    Claim,
    Finding,
    Verdict,
    above,
    every,
    sized,
    together,
    untested,
)
from langspan.presentation.context import Context
from langspan.presentation.views import Frames, distinct, full_removal, last_token
from langspan.presentation.wording import SUBSPACES, Row, counted, fixed

PROBLEMS = 10
DIP = 0.05
NEARLY = 0.75  # of Mean-SVD's capture
SURVIVING = 0.75  # of the clean probe's lead over chance
ESTIMATORS = ("mean_svd", "diffpca")


def _with_bounds(capture: pl.DataFrame, problems: int) -> pl.DataFrame:
    """Student's t intervals that hold for all the rows at once, at 95% (Bonferroni)."""
    reach = stdtrit(problems - 1, 1 - 0.025 / capture.height) * pl.col("se").fill_null(math.nan)
    return capture.with_columns(low=pl.col("capture") - reach, high=pl.col("capture") + reach)


def _on_capture(test: Callable[[pl.DataFrame, Row, int], Finding]) -> Callable[[Frames, Context], Finding]:
    """Run a test on each model's cross-corpus capture. The probes count that corpus's problems."""

    def run(frames: Frames, context: Context) -> Finding:
        findings = {}
        for minimum in last_token(frames["minima"]).filter(split="cross_corpus").iter_rows(named=True):
            model = minimum["model"]
            rows = last_token(frames["capture"]).filter(
                model=model, split="cross_corpus", rank=minimum["rank"]
            )
            problems = min(distinct(frames["probes"].filter(model=model), "problems"), default=0)
            findings[model] = sized(test(rows, minimum, problems), problems, PROBLEMS)
        return together(findings, "This study measures no capture.")

    return run


def _dips(capture: pl.DataFrame, minimum: Row, problems: int) -> Finding:
    layer = minimum["layer"]
    rows = _with_bounds(capture.filter(pl.col("subspace").is_in(ESTIMATORS)), problems)
    verdicts, courses = [], []
    for subspace in ESTIMATORS:
        profile = rows.filter(subspace=subspace)
        bottom = profile.row(by_predicate=pl.col("layer") == layer, named=True)
        sides = [profile.filter(pl.col("layer") < layer), profile.filter(pl.col("layer") > layer)]
        if any(side.is_empty() for side in sides):
            return untested(f"The minimum, layer {layer}, has no layer on one side of it.")
        before, after = (side.select(pl.max("capture", "low", "high")).row(0, named=True) for side in sides)
        for peak in (before, after):
            verdicts.append(above(DIP, peak["low"] - bottom["high"], peak["high"] - bottom["low"]))
        high, low, end = (fixed(row["capture"]) for row in (before, bottom, after))
        courses.append(f"{SUBSPACES[subspace]} from {high} to {low} to {end}")
    where = f"Minimum at layer {layer} (depth {fixed(minimum['depth'], 2)})."
    return Finding(every(verdicts), [where, f"{', '.join(courses)}."])


def _pca_is_close(capture: pl.DataFrame, minimum: Row, problems: int) -> Finding:
    pair = ("activation_pca", "mean_svd")
    rows = _with_bounds(capture.filter(pl.col("subspace").is_in(pair), layer=minimum["layer"]), problems)
    pca, mean = (rows.row(by_predicate=pl.col("subspace") == name, named=True) for name in pair)
    verdict = above(0, pca["low"] - NEARLY * mean["high"], pca["high"] - NEARLY * mean["low"])
    evidence = (
        f"At layer {minimum['layer']}, Activation-PCA captures {fixed(pca['capture'])} and Mean-SVD "
        f"{fixed(mean['capture'])}."
    )
    return Finding(verdict, [evidence])


def wilson(share: float, problems: int) -> tuple[float, float]:
    """A 95% interval that counts a problem's translations as one observation, and keeps a width at 100%."""
    weight = ndtri(0.975) ** 2 / problems
    reach = math.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return (share + weight / 2 - reach) / (1 + weight), (share + weight / 2 + reach) / (1 + weight)


def _probe_survives(frames: Frames, context: Context) -> Finding:
    removed = full_removal(frames["probes"], context.reference_rank)
    findings = {}
    for clean in last_token(frames["probes"]).filter("designated", probe="clean").iter_rows(named=True):
        model, problems, chance = clean["model"], clean["problems"], 1 / clean["languages"]
        retrained = removed.filter(pl.col("subspace").is_in(ESTIMATORS), model=model, probe="retrained")
        needed = chance + SURVIVING * (clean["accuracy"] - chance)
        verdict = every(above(needed, *wilson(accuracy, problems)) for accuracy in retrained["accuracy"])
        scores = " and ".join(
            f"{fixed(accuracy)} without {SUBSPACES[subspace]}"
            for subspace, accuracy in retrained.select("subspace", "accuracy").rows()
        )
        evidence = [
            f"At layer {clean['layer']} the retrained probe scores {scores}, on "
            f"{counted(problems, 'problem')}; clean {fixed(clean['accuracy'])}, chance {fixed(chance)}."
        ]
        if wilson(clean["accuracy"], problems)[0] <= chance:
            verdict = Verdict.INCONCLUSIVE
            evidence.append("The clean probe is not clearly above chance.")
        findings[model] = sized(Finding(verdict, evidence), problems, PROBLEMS)
    return together(findings, "This study trains no probes.")


_SCOPE = f"It must hold for every model, and needs {PROBLEMS} problems."
CLAIMS = (
    Claim(
        "capture_dips",
        "Capture dips in the middle layers.",
        f"On the evaluation corpus, both estimators' capture at the interior minimum lies more than {DIP} "
        "below the highest earlier layer and the highest later one, by 95% intervals that hold for all "
        f"layers at once. Not supported if they put either gap under {DIP}. {_SCOPE}",
        _on_capture(_dips),
    ),
    Claim(
        "pca_is_close",
        "Label-free PCA captures nearly as much.",
        f"At the evaluation corpus's minimum, Activation-PCA captures more than {NEARLY:.0%} of what "
        "Mean-SVD does, by 95% intervals that hold for both at once. Not supported if they put it under "
        f"that. {_SCOPE}",
        _on_capture(_pca_is_close),
    ),
    Claim(
        "probe_survives",
        "A retrained probe survives removal of the subspace.",
        "At the designated layer, after full removal of either estimator's span, the retrained probe keeps "
        f"more than {SURVIVING:.0%} of the clean probe's lead over chance, by a 95% Wilson interval over "
        "problems. Not supported if the interval lies under that. The clean probe must beat chance. "
        f"{_SCOPE}",
        _probe_survives,
    ),
)
