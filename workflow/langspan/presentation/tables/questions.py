"""The tables that answer what the paper leaves open about responses."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from langspan.presentation import Context
from langspan.presentation.tables import grid
from langspan.presentation.tables.comparison import selection_ties
from langspan.presentation.tables.layout import Column, Table, bounds, condition, decimal, label, number
from langspan.presentation.views import Frames, gathered
from langspan.presentation.wording import METRICS, POINTS, percent, points


def selection(frames: Frames, context: Context) -> Table:
    """Does the chosen cell hold up? It is picked on some problems and scored on the others, over repeated
    splits.
    """
    data, picking = frames["selection"], "Picking the best cell"
    columns = [
        label("Metric", "metric"),
        condition("Cell", "cell"),
        number("Change", "delta", points),
        number("Wins (% of splits)", "win_share", lambda share: percent(share, 1)),
        number("Selected", "selected"),
        number("Held-out gain", "honest_gain", points, picking),
        bounds("95% of splits", "honest_low", "honest_high", picking),
        number("Optimism", "optimism", points, picking),
    ]
    shown = (
        data.filter(pl.col("selected") | (pl.col("win_share") > 0))
        .sort("metric", "selected", "win_share", descending=[False, True, True], maintain_order=True)
        .with_columns(
            pl.when("selected").then(pl.col("honest_gain", "honest_low", "honest_high", "optimism"))
        )
    )
    notes = [
        POINTS,
        "The selected cell wins on all problems. The held-out gain is that of whichever cell wins a split, "
        "and optimism is the selected cell's change less that. Cells that never win are only in the CSV.",
        *selection_ties(data),
    ]
    return Table(data, columns, notes, shown)


def under_rule(rule: pl.Expr) -> pl.Expr:
    """The name under which a report has a group's responses as the other scoring rule reads them."""
    return pl.format("{}, {} rule", "group", rule)


def scorer_audit(frames: Frames, context: Context) -> Table:
    """Is the gain the scorer's? Each change under both scoring rules, with the accuracy change split by where
    the responses ended up.
    """
    change, part = "Change", "Accuracy change from"
    columns = [
        label("Group", "group"),
        condition("Condition", about=lambda row: {"metric": "accuracy"}),
        label("Rule", "rule"),
        number("Accuracy (%)", "accuracy", percent),
        number("Accuracy", "accuracy_delta", points, change),
        bounds("Unadjusted 95% interval", "low", "high", change),
        number("Fidelity", "fidelity_delta", points, change),
        number("Joint", "joint_delta", points, change),
        number("Prose share", "prose_share_delta", points, change),
        number("Same language", "same_language", points, part),
        number("Drifted", "drifted", points, part),
        number("Truncated", "truncated", points, part),
    ]
    notes = [
        POINTS,
        "The last three columns sum to the accuracy change. Prose share is the part of a response's prose "
        "that is in the language asked. The intervals under the study's own rule, which is listed first, are "
        "in the tables of the grid and of the prompt conditions.",
    ]
    data = gathered(frames["scorer_audit"], "group", "condition")
    other = pl.when(pl.col("rule") != pl.col("rule").first())
    linked = other.then(under_rule(pl.col("rule"))).otherwise("group")
    shown = data.with_columns(other.then(pl.col("low", "high")), group_name=linked)
    return Table(data, columns, notes, shown)


def drift(frames: Frames, context: Context) -> Table:
    """The language of the responses, for each language of the problems."""
    return drift_table(frames["drift"], [label("Group", "group")])


def drift_table(shares: pl.DataFrame, groups: Sequence[Column]) -> Table:
    """The numbers behind the drift map, after the columns of any `groups`."""
    columns = [
        *groups,
        label("Condition", "condition"),
        label("Asked in", "language"),
        label("Answered in", "response_language"),
        counting(number("Responses", "responses"), "responses", "answered:{response_language}"),
        number("Share (%)", "share", lambda share: percent(share, 1)),
    ]
    return Table(shares, columns)


def counting(column: Column, count: str, show: str) -> Column:
    """The column, with links to a row's `count` responses of the kind `show`, which may name its fields."""
    return replace(column, responses=lambda row: {**row, "show": show.format_map(row), "count": row[count]})


def controls(frames: Frames, context: Context) -> Table:
    """Is it the language subspace at all? Random and Activation-PCA edits matched in energy to cells of the
    grid, and the baseline again in other batches as the noise floor.
    """
    columns = [
        condition("Control", "cell"),
        condition("Matched to", "matched_to", lambda row: {"metric": row["metric"]}),
        decimal("Energy ratio", "energy_ratio", 2),
        number("Out of reach", "languages_out_of_reach"),
        number("Changed", "changed_responses"),
        *(column for column in grid.change_columns(context) if column.header != "p"),
        number("Change", "versus_delta", points, "Matched cell minus control"),
        bounds("Unadjusted 95% interval", "versus_low", "versus_high", "Matched cell minus control"),
    ]
    notes = [
        *grid.NOTES,
        "The controls are a family of their own for Holm's correction. Out of reach: languages in which no "
        "strength that grid.control_scale allows matches the cell's energy. Changed: responses whose text "
        "differs from the baseline's.",
    ]
    data, if_empty = frames["controls"], "This study's grid has no cell that a control is matched to."
    return Table(data, columns, notes, grid.with_families(data), if_empty)


def search(frames: Frames, context: Context) -> Table:
    """The coefficient search of Zhao et al., with its gain as selected and on held-out problems."""
    columns = [
        label("Model", "model"),
        label("Language", "language"),
        label("Estimate", "estimate", lambda estimate: estimate.replace("_", " ")),
        label("Chosen pair", "condition"),
        *(number(name, f"{metric}_delta", points) for metric, name in METRICS.items()),
    ]
    notes = [
        POINTS,
        "The selected estimate of all languages is the measured neighbour of Table 2's imported one.",
    ]
    pooled_first = frames["search"].sort(pl.col("language") != "all", maintain_order=True)
    return Table(frames["search"], columns, notes, pooled_first)
