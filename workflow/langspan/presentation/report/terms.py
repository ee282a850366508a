"""The terms of a report, each explained once, where the page first uses it."""

import re
from pathlib import Path

import yaml

from langspan.statistics.metrics import GRADED, METRICS

# A text uses any other metric by its label.
_PATTERNS = {"accuracy": r"(?<!probe )accuracy(?! of)", "joint accuracy": r"joint(?! grade)"}
_TERMS = {
    metric.words.removeprefix("the ").capitalize(): {
        "pattern": _PATTERNS.get(metric.words, metric.label),
        "meaning": f"{metric.meaning}.",
    }
    for metric in (*METRICS.values(), *GRADED.values())
} | yaml.safe_load((Path(__file__).parent / "templates" / "terms.yaml").read_bytes())


class Glossary:
    """The terms that one page has yet to explain."""

    def __init__(self) -> None:
        self._unexplained = dict(_TERMS)

    def first_used(self, *texts: str) -> list[tuple[str, str]]:
        """The terms in these texts that no earlier text had, with their meanings."""
        text, terms = " ".join(texts), self._unexplained
        used = [name for name in terms if re.search(rf"\b(?:{terms[name]['pattern']})", text, re.IGNORECASE)]
        return [(name, terms.pop(name)["meaning"]) for name in used]
