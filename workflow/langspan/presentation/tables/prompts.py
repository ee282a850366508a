"""The tables of prompt conditions: the paper's 2, 6 and 7, and every condition's changes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from langspan.presentation import Context
from langspan.presentation.published import imported_change
from langspan.presentation.tables import grid
from langspan.presentation.tables.layout import Column, Table, condition, label, number
from langspan.presentation.views import Frames, distinct, gathered, main_seed, named_prompts
from langspan.presentation.wording import METRICS, POINTS, Row, language_name, percent, points

_PROMPTS = {"native": "Native prompt", "switch": "{} switch", "instruction": "{} + target instruction"}


def _other_seeds(conditions: pl.DataFrame) -> Iterator[str]:
    """Which of these runs have seeds that a table leaves out, and where one has the opposite sign."""
    rows = named_prompts(conditions).with_columns(
        shown=pl.col("delta").first().over("run", "prompt", "metric"),
        first=pl.col("seed").first().over("run"),
    )
    for (run,), later in rows.filter(pl.col("seed") != pl.col("first")).group_by("run", maintain_order=True):
        seeds = [str(seed) for seed in distinct(later, "seed")]
        noun = "seeds" if len(seeds) > 1 else "seed"
        yield f"{run} also has {noun} {', '.join(seeds)}, in the table of prompt conditions."
        for row in later.filter(pl.col("delta") * pl.col("shown") < 0).to_dicts():
            change = f"the {row['metric']} change of {row['prompt']}"
            yield f"Under seed {row['seed']} {change} has the opposite sign ({points(row['delta'])})."


def _side_by_side(
    rows: pl.DataFrame, index: list[str], headings: dict[str, str], metrics: Iterable[str], note: str
) -> Table:
    """A row per `index` with its first seed's changes, side by side for each `part` that has a heading."""
    places = {f"{part}_{m}_delta": (METRICS[m], headings[part]) for part in headings for m in metrics}
    first = main_seed(rows).with_columns(place=pl.format("{}_{}_delta", "part", "metric"))
    data = first.pivot("place", list(places), index=[*index, "seed"], values="delta")
    columns = [label("Run", "run"), number("Seed", "seed")]
    columns += [number(header, name, points, heading) for name, (header, heading) in places.items()]
    return Table(data.select(*index, *places, "seed"), columns, [POINTS, note, *_other_seeds(rows)])


def table2(frames: Frames, context: Context) -> Table:
    """Changes in accuracy and fidelity when the examples and the answer cue switch language, beside those
    that Zhao et al. published for their intervention.
    """
    metrics = ("accuracy", "fidelity")
    rows = frames["conditions"].filter(pl.col("metric").is_in(metrics), condition="switch")
    headings = {"imported": "Zhao et al. (imported)"}
    for pivot in distinct(rows, "pivot"):
        headings[f"switch_{pivot}"] = f"{language_name(pivot, context.language_names)} switch"
    note = (
        "Imported values are published, not measured here. They come from another protocol, and exist only "
        "for the models and thinking modes of Zhao et al."
    )
    rows = rows.with_columns(part="switch_" + pl.col("pivot"))
    table = _side_by_side(rows, ["run", "thinking"], headings, metrics, note)
    data, runs = table.data.drop("thinking"), table.data["run", "thinking"].rows()
    for metric in metrics:
        imported = [imported_change(context.hub_ids.get(run, ""), thinking, metric) for run, thinking in runs]
        data = data.with_columns(pl.Series(f"imported_{metric}_delta", imported, pl.Float64))
    return replace(table, data=data, if_empty="No run of this study has the switch condition.")


def _changes_by_pivot(conditions: pl.DataFrame, headings: dict[str, str], context: Context) -> Table:
    """A row per pivot and run, with the three metrics' changes under each of the conditions in `headings`."""
    rows = conditions.filter(pl.col("condition").is_in(list(headings))).with_columns(part="condition")
    note = "Fidelity is always judged against the problem's original language."
    table = _side_by_side(rows, ["pivot", "run"], headings, METRICS, note)
    pivot = label("Pivot", "pivot", lambda code: language_name(code, context.language_names))
    if_empty = f"No run of this study has {' or '.join(headings)} prompts."
    return Table(gathered(table.data, "pivot"), [pivot, *table.columns], table.notes, if_empty=if_empty)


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
    seeds = {f"joint_seed{seed}": f"Seed {seed} (%)" for seed in distinct(joint, "seed")}
    joint = joint.with_columns(seed=pl.format("joint_seed{}", "seed"))
    data = joint.pivot("seed", list(seeds), index=["run", "condition", "pivot"], values="value")
    data = gathered(data.sort(pl.col("condition").cast(pl.Enum(order)), maintain_order=True), "run", "pivot")
    columns = [
        label("Run", "run"),
        Column("Prompt", prompt, numeric=False, key=True),
        *(number(header, name, percent) for name, header in seeds.items()),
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
