"""Scores paired with the baseline's, from which each metric's values, changes and tests are read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from langspan.statistics import doubts, readers
from langspan.statistics.inference import Changes, language_weights
from langspan.statistics.metrics import DEFAULT, Metric, metrics_in
from langspan.statistics.panel import KEY, Panel, measured, paired_panel


@dataclass(frozen=True, eq=False)
class Paired:
    """One group's scores, with each response set beside the baseline's to the same problem.

    `scores` has a column for each of the `metrics`. `panel` has those, and what the flags are made of.
    A missing response is left out with its partner, and each condition is paired with the baseline by itself.
    """

    scores: pl.DataFrame
    metrics: list[Metric]
    panel: Panel
    language: str | None = None  # the only one that is looked at; by default all are, weighted equally

    @classmethod
    def of(cls, scores: pl.DataFrame, baseline: str, metrics: Sequence[str] = DEFAULT) -> "Paired":
        """Pair the scores. Of the named metrics, those that no response has are left out."""
        scores, names = measured(scores, metrics)
        found, cut = metrics_in(scores, names), pl.col("truncated")
        columns = {"truncated": cut.fill_null(False), "unknown": cut.is_null()}
        for metric in found:
            value = pl.col(metric.name)
            columns[metric.name] = value.fill_null(strategy="zero")
            columns[having_column(metric)] = value.is_not_null()
            columns |= doubts.columns(scores, metric) | readers.columns(scores, metric)
        rows = scores.select(*KEY, pl.col("^(seed|cluster|missing)$"), **columns)
        return cls(scores, found, paired_panel(rows, str(baseline), list(columns)))

    def metric(self, name: str) -> Metric | None:
        """The metric of this name, if the group has it. Another group's may be graded where this is not."""
        return next((metric for metric in self.metrics if metric.name == name), None)

    def by_language(self) -> list["Paired"]:
        return [replace(self, language=code) for code in self.panel.languages]

    @property
    def places(self) -> list[int]:
        """Where the languages that are looked at lie in the panel."""
        return [place for place, code in enumerate(self.panel.languages) if self.language in (None, code)]

    def cautions(self) -> list[str]:
        """What about the pairing a reader must know."""
        panel = self.panel
        if len(panel.languages) == 1 or panel.observations < panel.asked.sum():
            return []
        return [
            "No id is shared between languages, so every problem counts as independent. If they are "
            "translations, give them one id, or use --pair-by order."
        ]

    def means(self, column: str, among: Metric | None = None) -> np.ndarray:
        """Each condition's mean of a panel's column, then the baseline's beside it: (2, conditions).

        A mean is over the responses that have the metric `among`, and NaN where none has.
        """
        values, present, paired, _ = self._values(column, among)
        found = []
        for own, counted in ((values, present & paired), (values[:1], present[:1] & paired)):
            means = (own * language_weights(counted)).sum(axis=(1, 2))
            found.append(np.where(counted.any(axis=(1, 2)), means.round(14), np.nan))
        return np.array(found)

    def changes(self, metric: Metric, column: str | None = None) -> Changes:
        """The changes in a metric, or another `column` of the panel, where both responses have the metric.

        Setting all that have it in one condition against all in the other would take a change in which
        problems are measured for a change in the metric.
        """
        values, present, _, clusters = self._values(column or metric.name, metric)
        return Changes.against_first(values, present, clusters, metric.share)

    def changes_in_having(self, metric: Metric) -> Changes:
        """The changes in which responses have the metric."""
        values, present, _, clusters = self._values(having_column(metric), None)
        return Changes.against_first(values, present, clusters)

    def gains(self, metric: Metric) -> np.ndarray:
        """How much better than the baseline each condition is, the baseline first.

        A problem counts as unchanged unless both responses have the metric, so that a condition which has it
        on a handful of problems cannot lead by those.
        """
        values, present, _, _ = self._values(metric.name, metric)
        changes = (values - values[:1]) * (present & present[:1])
        return metric.better * (changes * language_weights(self.panel.asked)).sum(axis=(1, 2))

    def _values(self, column: str, among: Metric | None) -> tuple[np.ndarray, ...]:
        """Each problem's mean over its samples that have the metric, whether any has, and `Panel.paired`.

        They are (conditions, languages, problems), of the problems that these languages were asked. Last come
        those problems' clusters.
        """
        panel, languages = self.panel, self.places
        problems = np.flatnonzero(panel.asked[languages].any(axis=0))

        def cut(array: np.ndarray) -> np.ndarray:
            return array.take(languages, axis=1).take(problems, axis=2)

        values, having = cut(panel[column]), cut(panel.samples)
        if among and among.needs:
            having = cut(panel[having_column(among)])
            values = values / np.where(having > 0, having, 1)
        return values, having > 0, cut(panel.paired), panel.clusters[problems]


def having_column(metric: Metric) -> str:
    """The panel's column with the share of responses that have the metric."""
    return f"{metric.name}/present"
