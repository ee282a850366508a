"""What a comparison shows, in sentences: how much of a gain holds, and what the sample could detect."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from langspan.presentation.wording import Row, amount, between
from langspan.statistics.metrics import GRADED, metric_of, metrics_for
from langspan.statistics.panel import POOLED, TIE
from langspan.statistics.power import FEWEST_CLUSTERS, POWER
from langspan.words import counted, listed

WHOLE = 0.9  # the share of an accuracy gain that must be a joint gain for all of it to be said to hold
SMALL_SAMPLE = 100  # with fewer problems, the noise that they show is a poor guide to a larger sample's
WHO_HAS_GAPS = {True: 0.01, False: 0.1}  # the least change in who has a metric that is told, if shown or not
# Where this holds, a null `detectable` is not known. Any other lies beyond every possible change.
_FEW_CLUSTERS = (pl.col("clusters") < pl.col("problems")) & (pl.col("clusters") < FEWEST_CLUSTERS)
READING_FLAG = "Flagged: misreading may decide this"
AUDIT_ADVICE = "Have a sample checked with `langspan audit`, and give the sheet to `compare --audit`."


def verdicts(comparison: pl.DataFrame, model: str | None = None) -> dict[str, str]:
    """Each condition's result in words, from the pooled table of `compare`. Only `shown` changes count.

    A flag for the reading comes first, and then an audit's result. `model` is the one that filled its sheet,
    if no person did.
    """
    conditions = comparison.partition_by("condition")[1:]  # the first is the baseline
    return {rows["condition"][0]: _verdict(rows.to_dicts(), model) for rows in conditions}


def power_sentences(comparison: pl.DataFrame) -> list[str]:
    """The smallest detectable change and the problems that a gain needs, from the pooled table."""
    tested = comparison.drop_nulls("p")
    if tested.is_empty():
        return []
    problems, gain = sample_size(*comparison["problems", "clusters"].row(0)), tested["target_gain"][0]
    by_name = tested.group_by("metric", maintain_order=True)
    metrics = [(metrics_for(rows)[name].words, rows) for (name,), rows in by_name]
    if tested.remove(_FEW_CLUSTERS).is_empty():
        detects = f"These {problems} are too few to say what change they could detect."
    elif tested["detectable"].is_null().all() and tested.filter(_FEW_CLUSTERS).is_empty():
        detects = f"With only {problems}, no change is sure to be detected, however large."
    else:
        sizes = {name: _detectable(rows) for name, rows in metrics}
        detects = (
            f"The smallest change that these {problems} could detect, {POWER:.0%} of the time, is "
            f"about {_by_metric(sizes)}."
        )
    counts = {name: f"{_span(rows['problems_needed'], ',')} problems" for name, rows in metrics}
    needs = f"A gain of {100 * gain:g} points needs about {_by_metric(counts)}."
    return [detects, " ".join([needs, *rough_estimate(tested)])]


def rough_estimate(tested: pl.DataFrame) -> list[str]:
    """A caveat on the problems needed, where they are worked out from few."""
    few = tested.filter(pl.col("clusters") < SMALL_SAMPLE).sort("clusters").head(1)
    return [
        f"That is a rough guess from the noise in only {sample_size(*size)}, and the true number may be many "
        "times as large."
        for size in few["problems", "clusters"].rows()
    ]


def sample_size(problems: int, clusters: int) -> str:
    """`250 problems`, or `47 problems in 7 clusters`."""
    size = counted(problems, "problem")
    return f"{size} in {counted(clusters, 'cluster')}" if clusters < problems else size


def sample_notes(frame: pl.DataFrame) -> Iterator[str]:
    """What any table of changes says of its sample: clusters, missing responses, and a model's reading."""
    if "clusters" in frame and (clustered := frame.filter(pl.col("clusters") < pl.col("problems"))).height:
        size = sample_size(*clustered["problems", "clusters"].sort("problems").row(-1))
        yield f"A cluster, such as a passage's questions, is one observation: there are {size}."
    if "missing" in frame and frame["missing"].sum():
        once = frame.filter(pl.col("missing") > 0)
        for column in {"metric", "rule"}.intersection(once.columns):  # each repeats the count
            once = once.filter(pl.col(column) == once[column][0])
        if "language" in once and POOLED in once["language"]:
            once = once.filter(language=POOLED)
        yield f"{counted(int(once['missing'].sum()), 'missing response')}: each is left out with its partner."
    for model in frame["read_by"].drop_nulls().unique(maintain_order=True) if "read_by" in frame else ():
        yield from read_by(model, graded=metrics_for(frame) is GRADED)


def flags(rows: Sequence[Row]) -> Iterator[str]:
    """What may make one condition's changes mean less than they seem to. `rows` has one for each metric."""
    has_accuracy = any(row["metric"] == "accuracy" for row in rows)  # which the same responses have as joint
    for row in (row for row in rows if row["metric"] != "joint" or not has_accuracy):
        least = WHO_HAS_GAPS[bool(row["measured_shown"])]
        if row["delta"] is not None and abs(row["measured_delta"]) >= least - TIE:
            metric = metric_of(row)
            yield (
                f"The condition changes which responses have {metric.needs}: {_against(row, 'measured')}. So "
                f"{metric.words} is compared only where both have it, and may not hold for the rest."
            )
    if rows[0]["missing"] or rows[0]["baseline_missing"]:
        yield (
            f"Missing responses are left out in pairs: {rows[0]['missing']:,} of its own, and "
            f"{rows[0]['baseline_missing']:,} of the baseline's."
        )
    if "truncation" in (rows[0]["flagged_for"] or ""):
        change = amount(rows[0]["truncation_delta"])
        yield f"Flagged: truncation changes by {change}, so the token limit may be the cause."
    yield from read_by(rows[0]["read_by"], graded=bool(rows[0].get("graded")))
    yield from doubt_sentences(rows)


def read_by(model: str | None, *, graded: bool = False) -> list[str]:
    """That a model's readings are among the scores, if they are."""
    work = "gave grades or settled doubts" if graded else "read the doubtful responses"
    said = f"A model ({model}) {work}, and no interval covers its errors."
    return [said] if model else []


def doubted(rows: Sequence[Row]) -> list[Row]:
    """The changes that doubtful readings or a log's verdicts could overturn, and no audit has corrected."""
    unaudited = [row for row in rows if row.get("delta_audited") is None]
    return [row for row in unaudited if row.get("delta_if_misread") is not None or row.get("log_overturns")]


def doubt_sentences(rows: Sequence[Row]) -> list[str]:
    """Why one condition's changes are flagged for the reading, and what to do. Nothing if they are not."""

    def changes(column: str, among: list[Row]) -> str:
        return listed(f"{amount(row[column])} in {metric_of(row).words}" for row in among)

    said = []
    if misread := [row for row in doubted(rows) if row["delta_if_misread"] is not None]:
        said.append(
            f"The scorer is in doubt about {_against(misread[0], 'doubtful')}. If it misread them, the "
            f"change could be {changes('delta_if_misread', misread)}."
        )
    if logged := [row for row in doubted(rows) if row.get("log_overturns")]:
        said.append(f"The log's own verdicts give another result: {changes('log_delta', logged)}.")
    return [*said, AUDIT_ADVICE] if said else []


def reading_flag(rows: Sequence[Row]) -> list[str]:
    """The flag for the reading on one condition's changes with its reason, or nothing."""
    return [f"{READING_FLAG}.", *doubt_sentences(rows)] if doubted(rows) else []


def _against(row: Row, column: str) -> str:
    share, before = row[column], row[column] - row[f"{column}_delta"]
    return f"{100 * share:.1f}% of its responses, against {100 * before:z.1f}% of the baseline's"


def _verdict(rows: Sequence[Row], model: str | None) -> str:
    if all(row["measured"] is None for row in rows):
        sentences = ["nothing can be compared: no problem has a response in both conditions."]
    else:
        compared = {row["metric"]: row for row in rows if row["delta"] is not None}
        together = {"accuracy", "joint"} if {"accuracy", "joint"} <= set(compared) else set()
        sentences = [_gain(compared["accuracy"], compared["joint"])] if together else []
        sentences += [f"{_movement(row)}." for row in rows if row["metric"] not in together]
    opening = [f"{READING_FLAG}."] if doubted(rows) else []
    audited = [row for row in rows if row.get("delta_audited") is not None]
    if audited:
        reader = f", which is a model's reading ({model}) and has that model's errors" if model else ""
        opening.append(f"after the audit{reader}, {listed(map(_audited, audited))}.")
    if opening:
        sentences = [*opening, f"As scored, {sentences[0]}", *sentences[1:]]
    first, *others = *sentences, *flags(rows)
    return " ".join([first, *(sentence[0].upper() + sentence[1:] for sentence in others)])


def _audited(row: Row) -> str:
    low, high, name = row["low_audited"], row["high_audited"], metric_of(row).words
    change = f"{amount(row['delta_audited'])}, {between(low, high)}"
    if low * high > 0:
        return f"{name} {'rises' if low > 0 else 'falls'} ({change})"
    return f"no significant change in {name} ({change})"


def _gain(accuracy: Row, joint: Row) -> str:
    change, name = amount(accuracy["delta"]), metric_of(accuracy).words
    if not accuracy["shown"]:
        return f"no significant {name} gain ({change}, within noise), and {_movement(joint)}."
    if accuracy["delta"] < 0:
        return f"there is no {name} gain: {name} falls ({change}), and {_movement(joint)}."
    kept, drifted = accuracy["delta_in_language"], accuracy["delta_with_drift"]
    gain = f"the {name} gain ({change})"
    if kept <= TIE:
        holds = "does not hold" if joint["shown"] else "is not shown to hold"
        return f"{gain} {holds} as a joint gain: {_movement(joint)}. All of the gain came with drift."
    part = f"{100 * kept:.1f} of the {100 * accuracy['delta']:.1f} points"
    rest = f"the other {100 * drifted:.1f} came with drift"
    partly = kept < WHOLE * accuracy["delta"] - TIE
    if joint["shown"] and partly:
        return f"{name} rises ({change}), but only {part} hold in the language asked; {rest}."
    holds = "holds" if joint["shown"] else "is not shown to hold"
    only = "Only " if partly else ""
    split = f"{only}{part} came in the language asked; {rest}" if drifted > TIE else "None came with drift"
    return f"{gain} {holds} as a joint gain: {_movement(joint)}. {split}."


def _movement(row: Row) -> str:
    metric = metric_of(row)
    if row["delta"] is None:
        return (
            f"{metric.words} cannot be compared: no problem has {metric.needs} in both conditions "
            f"({_against(row, 'measured')})"
        )
    if row["shown"]:
        return f"{metric.words} {'rises' if row['delta'] > 0 else 'falls'} ({amount(row['delta'])})"
    return f"the change in {metric.words} ({amount(row['delta'])}) cannot be told from zero"


def _detectable(rows: pl.DataFrame) -> str:
    """One metric's detectable changes, and the conditions for which it is not known."""
    span = _span(100 * rows.remove(_FEW_CLUSTERS)["detectable"], ".1f") or "an unknown number of"
    few = rows.filter(_FEW_CLUSTERS)["condition"]
    return f"{span} points" + (f" (too few clusters to say for {listed(few)})" if len(few) else "")


def _span(values: pl.Series, style: str) -> str:
    """One number, or the range over the conditions. A null lies beyond any possible change."""
    known = values.drop_nulls().sort()
    ends = [format(value, style) for value in (*known.head(1), *known.tail(1))]
    if values.has_nulls():
        ends = [*ends[:1], "over 100"]
    return " to ".join(dict.fromkeys(ends))


def _by_metric(figures: Mapping[str, str]) -> str:
    """One figure if the metrics agree, else each metric's."""
    first, *others = figures.values()
    return first if set(others) <= {first} else listed(f"{n} for {name}" for name, n in figures.items())
