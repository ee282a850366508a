"""The exhibits that count languages: where responses drift, what they think in, and where they switch.

Each count links to the responses that it counts.
"""

import polars as pl

from langspan.presentation.catalogue import TABLES
from langspan.presentation.figures.switches import drawing
from langspan.presentation.report import exhibits
from langspan.presentation.report.browser import Responses
from langspan.presentation.report.exhibits import DRAWN_GROUPS, Exhibit
from langspan.presentation.tables.layout import Column, Table, label, number
from langspan.presentation.tables.questions import counting, drift_table
from langspan.presentation.views import gathered
from langspan.presentation.wording import percent
from langspan.statistics import shares
from langspan.statistics.switches import summary

_CONDITION, _ASKED = label("Condition", "condition"), label("Asked in", "language")
_THINKING = {  # each case, with its heading and its header
    "both_asked": ("Thought in the language asked", "answered in it"),
    "only_thinking_asked": ("Thought in the language asked", "did not"),
    "only_answer_asked": ("Thought in another", "answered as asked"),
    "neither_asked": ("Thought in another", "did not"),
    "never_closed": ("", "Never closed"),
}
_WHERE = {
    "at_start": "first word",
    "in_first_half": "first half",
    "in_second_half": "second half",
    "never": "none",
}


def _share(header: str, name: str, group: str = "") -> Column:
    return number(header, name, lambda share: percent(share, 1), group)


def _count(header: str, name: str, show: str) -> Column:
    return counting(number(header, name, "{:,}".format), name, show)


def _groups(rows: pl.DataFrame, responses: Responses) -> list[Column]:
    return [label(responses.group_label, "group")] if rows["group"].n_unique() > 1 else []


def drift(responses: Responses, note: str | None) -> Exhibit:
    """The table behind the drift map: the languages asked against the languages answered in."""
    rows = shares.language_shares(responses.rows, "answered").rename({"answered": "response_language"})
    table = drift_table(rows, _groups(rows, responses))
    return exhibits.of_table("drift", TABLES["drift"].title, TABLES["drift"].caption, table, note)


def turned(rows: pl.DataFrame, responses: Responses, note: str | None) -> Exhibit:
    """The rows of `side_by_side.turned`."""
    columns = [
        *_groups(rows, responses),
        _CONDITION,
        number("Responses", "pairs", "{:,}".format),
        _count("Turned right", "turned_right", "gained"),
        _count("of those, only by drifting", "by_drifting", "by_drifting"),
        _count("of those, the baseline's had drifted too", "baseline_drifted", "both_drifted"),
        _count("Turned wrong", "turned_wrong", "lost"),
    ]
    caption = (
        "A response turned right if the baseline's to the same problem was wrong, and only by drifting if it "
        "is not in the language asked. Accuracy counts it, and joint accuracy does not."
    )
    return exhibits.of_table("turned", "Turned right only by drifting", caption, Table(rows, columns), note)


def thinking(responses: Responses, note: str | None) -> Exhibit:
    """Per condition, a pooled row and one per language."""
    rows = gathered(shares.thinking_shares(responses.rows, _THINKING), "group", "language")
    columns = [
        *_groups(rows, responses),
        _CONDITION,
        _ASKED,
        number("Responses", "responses", "{:,}".format),
    ]
    for case, (heading, header) in _THINKING.items():
        columns.append(counting(_share(header, case, heading), f"{case}_count", f"thinking:{case}"))
    caption = (
        "Whether the reasoning and the answer are in the language asked, in percent of the responses whose "
        "reasoning is in an identified language."
    )
    notes = ["Reasoning that never closed has no answer after it. The pooled rows weight languages equally."]
    return exhibits.of_table(
        "thinking", "Thinking against answering", caption, Table(rows, columns, notes), note
    )


def switches(responses: Responses, note: str | None) -> list[Exhibit]:
    """The table of first switches, then a figure for each of the first groups."""
    found = responses.switches
    rows = gathered(summary(found.places).sort("part", maintain_order=True), "group", "part", "language")
    columns = [
        *_groups(rows, responses),
        _CONDITION,
        _ASKED,
        label("Part", "part"),
        number("Texts", "texts", "{:,}".format),
    ]
    for case, header in _WHERE.items():
        share = _share(header, case, "First switch (% of texts)")
        columns.append(counting(share, f"{case}_count", "{part}_switch:" + case))
    columns.append(_share("Prose in other languages (%)", "other_prose"))
    notes = [
        "One stray word is a switch; formulas, code, names and loops are not, and texts without prose are "
        "left out. Prose is measured in characters. Each problem counts alike, and in the pooled rows "
        "each language. These shares are not tested.",
        *found.remarks,
    ]
    table = Table(rows, columns, notes, if_empty="No response has prose whose language can be told.")
    caption = (
        "Where in its prose each reasoning or reply has its first word in another language than that asked."
    )
    shown = [exhibits.of_table("switches", "First switches", caption, table, note)]
    groups = found.counted.select("group", "baseline").unique(maintain_order=True)
    for place, (group, baseline) in enumerate(groups.head(DRAWN_GROUPS).rows(), 1):
        ending = f"-{place}" if groups.height > 1 else ""
        shown.append(exhibits.drawn(drawing(found, group, baseline, ending), note))
    return shown
