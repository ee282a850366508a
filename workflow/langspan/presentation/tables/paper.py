"""The paper's tables of the grid, capture and probes: 1, 4 and 5."""

import polars as pl

from langspan.data.generation import BASELINE
from langspan.presentation.context import Context
from langspan.presentation.tables import changes
from langspan.presentation.tables.layout import POINTS, Column, Table, condition, decimal, label, number
from langspan.presentation.views import (
    Frames,
    best,
    cells,
    distinct,
    full_removal,
    has_accuracy,
    last_token,
    spread,
)
from langspan.presentation.wording import (
    METRICS,
    MISSING,
    NO_ACCURACY,
    SPLITS,
    SUBSPACES,
    Row,
    fixed,
    interval,
    percent,
    points,
)
from langspan.words import counted

CORPUS = Column("Data", lambda row: f"{row['corpus']} ({SPLITS[row['split']]})", numeric=False, key=True)


def _change(metric: str) -> Column:
    """A cell's change in a metric, with its interval."""

    def text(row: Row) -> str:
        if row["subspace"] is None or row[f"{metric}_delta"] is None:
            return MISSING
        ends = interval(row[f"{metric}_low_simultaneous"], row[f"{metric}_high_simultaneous"])
        return f"{points(row[f'{metric}_delta'])} ({ends})"

    return Column(METRICS[metric], text, group=f"Change ({changes.INTERVAL.lower()})")


def table1(frames: Frames, context: Context) -> Table:
    """The baseline, the cell best in accuracy and the cell best in joint accuracy. A response counts as joint
    when it is both correct and in the problem's language.
    """
    grid = frames["grid"]
    every = cells(grid)

    def row(role: str, cell: str, tied: int | None) -> pl.DataFrame:
        return every.filter(cell=cell).select(
            pl.lit(role).alias("role"), pl.all(), pl.lit(tied, pl.Int64).alias("tied_cells")
        )

    rows, notes = [row("baseline", BASELINE, None)], []
    for metric in ("accuracy", "joint") if has_accuracy(grid) else ("fidelity",):
        if winner := best(grid, metric):
            rows.append(row(f"best_{metric}", winner.cell["cell"], len(winner.tied)))
            notes += winner.remarks
    if grid.height:
        size = f"{grid['model'][0]}, {counted(grid['problems'][0], 'problem')} a language."
        notes = [size, "The cells are chosen and scored on the same problems.", *notes]
        notes += [POINTS, changes.FLAG]
        notes += [] if has_accuracy(grid) else [NO_ACCURACY]
    columns = [
        label("Role", "role", lambda role: role.replace("_", " ").capitalize()),
        condition("Cell", "cell", lambda row: {"metric": row["role"].removeprefix("best_")}),
        *(number(f"{name} (%)", metric, percent) for metric, name in METRICS.items()),
        Column("Truncated (%)", changes.truncation),
        *map(_change, METRICS),
    ]
    further = [
        grid.select("cell", "truncation", "flagged").unique("cell"),
        *(
            spread(grid, ["cell"], end, {f"{metric}_{end}": {"metric": metric} for metric in METRICS})
            for end in ("low_simultaneous", "high_simultaneous")
        ),
    ]
    data = pl.concat(rows)
    for part in further:
        data = data.join(part, on="cell", maintain_order="left")
    return Table(data, columns, notes, if_empty="This study has no grid.")


def table4(frames: Frames, context: Context) -> Table:
    """Capture at the interior layer where Mean-SVD captures least, and Pearson's r between the two
    estimators' profiles over all layers.
    """
    data = last_token(frames["minima"]).select(
        "model", "corpus", "split", "rank", "mean_svd", "diffpca", "layer", "depth", "pearson"
    )
    columns = [
        label("Model", "model"),
        CORPUS,
        decimal("Mean-SVD", "mean_svd"),
        decimal("DiffPCA", "diffpca"),
        number("Layer", "layer"),
        decimal("Depth", "depth", 2),
        decimal("Pearson's r", "pearson", 4),
    ]
    return Table(data, columns, [f"Subspaces have rank {rank}." for rank in distinct(data, "rank")])


def _frozen_and_retrained(subspace: str) -> Column:
    return Column(
        SUBSPACES[subspace],
        lambda row: f"{fixed(row[f'{subspace}_frozen'])} / {fixed(row[f'{subspace}_retrained'])}",
    )


def unconverged(probes: pl.DataFrame) -> list[str]:
    """A note on the probes that did not converge, if there are any."""
    count = probes.filter(~pl.col("converged")).height
    return [f"{counted(count, 'probe')} stopped at the iteration limit before converging."] if count else []


def table5(frames: Frames, context: Context) -> Table:
    """Accuracy of the frozen / retrained language probe after a subspace is removed at the designated
    layer.
    """
    probes = last_token(frames["probes"])
    removed = spread(
        full_removal(frames["probes"], context.reference_rank),
        ["model", "layer", "rank"],
        "accuracy",
        {f"{s}_{p}": {"subspace": s, "probe": p} for s in SUBSPACES for p in ("frozen", "retrained")},
    )
    references = probes.group_by("model").agg(
        chance=pl.col("accuracy").filter("designated", probe="chance").first(),
        lowest_retrained=pl.col("accuracy").filter(probe="retrained").min(),
        uniform_chance=1 / pl.col("languages").first(),
    )
    columns = [
        label("Model", "model"),
        number("Layer", "layer"),
        *map(_frozen_and_retrained, SUBSPACES),
        decimal("Chance (1/L)", "uniform_chance"),
        decimal("Shuffled labels", "chance"),
        decimal("Lowest retrained", "lowest_retrained", 4),
    ]
    notes = [
        f"Subspaces have rank {context.reference_rank}. Chance is guessing among L languages; a probe "
        "trained on shuffled labels at the same layer measures it, and on few problems can lie well away "
        "from it. The CSV calls the first uniform_chance and the second chance. The lowest retrained "
        "accuracy is over all three sweeps.",
        *unconverged(probes),
    ]
    return Table(removed.join(references, on="model", how="left", maintain_order="left"), columns, notes)
