"""The outcome of a choice among arms, in sentences."""

import math
from collections.abc import Iterator

import polars as pl

from langspan.presentation.verdict import AUDIT_ADVICE, READING_FLAG, doubted, flags, sample_size
from langspan.presentation.wording import Row, amount, between, digits_below
from langspan.statistics.exact import ALPHA
from langspan.statistics.metrics import metric_of, metrics_for
from langspan.statistics.panel import NAMED, TIE
from langspan.words import listed

MOSTLY_CUT = 0.5  # the share of truncated responses from which a score says more of the limit than of the arm
TIE_BREAK = "the arm or strength that the config lists first"


def confirmation_sentence(confirmation: pl.DataFrame) -> str:
    """The row of `confirmation` in words."""
    row = confirmation.row(0, named=True)
    caveat = row["caveat"] or ""
    opening = "Not a fresh test." if row.get("seen") else None
    return " ".join(filter(None, [opening, *(said for said in _finding(row) if said not in caveat), caveat]))


def _finding(row: Row) -> list[str]:
    metric = metric_of(row)
    if row["problems"] is None:
        return [f"The baseline is kept: no arm beat it in {metric.words} on the choosing problems."]
    won = f"{row['condition']} {'tied for best' if row.get('tied') else 'won'} on the choosing problems"
    if row["p"] is None:
        needs = metric.needs or "a response"
        return [f"Not confirmed: {won}, but no held-out problem has {needs} in it and in the baseline."]
    size = sample_size(row["problems"], row["clusters"]).replace("problem", "held-out problem")
    result = (
        f"{won}, and on {size} it changes {metric.words} by "
        f"{amount(row['delta'])} (95% interval {between(row['low'], row['high'])}, {_p(row['p'])})."
    )
    if row["confirmed"]:
        sentences = [f"Confirmed: {result}"]
    elif row["p"] < ALPHA:
        sentences = [f"Refuted: {result} It is worse than the baseline there."]
    else:
        sentences = [f"Not confirmed: {result} That cannot be told from zero."]
    others: list[str] = []
    for name in ("accuracy", "fidelity"):
        if name != metric.name and row[f"{name}_delta"] is not None:
            words = metric_of({**row, "metric": name}).words
            verb = "by" if others else "there changes by"
            others.append(f"{words} {verb} {amount(row[f'{name}_delta'])}")
    if others:
        sentences.append(f"{listed(others).capitalize()}.")
    opening = [f"{READING_FLAG}."] if doubted([row]) else []
    return [*opening, *sentences, *flags([row])]


def _p(p: float) -> str:
    """Two digits, or more where those would put it on the other side of the threshold."""
    return f"p = {p:.{digits_below(p, 2, 'g')}g}" if p >= 1e-4 else "p < 0.0001"


def caveat(arms: pl.DataFrame) -> str | None:
    """What in the table of `arms_table` makes the choice mean less than it seems to."""
    metric, others = metrics_for(arms)[arms["objective"][0]], arms.slice(1)
    losers, said = others.filter(~pl.col("winner")), list(_ties(arms, metric.words))
    if not others[metric.name].sum() and others.height and not others["winner"].any():
        who = "Every arm" if arms[metric.name][0] else "The baseline and every arm"
        lacking = f", or had no response with {metric.needs}" if others[metric.name].has_nulls() else ""
        said.append(f"{who} scored zero in {metric.words}{lacking}.")
    if (cut := arms.filter(pl.col("truncation") >= MOSTLY_CUT)).height:
        least = math.floor(100 * cut["truncation"].sort()[0] + TIE)
        said.append(
            f"{'All' if least == 100 else f'At least {least}%'} of the responses of {_which(cut, arms)} were "
            "truncated: raise `max_new_tokens` before reading anything into the choice."
        )
    flagged = losers.filter(pl.col("truncation_delta") > 0, pl.col("flagged_for").str.contains("truncation"))
    if (flagged := flagged.join(cut, on="condition", how="anti")).height:
        said.append(f"Flagged: the token limit may have cost {_which(flagged, arms)} the win.")
    to_beat = arms.filter("winner")[f"{metric.name}_delta"].item() or 0
    if (misread := losers.filter(metric.better * (pl.col("delta_if_misread") - to_beat) > 0)).height:
        said += [f"Flagged: misreading may have cost {_which(misread, arms)} the win.", AUDIT_ADVICE]
    return " ".join(said) or None


def _ties(arms: pl.DataFrame, words: str) -> Iterator[str]:
    """Who tied with the winner, or with an arm that went on, and how that was settled."""
    best = arms.filter("winner")["condition"].item()
    if (level := arms.filter("tied", stopped=False)).height:
        rule = "the baseline" if best == arms["condition"][0] else TIE_BREAK
        yield f"In {words}, {best} tied with {_which(level, arms)}; a tie goes to {rule}."
    if (stopped := arms.filter("tied", "stopped")).height:
        yield f"A tie with an arm that went on stopped {_which(stopped, arms)} early: it goes to {TIE_BREAK}."


def _which(some: pl.DataFrame, arms: pl.DataFrame) -> str:
    """Some of the candidates, in a few words."""
    baseline, *others = arms["condition"]
    names = [name for name in some["condition"] if name != baseline]
    if len(others) > 1 and len(names) == len(others):
        names = ["every arm"]
    elif len(names) > NAMED:
        names = [*names[: NAMED - 1], f"{len(names) - NAMED + 1} more arms"]
    return listed(["the baseline", *names] if baseline in some["condition"] else names)
