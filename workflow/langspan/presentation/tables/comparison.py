"""The tables of a comparison of conditions, and of a choice among arms. A docstring is a table's caption."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from langspan.presentation.catalogue import caption_of
from langspan.presentation.tables.layout import Column, Table, bounds, condition, label, number
from langspan.presentation.verdict import rough_estimate, sample_notes
from langspan.presentation.views import gathered
from langspan.presentation.wording import INTERVAL, MISSING, POINTS, Row, p_value, percent, points
from langspan.statistics.metrics import metric_of, metrics_for
from langspan.statistics.panel import POOLED, TIE
from langspan.statistics.power import POWER
from langspan.words import counted, listed

FLAGS = {  # each value of `flagged_for`: its mark, and what that means
    "truncation": ("†", "Truncation differs from the baseline's, so the token limit may be the cause."),
    "reading": ("?", "Doubtful readings could account for this result, or hide another."),
    "log": ("‡", "The log's own verdicts give another result."),
}
TOKENS = "Tokens are a response's, over all of an arm's steps. A forced prefix counts; prompts do not."
AUDITED = "An audited change is corrected by the misreadings that a reader found in a blind sample."
_METRIC = Column("Metric", lambda row: metric_of(row).label, numeric=False, key=True)
_percent, _points, _bounds = partial(percent, digits=1), partial(points, digits=1), partial(bounds, digits=1)


def interval_name(table: pl.DataFrame) -> str:
    """The label of the one interval that readers of a comparison get."""
    return INTERVAL if _tests(table) > 1 else "95% interval"


def changes(table: pl.DataFrame, family: pl.DataFrame | None = None) -> Table:
    """Each condition against the baseline on the same problems, with languages weighted equally."""
    family = table if family is None else family  # where `table` is one group's, the table of all groups
    several = _tests(family) > 1
    columns = [
        *_groups(table),
        condition("Condition"),
        *([label("Language", "language")] if "language" in table.columns else []),
        _METRIC,
        number("Value (%)", "value", _percent),
        Column("Change", _if_tested(lambda row: _points(row["delta"]))),
        _bounds(interval_name(family), "low_simultaneous", "high_simultaneous"),
        number("p (Holm)" if several else "p", "p_holm", p_value),
        Column("Significant", _if_tested(lambda row: "yes" if row["shown"] else "no"), numeric=False),
    ]
    if "delta_audited" in table:
        columns.append(number("Audited change", "delta_audited", _points))
        columns.append(_bounds("Audited interval", "low_audited", "high_audited"))
    columns += _checks(table)
    if table["log_agreement"].count():
        columns.append(number("Log agrees (%)", "log_agreement", _percent))
        columns.append(_marked("Change by log", "log_delta", _points, "log"))
    corrected = f", after Holm's correction for {family_words(family)}" if several else ""
    method = f"A change is significant if an exact paired test over problems gives p under 0.05{corrected}."
    size = f"The sample has {counted(max(table['problems'], default=0), 'problem')}."
    audit = [AUDITED] if "delta_audited" in table else []
    return Table(table, columns, [POINTS, *terms(table), size, method, *audit, *flag_notes(table)])


def by_language(table: pl.DataFrame, family: pl.DataFrame | None = None) -> Table:
    """Each condition against the baseline, in each language."""
    return replace(changes(table, family), shown=gathered(table, *_group_names(table), "language", "metric"))


def gain_split(table: pl.DataFrame) -> Table:
    """The part of the change from responses in the language asked, and that from those that drifted."""
    data = table.drop_nulls("delta_in_language").select(
        *_group_names(table), "condition", "delta", "delta_in_language", "delta_with_drift"
    )
    metrics = metrics_for(table)
    columns = [
        *_groups(table),
        condition("Condition"),
        number(f"{metrics['accuracy'].label} change", "delta", _points),
        number("In the language asked", "delta_in_language", _points),
        number("With drift", "delta_with_drift", _points),
    ]
    notes = [
        POINTS,
        f"The part in the language asked is the change in {metrics['joint'].words}. Each is rounded alone.",
    ]
    return Table(data, columns, notes, if_empty="This task has no right answers, and so no accuracy.")


def power(table: pl.DataFrame) -> Table:
    """The smallest change that would be significant, and the problems that a given gain needs."""
    sizes = ("problems", "clusters", "detectable", "target_gain", "problems_needed", "graded")
    data = table.drop_nulls("p").select(*_group_names(table), "condition", "metric", *sizes)
    gain = "".join(f" for {100 * size:g} points" for size in data["target_gain"].head(1))
    columns = [
        *_groups(table),
        condition("Condition"),
        _METRIC,
        number("Problems", "problems", "{:,}".format),
        number("Detectable change", "detectable", _percent),
        number(f"Problems needed{gain}", "problems_needed", "{:,}".format),
    ]
    basis = f"Both are estimates from this sample's noise, for a significant change {POWER:.0%} of the time."
    return Table(data, columns, [POINTS, basis, *rough_estimate(data)])


def selection(frame: pl.DataFrame) -> Table:
    """The best condition is picked on half of the problems and scored on the rest, over repeated splits.
    Keeping the baseline is a candidate.
    """
    columns = [
        *_groups(frame),
        _METRIC,
        condition("Best"),
        number("Gain as picked", "selected_gain", _points),
        number("Held-out gain", "honest_gain", _points),
        _bounds("95% of splits", "honest_low", "honest_high"),
        number("Wins (% of splits)", "win_share", _percent),
    ]
    notes = [POINTS, "The range over splits is no confidence interval.", *selection_ties(frame)]
    notes += sample_notes(frame)
    return Table(frame, columns, notes, frame.filter("selected"), "There is nothing to pick from.")


def selection_ties(frame: pl.DataFrame) -> list[str]:
    """A note on a table of `statistics.selection`, if the best is one of several."""
    tied = frame.filter(~pl.col("selected"), pl.col("delta") >= pl.col("selected_gain") - TIE)
    metrics = [metrics_for(tied)[name].words for name in tied["metric"].unique(maintain_order=True)]
    return [f"Several tie for best {listed(metrics)}, of which the first is named."] if metrics else []


def arms(frame: pl.DataFrame) -> Table:
    """Each arm and strength on the problems that the winner was chosen on."""
    named = metrics_for(frame)
    metrics = [metric for name, metric in named.items() if name in frame and frame[name].is_not_null().any()]
    deciding, change = named[frame["objective"][0]], "Change"
    columns = [
        condition("Arm"),
        number("Strength", "strength"),
        number("Problems", "problems", "{:,}".format),
        *(number(metric.label, metric.name, _percent, "Value (%)") for metric in metrics),
        *(number(metric.label, f"{metric.name}_delta", _points, change) for metric in metrics),
        _bounds(f"{deciding.label}, 95% interval", f"{deciding.name}_low", f"{deciding.name}_high", change),
        *_tokens(frame),
        *_checks(frame),
        Column("Outcome", _outcome, numeric=False),
    ]
    notes = [
        POINTS,
        "Each is against the baseline on the problems that the arm answered. The intervals hold for all arms "
        "at once that did not stop early. Only the held-out test counts as evidence.",
    ]
    tokens = [TOKENS] if _tokens(frame) else []
    return Table(frame, columns, [*notes, *tokens, *flag_notes(frame)])


def _tokens(frame: pl.DataFrame) -> list[Column]:
    """The columns on the length of responses, if any is known."""
    mean = number("Mean", "tokens", "{:,.0f}".format, "Tokens")
    ratio = number("× baseline", "tokens_ratio", "{:.2f}".format, "Tokens")
    return [mean, ratio] if frame["tokens"].count() else []


def confirmation(frame: pl.DataFrame) -> Table:
    """The winner against the baseline, on problems that played no part in the choice."""
    columns = [
        condition("Winner"),
        _METRIC,
        number("Problems", "problems"),
        number("Baseline (%)", "baseline_value", _percent),
        number("Winner (%)", "value", _percent),
        number("Change", "delta", _points),
        _bounds("95% interval", "low", "high"),
        number("p", "p", p_value),
        label("Confirmed", "confirmed"),
    ]
    for name in ("accuracy", "fidelity"):
        if name not in frame["metric"] and frame[f"{name}_delta"].is_not_null().any():
            columns.append(number(f"{metrics_for(frame)[name].label} change", f"{name}_delta", _points))
    columns += _tokens(frame)
    notes = [
        POINTS,
        "One exact paired test, two-sided, of the metric named.",
        *sample_notes(frame.with_columns(missing=pl.col("missing") + pl.col("baseline_missing"))),
    ]
    return Table(frame, columns, notes, frame.drop_nulls("p"), "The baseline won, so nothing was tested.")


_TITLES = {
    changes: "Changes",
    by_language: "Changes by language",
    gain_split: "Where the change came from",
    power: "What this sample could detect",
    selection: "Picking the best",
    arms: "Arms",
    confirmation: "Held-out test",
}
CAPTIONS = {builder.__name__: (title, caption_of(builder)) for builder, title in _TITLES.items()}


def _tests(table: pl.DataFrame) -> int:
    """How many changes in one metric the table tests."""
    return max(table.drop_nulls("p")["metric"].unique_counts(), default=0)


def _group_names(table: pl.DataFrame) -> list[str]:
    """The columns of groups, which stand in front of a table's own."""
    return table.columns[: min(map(table.columns.index, ("condition", "metric")))]


def _groups(table: pl.DataFrame) -> list[Column]:
    return [label(name[:1].upper() + name[1:], name) for name in _group_names(table)]


def family_words(table: pl.DataFrame) -> str:
    """The changes that a table's p-values and intervals allow for."""
    languages = set(table["language"]) if "language" in table else set()
    words = counted(table["condition"].n_unique() - 1, "condition")
    if groups := _group_names(table):
        words = f"all changes in a metric in {counted(table.n_unique(groups), 'group')}"
    elif languages:
        words += f" in {counted(len(languages - {POOLED}), 'language')}"
    return f"{words} (the pooled rows apart from the others)" if POOLED in languages else words


def _outcome(row: Row) -> str:
    if row["stopped"]:
        return "stopped in a tie" if row["tied"] else "stopped early"
    return "chosen" if row["winner"] else "tied" if row["tied"] else MISSING


def _if_tested(text: Callable[[Row], str]) -> Callable[[Row], str]:
    return lambda row: MISSING if row["p"] is None else text(row)


def _checks(table: pl.DataFrame) -> Iterator[Column]:
    """Columns on missing responses, who has the metric, truncation and doubt: those with anything to say."""
    if table["missing"].sum():
        yield number("Missing", "missing", "{:,}".format)
    if (table["measured"] < 1).any():
        yield number("Measured (%)", "measured", _percent)
    if table["truncation"].count():
        yield _marked("Truncated (%)", "truncation", _percent, "truncation")
    if table["flagged_for"].str.contains("reading").any():
        yield _marked("Doubtful (%)", "doubtful", _percent, "reading")


def _marked(header: str, name: str, write: Callable[[float | None], str], flag: str) -> Column:
    return Column(header, lambda row: write(row[name]) + marks(row, flag))


def marks(row: Row, *flags: str) -> str:
    """The marks of those of these flags, by default of all, that a row has raised."""
    return "".join(FLAGS[flag][0] for flag in flags or FLAGS if flag in (row["flagged_for"] or ""))


def flag_notes(table: pl.DataFrame) -> list[str]:
    """What a reader must know of a table's sample, and what the marks of its flags mean."""
    raised = [note for flag, note in FLAGS.items() if table["flagged_for"].str.contains(flag).any()]
    return [*sample_notes(table), *map(" ".join, raised)]


def terms(table: pl.DataFrame) -> list[str]:
    """What a table's metrics mean. Accuracy needs no explaining."""
    metrics = [metric for name, metric in metrics_for(table).items() if name in table["metric"]]
    said = [f"{each.words.capitalize()} is {each.meaning}." for each in metrics if each.words != "accuracy"]
    if (table["measured"] < 1).any():
        said.append(
            "A value is over the responses that have the metric, and a change over the problems on which "
            "both conditions have it."
        )
    return said
