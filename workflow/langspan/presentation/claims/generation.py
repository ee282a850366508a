"""The claims about edits and prompts. All are read off the paper's scoring rule."""

import polars as pl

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
from langspan.presentation.views import TIE, Frames, best, distinct, main_seed
from langspan.presentation.wording import Row, cell_name, interval, language_name, percent, points
from langspan.statistics.verdict import ALPHA

PROBLEMS = 30
NEGLIGIBLE = 0.01
RESTORED = 0.5  # of the joint accuracy that the switch lost
GAIN, LOSS = 1, -1


def _bounds(row: Row) -> tuple[float, float]:
    """The simultaneous interval, widened to 3/n each way.

    A bootstrap never draws what the sample lacks, and n problems can miss a change to 3/n of all problems.
    Without this, a sample in which no score changed would prove that none can.
    """
    unseen = 3 / row["problems"]
    return (
        min(row["low_simultaneous"], row["delta"] - unseen),
        max(row["high_simultaneous"], row["delta"] + unseen),
    )


def _shows(direction: int, row: Row) -> Verdict:
    least, most = sorted(direction * bound for bound in _bounds(row))
    if least > 0:
        return Verdict.SUPPORTED
    return Verdict.NOT_SUPPORTED if most < NEGLIGIBLE else Verdict.INCONCLUSIVE


def _change(row: Row) -> str:
    return f"{points(row['delta'])} ({interval(*_bounds(row))})"


def _truncation(row: Row) -> list[str]:
    return [f"Its truncation changes by {points(row['truncation_delta'])} and is flagged."] * row["flagged"]


def _one(frame: pl.DataFrame, **match: object) -> Row | None:
    rows = frame.filter(**match)
    return rows.row(by_predicate=pl.lit(True), named=True) if rows.height else None


def _best_loses_joint(frames: Frames, context: Context) -> Finding:
    winner = best(frames["grid"], "accuracy")
    if winner is None:
        return untested("This study has no edited cell.")
    joint = frames["grid"].filter(
        pl.col("cell").is_in([cell["cell"] for cell in winner.tied]), metric="joint"
    )
    rows, cell = joint.to_dicts(), winner.cell
    verdicts = {_shows(LOSS, row) for row in rows}
    decided = len(verdicts) == 1 and cell["accuracy_delta"] > TIE
    evidence = [
        f"{cell_name(cell)}: accuracy {points(cell['accuracy_delta'])} points, fidelity "
        f"{points(cell['fidelity_delta'])}, joint accuracy {_change(rows[0])}.",
        *_truncation(rows[0]),
        *winner.remarks,
    ]
    finding = Finding(verdicts.pop() if decided else Verdict.INCONCLUSIVE, evidence)
    return sized(finding, rows[0]["problems"], PROBLEMS)


def _rank_one_gains(frames: Frames, context: Context) -> Finding:
    row = _one(frames["grid"], subspace="mean_svd", operator="projection", rank=1, dose=1, metric="joint")
    if row is None:
        return untested("This study's grid has no rank-1 Mean-SVD projection at dose 1.")
    verdict = _shows(GAIN, row)
    evidence = [f"{cell_name(row)}: joint accuracy {_change(row)} points.", *_truncation(row)]
    picked = _one(frames["selection"], cell=row["cell"], metric="joint")
    if picked is not None:
        evidence.append(
            f"It wins {percent(picked['win_share'], 1)}% of the splits. Picking the best cell gains "
            f"{points(picked['selected_gain'])} as selected and {points(picked['honest_gain'])} held out."
        )
    holds_up = picked is not None and (not picked["selected"] or picked["honest_gain"] > 0)
    if verdict is Verdict.SUPPORTED and not holds_up:
        verdict = Verdict.INCONCLUSIVE
    return sized(Finding(verdict, evidence), row["problems"], PROBLEMS)


def _switches_trade(frames: Frames, context: Context) -> Finding:
    switches = main_seed(frames["conditions"]).filter(condition="switch")
    if switches.is_empty():
        return untested("No run of this study has the switch condition.")
    runs = distinct(switches, "run")
    accuracy, joint = (switches.filter(metric=metric).to_dicts() for metric in ("accuracy", "joint"))
    # One gain among several runs is enough, so it has to survive the number of runs too.
    if any(_shows(GAIN, row) is Verdict.SUPPORTED and row["p_holm"] * len(runs) < ALPHA for row in accuracy):
        gain = Verdict.SUPPORTED
    elif all(_shows(GAIN, row) is Verdict.NOT_SUPPORTED for row in accuracy):
        gain = Verdict.NOT_SUPPORTED
    else:
        gain = Verdict.INCONCLUSIVE
    evidence = [
        f"{a['run']}, {language_name(a['pivot'])}: accuracy {_change(a)}, joint {_change(j)}."
        for a, j in zip(accuracy, joint, strict=True)
    ]
    verdict = every([gain, *(_shows(LOSS, row) for row in joint)])
    return sized(Finding(verdict, evidence), min(distinct(switches, "problems")), PROBLEMS)


def _instruction_restores(frames: Frames, context: Context) -> Finding:
    joint = frames["conditions"].filter(metric="joint")
    findings = {}
    for row in joint.filter(condition="instruction").iter_rows(named=True):
        switch = _one(joint, run=row["run"], seed=row["seed"], pivot=row["pivot"], condition="switch")
        if switch is None:
            continue
        (low, high), (switch_low, switch_high) = _bounds(row), _bounds(switch)
        verdict = above(0, low - (1 - RESTORED) * switch_high, high - (1 - RESTORED) * switch_low)
        evidence = [f"Joint accuracy {_change(switch)} with the switch, {_change(row)} with the instruction."]
        if _shows(LOSS, switch) is not Verdict.SUPPORTED:
            verdict = Verdict.INCONCLUSIVE
            evidence.append("The switch shows no clear loss to restore.")
        subject = f"{row['run']}, seed {row['seed']}, {language_name(row['pivot'])}"
        findings[subject] = sized(Finding(verdict, evidence), row["problems"], PROBLEMS)
    return together(findings, "No run of this study has both the switch and the instruction condition.")


_INTERVALS = (
    "Intervals are simultaneous 95% ones, widened to at least ±3/n for n problems; the rule needs "
    f"{PROBLEMS} problems."
)
_POINT = f"{100 * NEGLIGIBLE:g} point"
CLAIMS = (
    Claim(
        "best_loses_joint",
        "The cell best in accuracy loses joint accuracy.",
        "The cell raises accuracy, and the interval of its joint change lies below zero. Not supported if "
        f"the interval shows no loss and rules out one of {_POINT}. Tied cells must agree. {_INTERVALS}",
        _best_loses_joint,
    ),
    Claim(
        "rank_one_gains",
        "The rank-1 cell gains joint accuracy.",
        "For rank-1 Mean-SVD projection, the interval of the joint change, which allows for a choice among "
        "all cells, lies above zero; and if it is the best cell, picking the best also gains on held-out "
        f"problems. Not supported if the interval shows no gain and rules out one of {_POINT}. {_INTERVALS}",
        _rank_one_gains,
    ),
    Claim(
        "switches_trade",
        "Prompt-language switches reproduce the trade.",
        "Every switch lowers joint accuracy, and at least one raises accuracy, with Holm's p times the "
        "number of runs under 0.05. Not supported if one switch shows no joint loss and rules out one of "
        f"{_POINT}, or if all do so for an accuracy gain. {_INTERVALS}",
        _switches_trade,
    ),
    Claim(
        "instruction_restores",
        "An instruction restores joint accuracy.",
        "For every run, seed and pivot with both conditions, the switch lowers joint accuracy and the "
        f"instruction regains more than {RESTORED:.0%} of the loss, anywhere within both intervals. Not "
        f"supported if for one of them it regains less, anywhere within both. {_INTERVALS}",
        _instruction_restores,
    ),
)
