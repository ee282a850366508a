"""Whether doubtful readings could account for what a comparison says of a change.

Misreadings that two conditions share cancel out of the change between them. What does not cancel is the
doubt that one has beyond the other's. So the change is worked out again as if, for each kind of doubt, all of
that excess were misread. A kind is a set of reasons: a near match with a competing answer is often right, and
is not offset by a competing answer alone. Shared doubt is trusted to cancel only up to a usual amount.
"""

import numpy as np
import polars as pl

from langspan.scoring.doubt import DOUBTS, SEPARATOR, Reading, bears_on, joined
from langspan.statistics.metrics import GRADED, Metric
from langspan.statistics.panel import TIE, Panel

USUAL = 0.15  # the share of doubtful failures in both conditions that is taken to cancel
MOST = 0.5  # a shown change is flagged if doubt can take away this much of it
MATERIAL = 0.03  # a smaller shift is flagged only if it takes away the whole of a shown change
HIDDEN = 0.05  # a change that is not shown is flagged only for a larger shift, which would show it
UNREAD = ("no_answer", "last_resort", "odd_reasoning", "unknown_marks")  # no sign that the answer is right
LUCK = 3  # a condition's unread answers may be right this many times as often as those that were read
_VERDICTS: dict[Reading, str] = {"answer": "correct", "language": "faithful"}
_KIND = pl.col("kind")  # a response's `_kind` of doubt; empty if it has none, or lacks the metric


def assessed(panel: Panel, metric: Metric, tested: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The columns on doubt, given those of the test. `delta_if_misread` is NaN unless a change is flagged."""
    if "doubt" not in panel.scores.columns or not metric.reads:
        return {}
    doubts = panel.scores["doubt"].cast(pl.String)
    kind_of = {doubt: _kind(doubt, metric) for doubt in doubts.drop_nulls().unique().sort()}
    kinds = [kind for kind in dict.fromkeys(kind_of.values()) if kind]
    has_metric = pl.col(metric.name).is_not_null()
    scores = panel.scores.with_columns(kind=pl.when(has_metric).then(doubts.replace(kind_of)).fill_null(""))

    def means(value: pl.Expr) -> np.ndarray:
        return panel.means(scores.select(value).to_series(), metric)

    doubtful, before = means(_KIND != "")
    rise, fall = (
        np.array([means(_KIND.eq(kind) * room) for kind in kinds]).reshape(-1, 2, len(doubtful))
        for room in scores.select(rise=_room(scores, metric), fall=pl.col(metric.name).cast(float))
    )
    excess = np.concatenate([rise[:, 0] - rise[:, 1], fall[:, 1] - fall[:, 0]])  # what each kind adds
    shared = np.maximum(rise.min(axis=1).sum(axis=0) - USUAL, 0)
    up, down = np.maximum(excess, 0).sum(axis=0) + shared, np.maximum(-excess, 0).sum(axis=0) + shared
    return {
        "doubtful": doubtful,
        "doubtful_delta": (doubtful - before).round(14),
        "delta_if_misread": _overturned(up, down, tested).clip(-1, 1),
    }


def _room(scores: pl.DataFrame, metric: Metric) -> pl.Expr:
    """How much each response's value could rise, if it was misread."""
    ceiling = pl.col("correct") if metric is GRADED["joint"] else 1
    room = (ceiling - pl.col(metric.name).cast(pl.Float64)) * ~_gibberish(scores, metric)
    if len(metric.reads) > 1:  # a wrong answer stays wrong, whatever its language is read as
        for reading in metric.reads:
            room *= pl.col(_VERDICTS[reading]) | bears_on(reading)
    if "answer" in metric.reads:
        unread = _KIND.str.split(SEPARATOR).list.first().is_in(UNREAD) & ~pl.col("correct")
        room *= pl.when(unread).then(_chance(unread)).otherwise(1)
    return room


def _gibberish(scores: pl.DataFrame, metric: Metric) -> pl.Expr:
    """Whether a reply without an answer is stuck in a loop, or has no language and is no name either."""
    if not {"looping", "bare", "response_language"} <= set(scores.columns):
        return pl.lit(False)
    doubt = pl.col("doubt").cast(pl.String)
    noise = (doubt == joined(["no_answer", "little_prose"])) & pl.col("response_language").is_null()
    stuck = doubt.str.contains("no_answer") & pl.col("looping") & pl.lit("answer" in metric.reads)
    return ((noise & ~pl.col("bare")) | stuck).fill_null(False)


def _chance(unread: pl.Expr) -> pl.Expr:
    """How many of the unread answers may be right. Where the readable ones are wrong, few are.

    One right answer is added to those that were read, so that all may be right where few or none were.
    """
    right, read = pl.col("correct").sum() + 1, (~unread).filter(pl.col("correct").is_not_null()).sum() + 1
    rate = pl.min_horizontal((right / read).over("condition", "language"), (right / read).over("condition"))
    return (LUCK * rate).clip(0, 1)


def _kind(doubt: str, metric: Metric) -> str:
    """Those of a response's reasons for doubt that bear on the metric. A user's own bears on all."""
    others = [reason for reason, known in DOUBTS.items() if set(known.bears_on).isdisjoint(metric.reads)]
    return SEPARATOR.join(reason for reason in doubt.split(SEPARATOR) if reason not in ("", *others))


def _overturned(up: np.ndarray, down: np.ndarray, tested: dict[str, np.ndarray]) -> np.ndarray:
    """The change moved `up` or `down`, where that would give another verdict. Elsewhere NaN."""
    delta, low, high = (tested[name] for name in ("delta", "low_simultaneous", "high_simultaneous"))
    back, margin = np.where(delta > 0, down, up), np.minimum(np.abs(low), np.abs(high))
    enough = np.maximum(np.minimum(MOST * np.abs(delta), margin), np.minimum(np.abs(delta), MATERIAL))
    explained = back >= enough - TIE
    gain, loss = up > np.maximum(-low, HIDDEN), down > np.maximum(high, HIDDEN)
    hidden = np.select([gain & (~loss | (up >= down)), loss], [delta + up, delta - down], np.nan)
    return np.where(tested["shown"] > 0, np.where(explained, delta - np.sign(delta) * back, np.nan), hidden)
