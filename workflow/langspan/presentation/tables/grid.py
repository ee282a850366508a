"""The tables of the grid of edits: the paper's Table 1, and every cell's changes and strengths."""

import polars as pl

from langspan.data.generation import BASELINE
from langspan.presentation import Context, wording
from langspan.presentation.tables.layout import Column, Table, bounds, condition, decimal, label, number
from langspan.presentation.views import Frames, best, by_metric, cells, has_accuracy
from langspan.presentation.wording import INTERVAL, METRICS, POINTS, Row, p_value, percent, points
from langspan.words import counted

_FLAG = "† Truncation differs from the baseline's by more than the study's limit."
NOTES = (
    POINTS,
    "Intervals and p come from a paired bootstrap over problems, or from an exact test where those are "
    "in clusters. An interval holds for all the cells or conditions of its run at once; the CSV also has the "
    "unadjusted one. Where no replicate reaches zero, p is given as a bound. On few problems the bootstrap "
    "finds changes too readily, so under the robust rule the exact test must agree.",
    _FLAG,
)
_COUNTS = {
    "total": "All",
    "accuracy_up": "Accuracy above the baseline",
    "joint_up": "Joint accuracy above the baseline",
    "accuracy_up_after_holm": "Accuracy above the baseline, after Holm's correction",
    "joint_up_after_holm": "Joint accuracy above the baseline, after Holm's correction",
    "truncation_flagged": "Flagged for truncation",
}
_TRUNCATED = Column(
    "Truncated (%)", lambda row: percent(row["truncation"], 1) + ("†" if row["flagged"] else "")
)


def with_families(frame: pl.DataFrame, *within: str) -> pl.DataFrame:
    """Add the column `family`: the number of tests that Holm's correction took together."""
    return frame.with_columns(family=pl.col("p").count().over("metric", *within))


def change_columns(context: Context) -> list[Column]:
    """A metric's value and change, with the one interval that readers get, and each test's p."""
    floor = 2 / context.replicates  # one replicate in a tail, two-sided
    return [
        label("Metric", "metric"),
        number("Value (%)", "value", percent),
        number("Change", "delta", points),
        bounds(INTERVAL, "low_simultaneous", "high_simultaneous"),
        Column("p", lambda row: p_value(row["p"], floor)),
        Column("Holm's p", lambda row: p_value(row["p_holm"], floor * row["family"])),
        *([] if context.rule == "paper" else [number("Exact, Holm's p", "p_exact", p_value)]),
        _TRUNCATED,
    ]


def _change(metric: str) -> Column:
    """A cell's change in a metric, with its interval."""

    def text(row: Row) -> str:
        if row["subspace"] is None or row[f"{metric}_delta"] is None:
            return wording.MISSING
        ends = wording.interval(row[f"{metric}_low_simultaneous"], row[f"{metric}_high_simultaneous"])
        return f"{points(row[f'{metric}_delta'])} ({ends})"

    return Column(METRICS[metric], text, group=f"Change ({INTERVAL.lower()})")


def table1(frames: Frames, context: Context) -> Table:
    """The baseline, the cell best in accuracy and the cell best in joint accuracy. A response counts as joint
    when it is both correct and in the problem's language.
    """
    grid = frames["grid"]
    metrics = ("accuracy", "joint") if has_accuracy(grid) else ("fidelity",)
    winners = {f"best_{metric}": winner for metric in metrics if (winner := best(grid, metric))}
    chosen = [(role, winner.cell["cell"], len(winner.tied)) for role, winner in winners.items()]
    schema = {"role": pl.String, "cell": pl.String, "tied_cells": pl.Int64}
    data = pl.DataFrame([("baseline", BASELINE, None), *chosen], schema, orient="row")
    every, flags = cells(grid), grid.select("cell", "truncation", "flagged").unique("cell")
    data = data.join(every, on="cell", maintain_order="left").select("role", *every.columns, "tied_cells")
    for part in (flags, by_metric(grid, "low_simultaneous"), by_metric(grid, "high_simultaneous")):
        data = data.join(part, on="cell", maintain_order="left")
    columns = [
        label("Role", "role", lambda role: role.replace("_", " ").capitalize()),
        condition("Cell", "cell", lambda row: {"metric": row["role"].removeprefix("best_")}),
        *(number(f"{name} (%)", metric, percent) for metric, name in METRICS.items()),
        _TRUNCATED,
        *map(_change, METRICS),
    ]
    if grid.is_empty():
        return Table(data, columns, if_empty="This study has no grid.")
    size = f"{grid['model'][0]}, {counted(grid['problems'][0], 'problem')} a language."
    remarks = [remark for winner in winners.values() for remark in winner.remarks]
    notes = [size, "The cells are chosen and scored on the same problems.", *remarks, POINTS, _FLAG]
    return Table(data, columns, notes if has_accuracy(grid) else [*notes, wording.NO_ACCURACY])


def calibration(frames: Frames, context: Context) -> Table:
    """The strengths that give each cell its dose, per language."""
    columns = [
        condition("Cell", "cell"),
        label("Language", "language"),
        decimal("Energy", "energy", 5),
        decimal("Reference energy", "reference_energy", 5),
        decimal("α", "alpha"),
        decimal("λ middle", "middle", 4),
        decimal("λ upper", "upper", 4),
        decimal("Achieved dose", "achieved_dose"),
        number("Held", "held"),
    ]
    notes = [
        "α multiplies both bands. Where it is held at a limit, the cell misses its dose in that language."
    ]
    return Table(frames["calibration"], columns, notes)


def grid(frames: Frames, context: Context) -> Table:
    """Every cell against the baseline, with languages weighted equally."""
    data, columns = frames["grid"], [condition("Cell", "cell"), *change_columns(context)]
    return Table(data, columns, NOTES, with_families(data))


def grid_by_language(frames: Frames, context: Context) -> Table:
    """Every cell against the baseline, in each language."""
    data = frames["grid_by_language"]
    columns = [label("Language", "language"), condition("Cell", "cell"), *change_columns(context)]
    notes = [*NOTES, "Intervals and Holm's correction allow for the cells within one language."]
    return Table(data, columns, notes, with_families(data, "language"))


def grid_counts(frames: Frames, context: Context) -> Table:
    """How many cells gain, and how many change truncation."""
    data = frames["grid_counts"]
    scopes = {"cells": "Cells", "language_cells": "Cells by language"}
    columns = [label("Outcome", "quantity", _COUNTS.__getitem__)]
    columns += [number(header, scope) for scope, header in scopes.items()]
    notes = [] if context.rule == "paper" else ["After Holm's correction, the exact test must agree."]
    return Table(data, columns, notes, data.pivot("scope", list(scopes), index="quantity", values="count"))
