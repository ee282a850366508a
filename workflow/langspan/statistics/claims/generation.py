"""The rules for the claims about edits and prompts.

Each reads rows of the paper's bootstrap table that also have `p_exact`, the exact test's Holm-adjusted p.
A sample's size is its number of `clusters`, in which a problem that stands alone is one.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from langspan.statistics.claims.verdicts import (
    NOT_SUPPORTED,
    SUPPORTED,
    Doubt,
    Judgement,
    above,
    every,
    sized,
    undecided,
)
from langspan.statistics.exact import ALPHA
from langspan.statistics.panel import TIE

Row = Mapping[str, Any]

PROBLEMS = 30
NEGLIGIBLE = 0.01
RESTORED = 0.5  # of the joint accuracy that the switch lost
UNSEEN = 3  # n problems can all miss a change to this many in n
GAIN, LOSS = 1, -1


def shows(direction: int, row: Row) -> Judgement:
    """Whether a change is a gain, or a loss: supported if it is shown, not supported if it is ruled out."""
    least, most = sorted(direction * bound for bound in _plausible(row))
    if least > 0:
        return SUPPORTED if row["p_exact"] < ALPHA else undecided(Doubt.FEW_CHANGES)
    if most < NEGLIGIBLE:
        return NOT_SUPPORTED
    least, most = sorted(direction * row[f"{end}_simultaneous"] for end in ("low", "high"))
    return undecided(Doubt.COULD_BE_MISSED if least > 0 or most < NEGLIGIBLE else Doubt.BOTH_ANSWERS)


def best_loses_joint(accuracy_delta: float, joints: Sequence[Row]) -> Judgement:
    """Judge whether the most accurate cell loses joint accuracy, from its accuracy and joint rows."""
    judgement, *others = (shows(LOSS, row) for row in joints)
    if accuracy_delta <= TIE:
        judgement = undecided(Doubt.NO_ACCURACY_GAIN)
    elif any(other.verdict is not judgement.verdict for other in others):
        judgement = undecided(Doubt.TIED_CELLS_DISAGREE)
    return sized(judgement, joints[0]["clusters"], PROBLEMS)


def rank_one_gains(joint: Row, picked: Row | None) -> Judgement:
    """Judge whether the rank-1 cell gains joint accuracy, from its joint row and its selection row."""
    judgement = shows(GAIN, joint)
    holds_up = picked is not None and (not picked["selected"] or picked["honest_gain"] > 0)
    if judgement == SUPPORTED and not holds_up:
        judgement = undecided(Doubt.PICK_FAILS_HELD_OUT)
    return sized(judgement, joint["clusters"], PROBLEMS)


def switches_trade(accuracies: Sequence[Row], joints: Sequence[Row]) -> Judgement:
    """Judge whether switching the prompt's language trades joint accuracy for accuracy.

    It reads the accuracy and joint rows of every switch, in every run and seed. One accuracy gain is enough,
    so that gain must survive the number of tries, and no other seed may contradict it.
    """
    tries = len({(row["run"], row["seed"]) for row in accuracies})
    contradicted = {(row["run"], row["pivot"]) for row in accuracies if row["delta"] <= 0}
    gains = [shows(GAIN, row) for row in accuracies]
    shown = [row for row, gain in zip(accuracies, gains, strict=True) if gain == SUPPORTED]
    if any(
        row["p_exact"] * tries < ALPHA and (row["run"], row["pivot"]) not in contradicted for row in shown
    ):
        gain = SUPPORTED
    elif shown:
        gain = undecided(Doubt.GAIN_IS_NOT_ROBUST)
    else:
        gain = next((gain for gain in gains if gain != NOT_SUPPORTED), NOT_SUPPORTED)
    judgement = every([gain, *(shows(LOSS, row) for row in joints)])
    return sized(judgement, min(row["clusters"] for row in joints), PROBLEMS)


def instruction_restores(switch: Row, instruction: Row) -> Judgement:
    """Judge whether an instruction undoes a switch's loss, from their joint rows in one run and seed."""
    (low, high), (switch_low, switch_high) = _plausible(instruction), _plausible(switch)
    judgement = above(0, low - (1 - RESTORED) * switch_high, high - (1 - RESTORED) * switch_low)
    if shows(LOSS, switch) != SUPPORTED:
        judgement = undecided(Doubt.NO_LOSS_TO_RESTORE)
    return sized(judgement, instruction["clusters"], PROBLEMS)


def _plausible(row: Row) -> tuple[float, float]:
    """The changes that a verdict must hold for: the simultaneous interval, and 3/n each way.

    A bootstrap never draws what the sample lacks, and n problems can miss a change to 3/n of all problems.
    Without this, a sample in which no score changed would prove that none can.
    """
    unseen = UNSEEN / row["clusters"]
    return (
        max(-1, min(row["low_simultaneous"], row["delta"] - unseen)),
        min(1, max(row["high_simultaneous"], row["delta"] + unseen)),
    )
