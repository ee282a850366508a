"""One sentence per condition: does its accuracy gain hold as a joint gain?"""

from collections.abc import Mapping
from typing import Any

import polars as pl

ALPHA = 0.05
FEW_PROBLEMS = 30


def verdicts(comparison: pl.DataFrame) -> dict[str, str]:
    """From `compare`'s table. A change is shown when its Holm-adjusted p is under 0.05."""
    rows = {
        (row["condition"], row["metric"]): row for row in comparison.drop_nulls("p").iter_rows(named=True)
    }
    return {name: _verdict(rows[name, "accuracy"], rows[name, "joint"]) for name, _ in rows}


def _verdict(accuracy: Mapping[str, Any], joint: Mapping[str, Any]) -> str:
    a, j = (f"{100 * row['delta']:+.1f} points" for row in (accuracy, joint))
    joint_moves = {
        1: f"joint accuracy rises ({j})",
        0: f"the change in joint accuracy ({j}) cannot be told from zero",
        -1: f"joint accuracy falls ({j})",
    }[_direction(joint)]
    if _direction(accuracy) == 1:
        holds = {1: "holds", 0: "is not shown to hold", -1: "does not hold"}[_direction(joint)]
        sentence = f"the accuracy gain ({a}) {holds} as a joint gain: {joint_moves}."
    elif _direction(accuracy) == -1:
        sentence = f"there is no accuracy gain: accuracy falls ({a}), and {joint_moves}."
    else:
        sentence = f"no accuracy gain is shown ({a}, within noise), and {joint_moves}."
    if accuracy["flagged"]:
        change = f"{100 * accuracy['truncation_delta']:+.1f}"
        sentence += f" Flagged: truncation changes by {change} points, so the token limit may be the cause."
    return sentence


def _direction(row: Mapping[str, Any]) -> int:
    return 0 if row["p_holm"] >= ALPHA else (row["delta"] > 0) - (row["delta"] < 0)
