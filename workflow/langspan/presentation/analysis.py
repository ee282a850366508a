"""Everything that a comparison reports, worked out once for the terminal, the tables and the page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from langspan.errors import InputError
from langspan.presentation.verdict import power_sentences, sample_size, verdicts
from langspan.statistics.audit.labels import Audit
from langspan.statistics.comparison import GAIN, TRUNCATION_GAP, lacking, pair, tabulate
from langspan.statistics.groups import Group, stacked
from langspan.statistics.metrics import METRICS
from langspan.statistics.panel import Panel
from langspan.statistics.samples import COMBINING, Seeds, combined
from langspan.statistics.splitting import SELECTION, selection

FEW_PROBLEMS = 30


@dataclass(frozen=True, kw_only=True)
class Analysis(Group):
    """A group with its tables and sentences. `cautions` are what a reader must know before trusting them."""

    pooled: pl.DataFrame
    by_language: pl.DataFrame
    selection: pl.DataFrame
    verdicts: dict[str, str]
    power: list[str]
    cautions: list[str]

    def renamed(self, names: Mapping[str, str]) -> "Analysis":
        """The same results with other `names` for some of the conditions and labels."""
        conditions = [names.get(name, name) for name in self.pooled["condition"].unique(maintain_order=True)]
        if twice := [name for name in conditions if conditions.count(name) > 1]:
            raise InputError(f"Two conditions of one comparison would both be labelled {twice[0]!r}.")
        condition = pl.col("condition").replace(dict(names))
        return replace(
            self,
            labels={column: names.get(value, value) for column, value in self.labels.items()},
            baseline=names.get(self.baseline, self.baseline),
            pooled=self.pooled.with_columns(condition),
            by_language=self.by_language.with_columns(condition),
            selection=self.selection.with_columns(condition),
            verdicts={names.get(name, name): verdict for name, verdict in self.verdicts.items()},
        )


@dataclass(frozen=True)
class Grouped:
    """An analysis of each group, with the corrections made for all groups together.

    Its tables are those of the `parts`, one below the other, with the groups' `columns` in front.
    """

    parts: list[Analysis]

    @property
    def columns(self) -> list[str]:
        return list(self.parts[0].labels)

    @cached_property
    def pooled(self) -> pl.DataFrame:
        return self._stacked([part.pooled for part in self.parts])

    @cached_property
    def by_language(self) -> pl.DataFrame:
        return self._stacked([part.by_language for part in self.parts])

    @cached_property
    def selection(self) -> pl.DataFrame:
        return self._stacked([part.selection for part in self.parts])

    @property
    def verdicts(self) -> dict[str, str]:
        """Each condition's verdict. With groups its name follows its group's, as in `r1 / mgsm / tuned`."""
        return {
            f"{part.name} / {condition}" if part.labels else condition: verdict
            for part in self.parts
            for condition, verdict in part.verdicts.items()
        }

    @property
    def cautions(self) -> list[str]:
        """Each caution once, with the names of its groups unless it is true of all."""
        groups: dict[str, list[str]] = {}
        for part in self.parts:
            for caution in part.cautions:
                groups.setdefault(caution, []).append(part.name)
        return [
            caution if len(names) == len(self.parts) else f"{', '.join(names)}: {caution}"
            for caution, names in groups.items()
        ]

    def renamed(self, names: Mapping[str, str]) -> "Grouped":
        """The same with other `names` for some of the conditions, and of the values that name groups."""
        parts = [part.renamed(names) for part in self.parts]
        if len({part.name for part in parts}) < len(parts):
            raise InputError("Two groups would have the same labels.")
        return Grouped(parts)

    def _stacked(self, tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
        rows = stacked([Group(part.labels, table) for part, table in zip(self.parts, tables, strict=True)])
        return rows.select(*self.columns, pl.exclude(self.columns))


def analyse(scores: pl.DataFrame, baseline: str, **options: Any) -> Analysis:
    """Compare every condition with `baseline`. `scores` is as for `compare`, `options` as below."""
    return analyse_groups([Group({}, scores, baseline)], **options).parts[0]


def analyse_groups(
    groups: Sequence[Group],
    *,
    metrics: Sequence[str] | None = None,
    seeds: Seeds | None = None,
    audit: Audit | None = None,
    gain: float = GAIN,
    truncation_gap: float = TRUNCATION_GAP,
    splits: int = 1000,
    seed: int = 0,
) -> Grouped:
    """Compare every group's conditions with its baseline. `seed` draws the `splits` of the selection."""
    if audit and seeds in COMBINING:
        raise InputError(f"An audit corrects single responses, so it does not go with --seeds {seeds}.")
    sampled = [combined(group.scores, seeds) for group in groups]
    panels = pair([own.with_scores(rows) for own, (rows, _) in zip(groups, sampled, strict=True)], metrics)
    tables = (tabulate(panels, gain, truncation_gap, by_language=by, audit=audit) for by in (False, True))
    parts = []
    each = zip(groups, sampled, panels, *tables, strict=True)
    for group, (scores, said), panel, pooled, by_language in each:
        picked, names = SELECTION.to_frame(), [metric.name for metric in panel.metrics]
        if panel.problems > 1:
            picked = selection(scores, group.baseline, splits=splits, seed=seed, metrics=names)
        absent = [lacking(METRICS[name]) for name in dict.fromkeys(metrics or ()) if name not in names]
        of_audit = audit.notes if audit else []
        analysis = Analysis(
            **vars(group),
            pooled=pooled,
            by_language=by_language,
            selection=picked,
            verdicts=verdicts(pooled, audit.model if audit else None),
            power=power_sentences(pooled),
            cautions=[*absent, *said, *_cautions(panel, pooled), *of_audit],
        )
        parts.append(analysis)
    return Grouped(parts)


def _cautions(panel: Panel, pooled: pl.DataFrame) -> Iterator[str]:
    if len(panel.languages) > 1 and panel.observations == panel.asked.sum():
        yield (
            "No id is shared between languages, so every problem counts as independent. If they are "
            "translations, give them one id, or use --pair-by order."
        )
    if panel.observations < FEW_PROBLEMS:
        size = sample_size(panel.problems, panel.observations)
        yield f"With only {size}, a change that is not significant may still be large."
    if pooled.drop_nulls("value")["truncation"].has_nulls():
        yield "Truncation is not recorded for every response, so a change may be due to the token limit."
    if not panel.metrics:
        yield "No response has any of the metrics, so nothing is compared."
