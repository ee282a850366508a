"""Choosing among arms on some problems, and confirming the winner by one paired test on the others."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from langspan.data.generation import BASELINE
from langspan.errors import InputError
from langspan.presentation.finding import caveat
from langspan.statistics.comparison import SCHEMA, TRUNCATION_GAP, pair, tabulate
from langspan.statistics.groups import Group
from langspan.statistics.metrics import DEFAULT, METRICS
from langspan.statistics.panel import TIE, Panel, answered, measured
from langspan.statistics.samples import Seeds, combined
from langspan.statistics.splitting import first_best

Described = Sequence[Sequence]  # each condition's name, its arm's name and its strength

_NAMES = {"condition": pl.String, "arm": pl.String, "strength": pl.Float64}
_ESTIMATES = ("delta", "low", "high")
_DOUBTS = ("truncation_delta", "flagged", "flagged_for", "doubtful", "doubtful_delta", "delta_if_misread")
_COVERAGE = ("measured", "measured_delta", "measured_shown", "clusters", "missing", "baseline_missing")
_FLAGS = {name: SCHEMA[name] for name in (*_DOUBTS, *_COVERAGE, "read_by", "graded")}
ARMS = pl.Schema(
    _NAMES
    | {"problems": pl.Int64, "stopped": pl.Boolean, "winner": pl.Boolean}
    | dict.fromkeys((*DEFAULT, *(f"{m}_{name}" for m in DEFAULT for name in _ESTIMATES)), pl.Float64)
    | {"truncation": pl.Float64, "flagged": pl.Boolean, "objective": pl.String}
    | _FLAGS
    | {"tied": pl.Boolean}
)
CONFIRMATION = pl.Schema(
    _NAMES
    | {"metric": pl.String}
    | dict.fromkeys(("baseline_value", "value", *_ESTIMATES, "p"), pl.Float64)
    | {"confirmed": pl.Boolean}
    | dict.fromkeys(("accuracy_delta", "fidelity_delta", "truncation_delta"), pl.Float64)
    | {"flagged": pl.Boolean, "problems": pl.Int64, "detectable": pl.Float64}
    | _FLAGS
    | {"tied": pl.Boolean, "caveat": pl.String}
)


def leading(values: np.ndarray, keep: int) -> np.ndarray:
    """The indices of the `keep` highest values, in ascending order. Among equals the earlier ones stay."""
    return np.sort(np.argsort(-np.round(values / TIE / 1000), kind="stable")[:keep])


class Outcome(NamedTuple):
    """`compared` has the scores on the choosing problems of the conditions that answered all of them."""

    arms: pl.DataFrame
    confirmation: pl.DataFrame
    compared: pl.DataFrame


@dataclass
class Choice:
    """A choice among conditions, each one arm at one strength, from `scores` as `compare` takes them.

    Each method reads only the rows of the `ids` that it is given, so held-out problems cannot leak into a
    choice. `objective` names the metric that decides, and `combine` says how a problem's samples count.
    """

    scores: pl.DataFrame
    objective: str = "joint"
    combine: Seeds = "average"
    truncation_gap: float = TRUNCATION_GAP
    baseline: str = BASELINE

    def __post_init__(self) -> None:
        scores, self._notes = combined(self.scores, self.combine)
        self.scores = scores.with_columns(pl.col("id", "condition").cast(pl.String))
        if self.objective == "joint" and "joint" not in measured(self.scores)[1]:
            self.objective = "fidelity"  # it stands in where there are no gold answers

    def gains(self, ids: Collection, arms: Iterable[str], metric: str = "") -> dict[str, float]:
        """How much better than the baseline each arm is that answered all of `ids`. The baseline is first."""
        finishers = [name for name in arms if len(self._on(ids, [name])["id"].unique()) == len(ids)]
        group = Group({}, self._complete(ids, finishers), self.baseline)
        (panel,) = pair([group], [metric or self.objective])
        return dict(zip(panel.conditions, panel.gains(panel.metrics[0]).tolist(), strict=True))

    def survivors(self, ids: Collection, arms: Iterable[str], keep: int) -> list[str]:
        """The baseline, which always goes on, and the `keep` best arms."""
        names, gains = zip(*self.gains(ids, arms).items(), strict=True)
        return [self.baseline, *(names[1 + index] for index in leading(np.array(gains[1:]), keep))]

    def winner(self, ids: Collection, arms: Iterable[str]) -> str:
        """The condition that is best in the objective. The baseline wins ties."""
        names, gains = zip(*self.gains(ids, arms).items(), strict=True)
        return str(names[first_best(np.array(gains))])

    def to_confirm(self, ids: Collection, arms: Iterable[str]) -> list[str]:
        """Who must answer the held-out problems: nobody, if the baseline wins."""
        winner = self.winner(ids, arms)
        return [] if winner == self.baseline else [self.baseline, winner]

    def arms_table(self, ids: Collection, arms: Described) -> pl.DataFrame:
        """A row for the baseline and each arm, on those of the choosing problems `ids` that it answered.

        Changes are against the baseline on the same problems. Their intervals make no allowance for the
        choice. The flags are the objective's. `tied` marks an arm that lost, or stopped, by its place alone.
        """
        rows = {
            name: {"condition": name, "arm": arm, "strength": strength}
            for name, arm, strength in [(self.baseline, self.baseline, None), *arms]
        }
        asked = {name: frozenset(self._on(ids, [name])["id"]) for name in rows}
        best = self.winner(ids, rows)
        for problems in set(asked.values()):
            ended = [name for name in rows if asked[name] == problems]
            gains, compared = self.gains(problems, rows), self._compared(problems, ended)
            bar = min((gain for name, gain in gains.items() if name not in compared), default=gains[best])
            for name in ended:
                deciding = compared[name].get(self.objective) or next(iter(compared[name].values()))
                rows[name] |= {key: deciding[key] for key in ("truncation", *_FLAGS)}
                rows[name] |= {"problems": len(problems), "objective": self.objective}
                rows[name] |= {"stopped": len(problems) < len(ids), "winner": name == best}
                rows[name]["tied"] = name != best and abs(gains[name] - bar) <= TIE
                for metric, row in compared[name].items():
                    rows[name] |= {metric: row["value"]} | {f"{metric}_{e}": row[e] for e in _ESTIMATES}
        own = dict.fromkeys((self.objective, *(f"{self.objective}_{e}" for e in _ESTIMATES)), pl.Float64())
        return self._with_tokens(pl.DataFrame(list(rows.values()), ARMS | own), ids)

    def confirmation(self, ids: Collection, winner: str) -> pl.DataFrame:
        """The winner against the baseline on the held-out problems `ids`: one row, with one two-sided test.

        If the baseline won there is nothing to test, and the row's numbers are null.
        """
        metric = METRICS[self.objective]
        row: dict[str, Any] = {"condition": winner, "arm": winner, "metric": metric.name, "confirmed": False}
        if winner != self.baseline:
            compared = self._compared(ids, [winner])
            row |= {f"{name}_delta": own["delta"] for name, own in compared[winner].items()} | {"problems": 0}
            if tested := compared[winner].get(metric.name):
                row |= {key: tested[key] for key in CONFIRMATION if key in tested}
                row["baseline_value"] = compared[self.baseline][metric.name]["value"]
                row["confirmed"] = tested["shown"] and metric.better * tested["delta"] > 0
        return self._with_tokens(pl.DataFrame([row], CONFIRMATION), ids)

    def outcome(self, choosing: Collection, held_out: Collection, arms: Described) -> Outcome:
        """Choose the winner and test it. The test's `caveat` has what a reader must know of the choice."""
        table = self.arms_table(choosing, arms)
        winner, finishers = table.filter("winner").select(*_NAMES), table.filter(stopped=False)
        said = " ".join(filter(None, [*self._notes, caveat(table)]))
        tested = self.confirmation(held_out, winner["condition"].item()).with_columns(
            *winner, tied=finishers["tied"].any(), caveat=pl.lit(said or None, pl.String)
        )
        return Outcome(table, tested, self._on(choosing, finishers["condition"]))

    def _on(self, ids: Collection, conditions: Iterable[str]) -> pl.DataFrame:
        return self.scores.filter(
            pl.col("id").is_in(list(map(str, ids))), pl.col("condition").is_in(list(conditions))
        )

    def _complete(self, ids: Collection, arms: Sequence[str]) -> pl.DataFrame:
        """The rows of the baseline and then of the arms, having checked that each answered all of `ids`."""
        parts = {name: self._on(ids, [name]) for name in (self.baseline, *arms)}
        for name, rows in parts.items():
            if (count := rows["id"].n_unique()) < len(ids):
                raise InputError(f"{name!r} has scores for {count:,} of the {len(ids):,} problems asked for.")
        return pl.concat(parts.values())

    def _compared(self, ids: Collection, arms: Sequence[str]) -> dict[str, dict[str, dict[str, Any]]]:
        """The pooled comparison as condition → metric → row."""
        rows: dict[str, dict[str, dict[str, Any]]] = {}
        panel = Panel.of(self._complete(ids, arms), self.baseline, [*DEFAULT, self.objective])
        for row in tabulate([panel], truncation_gap=self.truncation_gap)[0].iter_rows(named=True):
            rows.setdefault(row["condition"], {})[row["metric"]] = row
        return rows

    def _with_tokens(self, table: pl.DataFrame, ids: Collection) -> pl.DataFrame:
        """Add each condition's mean `tokens` written for a response to `ids`, over all its steps.

        `tokens_ratio` is that over the baseline's on the same problems. Both are null if a count is unknown.
        """
        rows = self._on(ids, [self.baseline, *table["condition"]])
        counted = {"reasoning_tokens", "reply_tokens"} <= set(rows.columns)
        tokens = pl.col("reasoning_tokens") + pl.col("reply_tokens") if counted else pl.lit(None, pl.Int64)
        rows = rows.filter(answered(rows)).select("condition", "language", "id", tokens=tokens)
        base = rows.filter(condition=self.baseline).select("language", "id", base="tokens")
        own, other = (pl.when(~pl.col(n).has_nulls()).then(pl.col(n).mean()) for n in ("tokens", "base"))
        paired = rows.join(base, on=["language", "id"]).group_by("condition")
        costs = paired.agg(tokens=own, tokens_ratio=pl.when(other > 0).then(own / other))
        return table.join(costs, on="condition", how="left", maintain_order="left")
