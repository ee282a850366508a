"""Scores paired with the baseline's, from which each metric's values, changes and tests are read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from langspan.statistics import doubts, readers
from langspan.statistics.inference import Changes, language_weights
from langspan.statistics.metrics import DEFAULT, METRICS, Metric
from langspan.statistics.panel import KEY, Panel, measured, paired_panel

Languages = list[int]  # the panel's languages that a row of a table pools


@dataclass(frozen=True)
class Paired:
    """One group's scores, with each response set beside the baseline's to the same problem.

    `scores` has a column for each of the `metrics`. `panel` has those, and what the flags are made of.
    A missing response is left out with its partner, and each condition is paired with the baseline by itself.
    """

    scores: pl.DataFrame
    metrics: list[Metric]
    panel: Panel

    @classmethod
    def of(cls, scores: pl.DataFrame, baseline: str, metrics: Sequence[str] = DEFAULT) -> "Paired":
        """Pair the scores. Of the named metrics, those that no response has are left out."""
        scores, names = measured(scores, metrics)
        found, cut = [METRICS[name] for name in names], pl.col("truncated")
        columns = {"truncated": cut.fill_null(False), "unknown": cut.is_null()}
        for metric in found:
            value = pl.col(metric.name)
            columns[metric.name] = value.fill_null(strategy="zero")
            columns[having_column(metric)] = value.is_not_null()
            columns |= doubts.columns(scores, metric) | readers.columns(scores, metric)
        rows = scores.select(*KEY, pl.col("^(seed|cluster|missing)$"), **columns)
        return cls(scores, found, paired_panel(rows, str(baseline), list(columns), sampled=True))

    @property
    def every_language(self) -> Languages:
        return list(range(len(self.panel.languages)))

    def cautions(self) -> list[str]:
        """What about the pairing a reader must know."""
        panel = self.panel
        if len(panel.languages) == 1 or panel.observations < panel.asked.sum():
            return []
        return [
            "No id is shared between languages, so every problem counts as independent. If they are "
            "translations, give them one id, or use --pair-by order."
        ]

    def means(self, column: str, languages: Languages, among: Metric | None = None) -> np.ndarray:
        """Each condition's mean of a panel's column, then the baseline's beside it: (2, conditions).

        A mean is over the responses that have the metric `among`, and NaN where none has.
        """
        values, present, paired, _ = self._values(column, languages, among)
        found = []
        for own, counted in ((values, present & paired), (values[:1], present[:1] & paired)):
            means = (own * language_weights(counted)).sum(axis=(1, 2))
            found.append(np.where(counted.any(axis=(1, 2)), means.round(14), np.nan))
        return np.array(found)

    def changes(self, metric: Metric, languages: Languages) -> Changes:
        """The changes in a metric, on the pairs of responses that both have it.

        Setting all that have it in one condition against all in the other would take a change in which
        problems are measured for a change in the metric.
        """
        return self.changes_in(metric.name, languages, metric)

    def changes_in(self, column: str, languages: Languages, among: Metric | None) -> Changes:
        """The changes in any column of the panel, on the pairs that have the metric `among`."""
        values, present, _, clusters = self._values(column, languages, among)
        return Changes.against_first(values, present, clusters, bool(among and among.share))

    def gains(self, metric: Metric) -> np.ndarray:
        """How much better than the baseline each condition is, the baseline first.

        A problem counts as unchanged unless both responses have the metric, so that a condition which has it
        on a handful of problems cannot lead by those.
        """
        values, present, _, _ = self._values(metric.name, self.every_language, metric)
        changes = (values - values[:1]) * (present & present[:1])
        return metric.better * (changes * language_weights(self.panel.asked)).sum(axis=(1, 2))

    def _values(self, column: str, languages: Languages, among: Metric | None) -> tuple[np.ndarray, ...]:
        """Each problem's mean over its samples that have the metric, whether any has, and `Panel.paired`.

        They are (conditions, languages, problems), of the problems that these languages were asked. Last come
        those problems' clusters.
        """
        panel = self.panel
        problems = np.flatnonzero(panel.asked[languages].any(axis=0))

        def cut(array: np.ndarray) -> np.ndarray:
            return array.take(languages, axis=1).take(problems, axis=2)

        values, having = cut(panel[column]), cut(panel.samples)
        if among and among.needs:
            having = cut(panel[having_column(among)])
            values = values / np.where(having > 0, having, 1)
        return values, having > 0, cut(panel.paired), panel.clusters[problems]


def in_order(column: str, labels: Sequence[str]) -> pl.Expr:
    """A key that sorts a column as `labels` are."""
    return pl.col(column).cast(pl.String).cast(pl.Enum(labels))


def having_column(metric: Metric) -> str:
    """The panel's column with the share of responses that have the metric."""
    return f"{metric.name}/present"
