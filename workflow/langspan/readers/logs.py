"""What the readers of other tools' logs share."""

import logging
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from langspan.data.tables.files import Record
from langspan.errors import InputError
from langspan.readers import cells
from langspan.readers.source import Layout, Source

_TIME = re.compile(r"\d{4}-?\d\d-?\d\d[T_][\d.:-]+")
_VERDICT_NAMES = ("math_verify", "correct", "acc", "match", "em", "pass", "exact")  # the most telling first
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LogFormat:
    """How one tool's logs are told and read.

    `recognises` is given a file's first record, and `read` all of them. `archives` has a reader for each
    extension of the tool's own. `is_log` tells a log by its name alone: in a folder with such a log, the
    other text files are taken for the tool's summaries.
    """

    recognises: Callable[[Mapping[str, Any]], bool]
    read: Callable[[Path, list[Record], Layout], Source]
    archives: Mapping[str, Callable[[Path, Layout], Source]] = field(default_factory=dict)
    is_log: Callable[[Path], bool] = lambda path: False


def telling_folders(path: Path, fixed: str) -> tuple[str, ...]:
    """A log's folders, less those that its tool adds to every run: one called `fixed`, and the time."""
    folders = path.absolute().parent.resolve().parts[1:]
    return tuple(name for name in folders if name != fixed and not _TIME.fullmatch(name))


def wanted_metrics(
    where: Path | str, logged: Collection[str], layout: Layout, ranked: bool
) -> dict[str, str]:
    """The metric of the log that each of `correct` and `check` stands for, as the user wrote it.

    A task that `ranked` options by likelihood has no text to score, so its accuracy is the verdict.
    """
    wanted = layout.metrics
    if ranked and "correct" not in layout.columns:
        if not (accuracies := sorted(name for name in logged if name.startswith("acc"))):
            raise InputError(
                f"{where}: no generated text, as in a task that ranks options by likelihood, and no accuracy "
                f"either. Name the metric that says right or wrong with --correct-column. {_has(logged)}"
            )
        wanted = wanted | {"correct": accuracies[0]}
        others = f" --correct-column takes another: {', '.join(accuracies[1:])}." * (len(accuracies) > 1)
        log.warning("Reading `%s` as the verdict of logs that hold no text.%s", accuracies[0], others)
    return wanted


def log_verdict(metrics: Mapping[str, Any]) -> bool | None:
    """The right or wrong among a sample's metrics, where the name of one says that it is that."""
    for word in _VERDICT_NAMES:
        for name, value in metrics.items():
            if re.search(rf"(?<![a-z]){word}(uracy)?(?![a-z])", name.lower()):
                return cells.logged_verdict(value)
    return None


def no_metric(path: Path, metric: str, logged: Collection[str]) -> InputError:
    return InputError(f"{path}: no metric {metric!r}. {_has(logged)}")


def _has(logged: Collection[str]) -> str:
    return f"The log has {', '.join(logged) or 'none'}."
