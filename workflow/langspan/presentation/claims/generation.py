"""The claims about edits and prompts, in words."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from langspan.presentation import Context
from langspan.presentation.claims import Claim, Finding, found, together, untested
from langspan.presentation.verdict import read_by, reading_flag
from langspan.presentation.views import Frames, best, named_prompts
from langspan.presentation.wording import Row, interval, language_name, percent, points
from langspan.statistics import claims as rules


def _change(row: Row) -> str:
    """A change with the interval that the tables give for it."""
    bounds = interval(row["low_simultaneous"], row["high_simultaneous"])
    return f"{points(row['delta'])} points (simultaneous 95% interval {bounds})"


def _flags(*rows: Row) -> list[str]:
    """The flags on one condition's changes."""
    cut = f"Its truncation changes by {points(rows[0]['truncation_delta'])} points and is flagged."
    return [cut, *reading_flag(rows)] if rows[0]["flagged"] else reading_flag(rows)


def _found(judged: rules.Judgement, evidence: list[str], joints: Sequence[Row], *others: Row) -> Finding:
    """The finding on these changes in joint accuracy, which also rests on the `others`."""
    rows = [*others, *joints]
    reader = next((row["read_by"] for row in rows if row["read_by"]), None)
    finding = found(judged, [*evidence, *read_by(reader)])
    responses = [("grid", row["cell"]) if "cell" in row else (row["group"], row["prompt"]) for row in joints]
    return replace(finding, responses=tuple(responses), flagged=bool(reading_flag(rows)))


def _one(frame: pl.DataFrame, **match: object) -> Row | None:
    rows = frame.filter(**match)
    return rows.row(by_predicate=pl.lit(True), named=True) if rows.height else None


def _subject(row: Row, context: Context) -> str:
    return f"{row['group']}, {language_name(row['pivot'], context.language_names)}"


def _best_loses_joint(frames: Frames, context: Context) -> Finding:
    grid = frames["grid"]
    winner = best(grid, "accuracy")
    if winner is None:
        return untested("This study has no edited cell with an accuracy.")
    cell, tied, remarks = winner
    joint, *others = grid.filter(pl.col("cell").is_in(tied), metric="joint").to_dicts()
    accuracy = grid.filter(cell=cell["cell"], metric="accuracy").row(0, named=True)
    cells = grid.drop_nulls("subspace")["cell"].n_unique()
    evidence = [
        f"{cell['cell']} changes accuracy by {points(accuracy['delta'])} points, fidelity by "
        f"{points(cell['fidelity_delta'])}, and joint accuracy by {_change(joint)}.",
        *_flags(accuracy, joint),
        *remarks,
        f"It is picked from {cells} cells." if cells > 1 else "It is this study's only cell.",
    ]
    return _found(rules.best_loses_joint(accuracy, joint, *others), evidence, [joint], accuracy)


def _rank_one_gains(frames: Frames, context: Context) -> Finding:
    row = _one(frames["grid"], subspace="mean_svd", operator="projection", rank=1, dose=1, metric="joint")
    if row is None:
        return untested("This study has no joint accuracy for that cell, mean_svd-projection-r1-d1.")
    evidence = [f"{row['cell']} changes joint accuracy by {_change(row)}.", *_flags(row)]
    picked = _one(frames["selection"], cell=row["cell"], metric="joint")
    if picked is not None:
        evidence.append(
            f"It wins {percent(picked['win_share'], 1)}% of the splits. Picking the best cell, or keeping "
            f"the baseline, gains {points(picked['selected_gain'])} points as selected and "
            f"{points(picked['honest_gain'])} held out."
        )
    return _found(rules.rank_one_gains(row, picked), evidence, [row])


def _switches_trade(frames: Frames, context: Context) -> Finding:
    switches = named_prompts(frames["conditions"]).drop_nulls("delta").filter(condition="switch")
    accuracies, joints = (switches.filter(metric=metric).to_dicts() for metric in ("accuracy", "joint"))
    if not joints:
        return untested("No run of this study has an accuracy under the switch condition.")
    evidence = []
    for accuracy, joint in zip(accuracies, joints, strict=True):
        changes = f"accuracy changes by {_change(accuracy)}, joint accuracy by {_change(joint)}"
        evidence.append(" ".join([f"{_subject(joint, context)}: {changes}.", *_flags(accuracy, joint)]))
    return _found(rules.switches_trade(accuracies, joints), evidence, joints, *accuracies)


def _instruction_restores(frames: Frames, context: Context) -> Finding:
    joint = named_prompts(frames["conditions"]).drop_nulls("delta").filter(metric="joint")
    each = {}
    for row in joint.filter(condition="instruction").iter_rows(named=True):
        switch = _one(joint, group=row["group"], pivot=row["pivot"], condition="switch")
        if switch is None:
            continue
        evidence = [
            f"Joint accuracy changes by {_change(switch)} with the switch, and by {_change(row)} with the "
            "instruction.",
            *_flags(row),
            *(["Under the switch:", *reading_flag([switch])] if reading_flag([switch]) else []),
        ]
        judged = rules.instruction_restores(switch, row)
        each[_subject(row, context)] = _found(judged, evidence, [row], switch)
    return together(each, "No run of this study has an accuracy under both the switch and the instruction.")


_POINT = f"{100 * rules.NEGLIGIBLE:g} point"
_TERMS = (
    "A change is significant if its interval excludes zero and an exact paired test agrees. Each verdict "
    "must also hold for any change within 3/n of the one seen, which n problems can miss, and needs "
    f"{rules.FEWEST_ANSWERED} problems. Those that share a passage count as one."
)
CLAIMS = (
    Claim(
        "best_loses_joint",
        "The cell best in accuracy loses joint accuracy.",
        "The edit that gives the most right answers gives fewer that are also in the language asked.",
        ("it raises accuracy and significantly lowers joint accuracy", "the interval rules out a joint loss"),
        "The cell raises accuracy, and a joint loss is significant. Not supported if the interval shows no "
        f"loss and rules out one of {_POINT}. Tied cells must agree. {_TERMS}",
        _best_loses_joint,
        ("table-table1", "figure-figure3", "table-grid"),
    ),
    Claim(
        "rank_one_gains",
        "The rank-1 cell gains joint accuracy.",
        "Removing a single language direction gives more right answers in the language asked.",
        ("its joint gain is significant", "the interval rules out a joint gain"),
        "For rank-1 Mean-SVD projection a joint gain is significant, allowing for a choice among all cells; "
        "and if it is the best cell, picking the best also gains on held-out problems. Not supported if the "
        f"interval shows no gain and rules out one of {_POINT}. {_TERMS}",
        _rank_one_gains,
        ("table-grid", "figure-figure5", "table-selection"),
    ),
    Claim(
        "switches_trade",
        "Prompt-language switches reproduce the trade.",
        "With no edit, examples in another language also buy accuracy at the cost of the language asked.",
        ("every switch loses joint accuracy, and one gains accuracy", "the loss or the gain is ruled out"),
        "A joint loss is significant for every switch, and an accuracy gain for at least one, allowing for "
        "all runs and seeds; no other seed of it may lack the gain. Not supported if one switch shows no "
        f"joint loss and rules out one of {_POINT}, or if all do so for an accuracy gain. {_TERMS}",
        _switches_trade,
        ("table-table2", "table-table6", "table-conditions"),
    ),
    Claim(
        "instruction_restores",
        "An instruction restores joint accuracy.",
        "Asking for the problem's language wins back the joint accuracy that a switch lost.",
        ("it regains enough of the loss in every run", "in some run it regains too little"),
        "For every run, seed and pivot with both conditions, the switch shows a joint loss and the "
        f"instruction regains more than {rules.RESTORED:.0%} of it, anywhere within both intervals. Not "
        f"supported if for one of them it regains less, anywhere within both. {_TERMS}",
        _instruction_restores,
        ("table-table7", "table-conditions"),
    ),
)
