"""The tables of prompt conditions: the paper's 2, 6 and 7, and every condition's changes."""

import polars as pl

from langspan.presentation import Context
from langspan.presentation.published import imported_change
from langspan.presentation.tables import grid
from langspan.presentation.tables.layout import POINTS, Column, Table, condition, label, number
from langspan.presentation.views import Frames, distinct, gathered, main_seed, named_prompts, spread
from langspan.presentation.wording import METRICS, Row, language_name, percent, points

_PROMPTS = {"native": "Native prompt", "switch": "{} switch", "instruction": "{} + target instruction"}


def _other_seeds(conditions: pl.DataFrame) -> list[str]:
    """Which of these runs have seeds that a table leaves out, and where one has the opposite sign."""
    rows = named_prompts(conditions).with_columns(
        shown=pl.col("delta").first().over("run", "prompt", "metric"),
        first=pl.col("seed").first().over("run"),
    )
    notes = []
    for (run,), later in rows.filter(pl.col("seed") != pl.col("first")).group_by("run", maintain_order=True):
        seeds = distinct(later, "seed")
        noun = "seeds" if len(seeds) > 1 else "seed"
        notes.append(
            f"{run} also has {noun} {', '.join(map(str, seeds))}, in the table of prompt conditions."
        )
        notes += [
            f"Under seed {row['seed']} the {row['metric']} change of {row['prompt']} has the opposite sign "
            f"({points(row['delta'])})."
            for row in later.filter(pl.col("delta") * pl.col("shown") < 0).to_dicts()
        ]
    return notes


def table2(frames: Frames, context: Context) -> Table:
    """Changes in accuracy and fidelity when the examples and the answer cue switch language, beside those
    that Zhao et al. published for their intervention.
    """
    metrics = ("accuracy", "fidelity")
    seeds = frames["conditions"].filter(pl.col("metric").is_in(metrics), condition="switch")
    switches = main_seed(seeds)
    pivots = distinct(switches, "pivot")
    measured = spread(
        switches,
        ["run", "thinking", "seed"],
        "delta",
        {f"switch_{p}_{m}_delta": {"pivot": p, "metric": m} for p in pivots for m in metrics},
    )
    runs = measured.select("run", "thinking").rows()
    imported = [
        pl.Series(
            f"imported_{metric}_delta",
            [imported_change(context.hub_ids.get(run, ""), thinking, metric) for run, thinking in runs],
            pl.Float64,
        )
        for metric in metrics
    ]
    groups = {"imported": "Zhao et al. (imported)"}
    groups |= {
        f"switch_{pivot}": f"{language_name(pivot, context.language_names)} switch" for pivot in pivots
    }
    columns = [label("Run", "run"), number("Seed", "seed")] + [
        number(METRICS[m], f"{key}_{m}_delta", points, group)
        for key, group in groups.items()
        for m in metrics
    ]
    notes = [
        POINTS,
        "Imported values are published, not measured here. They come from another protocol, and exist only "
        "for the models and thinking modes of Zhao et al.",
        *_other_seeds(seeds),
    ]
    data = measured.select("run", *imported, pl.exclude("run", "thinking", "seed"), "seed")
    return Table(data, columns, notes, if_empty="No run of this study has the switch condition.")


def _changes_by_pivot(conditions: pl.DataFrame, headings: dict[str, str], context: Context) -> Table:
    """A row per pivot and run, with the three metrics' changes under each of the conditions in `headings`."""
    wanted = pl.col("condition").is_in(list(headings))
    data = spread(
        main_seed(conditions).filter(wanted),
        ["pivot", "run", "seed"],
        "delta",
        {f"{c}_{m}_delta": {"condition": c, "metric": m} for c in headings for m in METRICS},
    ).select(pl.exclude("seed"), "seed")
    pivot = label("Pivot", "pivot", lambda code: language_name(code, context.language_names))
    columns = [pivot, label("Run", "run"), number("Seed", "seed")] + [
        number(name, f"{prompt}_{metric}_delta", points, heading)
        for prompt, heading in headings.items()
        for metric, name in METRICS.items()
    ]
    notes = [POINTS, "Fidelity is always judged against the problem's original language."]
    notes += _other_seeds(conditions.filter(wanted))
    if_empty = f"No run of this study has {' or '.join(headings)} prompts."
    return Table(gathered(data, "pivot"), columns, notes, if_empty=if_empty)


def table6(frames: Frames, context: Context) -> Table:
    """Changes under a prompt-language switch and under translate-test, against each run's native prompts."""
    headings = {"switch": "Prompt-language switch", "translate_test": "Translate-test"}
    return _changes_by_pivot(frames["conditions"], headings, context)


def table7(frames: Frames, context: Context) -> Table:
    """Joint accuracy per seed, with and without an instruction to answer in the problem's language."""

    def prompt(row: Row) -> str:
        pivot = row["pivot"] and language_name(row["pivot"], context.language_names)
        return _PROMPTS[row["condition"]].format(pivot)

    order = list(_PROMPTS)
    joint = frames["conditions"].filter(
        (pl.col("condition") == "instruction").any().over("run"),
        pl.col("condition").is_in(order),
        metric="joint",
    )
    seeds = distinct(joint, "seed")
    data = spread(
        joint, ["run", "condition", "pivot"], "value", {f"joint_seed{s}": {"seed": s} for s in seeds}
    )
    data = gathered(data.sort(pl.col("condition").cast(pl.Enum(order)), maintain_order=True), "run", "pivot")
    columns = [
        label("Run", "run"),
        Column("Prompt", prompt, numeric=False, key=True),
        *(number(f"Seed {seed} (%)", f"joint_seed{seed}", percent) for seed in seeds),
    ]
    return Table(data, columns, if_empty="No run of this study has the instruction condition.")


def conditions(frames: Frames, context: Context) -> Table:
    """Every prompt condition against the native prompts of the same run and seed."""
    data = frames["conditions"]
    columns = [label("Run", "run"), number("Seed", "seed"), condition("Prompt", "prompt")]
    shown = grid.with_families(named_prompts(data), "run", "seed")
    return Table(data, [*columns, *grid.change_columns(context)], grid.NOTES, shown)


def cue(frames: Frames, context: Context) -> Table:
    """Changes when the examples switch language but the answer cue stays in the problem's language."""
    return _changes_by_pivot(frames["conditions"], {"cue": ""}, context)
