"""The terms of a report, each explained once, where the page first uses it."""

import re
from pathlib import Path

import yaml

from langspan.statistics.metrics import GRADED, METRICS

# A text uses any other metric by its label.
_PATTERNS = {"accuracy": r"(?<!probe )accuracy(?! of)", "joint accuracy": r"joint(?! grade)"}
TERMS = {
    metric.words.removeprefix("the ").capitalize(): {
        "pattern": _PATTERNS.get(metric.words, metric.label),
        "meaning": f"{metric.meaning}.",
    }
    for metric in (*METRICS.values(), *GRADED.values())
} | yaml.safe_load((Path(__file__).parent / "templates" / "terms.yaml").read_bytes())


def first_used(unexplained: dict[str, dict[str, str]], *texts: str) -> list[tuple[str, str]]:
    """The terms in these texts, with their meanings. They are taken out of a page's `unexplained` ones."""
    text = " ".join(texts)
    used = [name for name, term in unexplained.items() if re.search(rf"(?i)\b(?:{term['pattern']})", text)]
    return [(name, unexplained.pop(name)["meaning"]) for name in used]
