"""Everything that a comparison reports, worked out once for the terminal, the tables and the page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from langspan.errors import InputError
from langspan.presentation.verdict import power_sentences, sample_size, verdicts
from langspan.statistics.audit import Audit, audited
from langspan.statistics.comparison import (
    GAIN,
    TRUNCATION_GAP,
    Group,
    group_name,
    lacking,
    pair,
    stacked,
    tabulate,
)
from langspan.statistics.metrics import METRICS
from langspan.statistics.pairing import Paired
from langspan.statistics.samples import COMBINING, Seeds, combined
from langspan.statistics.splitting import SELECTION, selection

FEW_PROBLEMS = 30


@dataclass(frozen=True)
class Analysis:
    """A comparison's tables and sentences. `cautions` are what a reader must know before trusting it.

    `labels` name its group, if it is one of several.
    """

    baseline: str
    pooled: pl.DataFrame
    by_language: pl.DataFrame
    selection: pl.DataFrame
    verdicts: dict[str, str]
    power: list[str]
    cautions: list[str]
    labels: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return group_name(self.labels)

    def renamed(self, names: Mapping[str, str]) -> "Analysis":
        """The same with other `names` for some of its conditions and labels."""

        def new(name: str) -> str:
            return names.get(name, name)

        conditions = [new(name) for name in self.pooled["condition"].unique(maintain_order=True)]
        if twice := [name for name in conditions if conditions.count(name) > 1]:
            raise InputError(f"Two conditions of one comparison would both be labelled {twice[0]!r}.")
        pooled, by_language, picked = (
            table.with_columns(pl.col("condition").replace(dict(names)))
            for table in (self.pooled, self.by_language, self.selection)
        )
        return replace(
            self,
            baseline=new(self.baseline),
            pooled=pooled,
            by_language=by_language,
            selection=picked,
            verdicts={new(name): verdict for name, verdict in self.verdicts.items()},
            labels={column: new(value) for column, value in self.labels.items()},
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

    @property
    def pooled(self) -> pl.DataFrame:
        return self._stacked([part.pooled for part in self.parts])

    @property
    def by_language(self) -> pl.DataFrame:
        return self._stacked([part.by_language for part in self.parts])

    @property
    def selection(self) -> pl.DataFrame:
        return self._stacked([part.selection for part in self.parts])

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
        return stacked([part.labels for part in self.parts], tables)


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
    groups = [group._replace(scores=rows) for group, (rows, _) in zip(groups, sampled, strict=True)]
    paired = pair(groups, metrics)
    pooled, by_language = (tabulate(paired, gain, truncation_gap, by_language=by) for by in (False, True))
    if audit:
        pooled, by_language = (_audited(tables, groups, paired, audit) for tables in (pooled, by_language))
    parts = []
    for (labels, scores, baseline), pairs, table, languages, (_, said) in zip(
        groups, paired, pooled, by_language, sampled, strict=True
    ):
        picked, names = SELECTION.to_frame(), [metric.name for metric in pairs.metrics]
        if pairs.panel.problems > 1:
            picked = selection(scores, baseline, splits=splits, seed=seed, metrics=names)
        cautions = [lacking(METRICS[name]) for name in dict.fromkeys(metrics or ()) if name not in names]
        cautions += said + _cautions(pairs, table) + (audit.notes if audit else [])
        sentences = verdicts(table, audit.model if audit else None), power_sentences(table), cautions
        parts.append(Analysis(baseline, table, languages, picked, *sentences, labels))
    return Grouped(parts)


def _audited(
    tables: list[pl.DataFrame], groups: Sequence[Group], paired: list[Paired], audit: Audit
) -> list[pl.DataFrame]:
    family = dict(pl.concat(tables).drop_nulls("p")["metric"].value_counts().rows())
    return [
        audited(table, pairs, audit, group_name(group.labels), family)
        for table, pairs, group in zip(tables, paired, groups, strict=True)
    ]


def _cautions(paired: Paired, pooled: pl.DataFrame) -> list[str]:
    cautions, panel = paired.cautions(), paired.panel
    if panel.observations < FEW_PROBLEMS:
        size = sample_size(panel.problems, panel.observations)
        cautions.append(f"With only {size}, a change that is not significant may still be large.")
    if pooled.drop_nulls("value")["truncation"].has_nulls():
        cautions.append(
            "Truncation is not recorded for every response, so a change may be due to the token limit."
        )
    if not paired.metrics:
        cautions.append("No response has any of the metrics, so nothing is compared.")
    return cautions
