"""What a user can ask of a comparison, besides how its responses are read."""

# ruff: noqa: RUF009 (`option` gives a dataclass field)
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from langspan.readers.options import Options, option
from langspan.statistics.metrics import DEFAULT, METRICS


@dataclass(frozen=True, kw_only=True)
class CompareOptions(Options):
    """The options of `compare`, but for its outputs."""

    gain: float = 0.02  # a proportion, which the command takes in points
    truncation_gap: float = 0.05
    metric: list[str] | None = option(
        f"What to test; repeat it for more. One of {', '.join(METRICS)}.",
        "NAME",
        show_default=", ".join(DEFAULT),
    )
    audit: Path | None = option("Correct the changes by the labels on a sheet of `langspan audit`.", "SHEET")
    by: Literal["language"] | None = option("Add a row for each language.")
    layout: Literal["long", "paper"] | None = option(
        "Of .tex and .md: a row for each change, or a paper's table with languages as columns.",
        show_default="paper with groups, else long",
    )
    label: list[str] | None = option(
        "What .tex, .md and --figures call a condition, model or benchmark. Repeat it for each.", "NAME=SHORT"
    )
    about: str | None = option("For --report: a line on the model and the data.", "TEXT")
    describe: list[str] | None = option(
        "For --report: a line about a condition. Repeat it for each.", "NAME=TEXT"
    )
    common: bool = option("Leave out problems that some condition lacks.", default=False)
    splits: int = option("For the held-out gain.", default=1000, min=1, max=1_000_000)
    seed: int = option("Of those splits.", default=0, min=0)
