"""The exhibits that count languages: where responses drift, what they think in, and where they switch.

Each count links to the responses that it counts.
"""

from functools import partial

import polars as pl

from langspan.presentation.catalogue import TABLES
from langspan.presentation.figures.switches import drawing
from langspan.presentation.report.browser import Responses
from langspan.presentation.report.exhibits import DRAWN_GROUPS, Exhibit, drawn, of_table
from langspan.presentation.tables.layout import Column, Table, label, number
from langspan.presentation.tables.questions import counting, drift_table
from langspan.presentation.views import gathered
from langspan.presentation.wording import percent
from langspan.statistics.shares import language_shares, thinking_shares
from langspan.statistics.switches import summary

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
_TURNED = {  # each column, with its header and the kind of pair that it counts
    "turned_right": ("Turned right", "gained"),
    "by_drifting": ("of those, only by drifting", "by_drifting"),
    "baseline_drifted": ("of those, the baseline's had drifted too", "both_drifted"),
    "turned_wrong": ("Turned wrong", "lost"),
}
_share, _count = partial(number, write=partial(percent, digits=1)), partial(number, write="{:,}".format)


def _names(rows: pl.DataFrame, responses: Responses) -> list[Column]:
    """The columns that name a row. The groups have one if there are several."""
    groups = [label(responses.group_label, "group")] if rows["group"].n_unique() > 1 else []
    named = {"condition": "Condition", "language": "Asked in", "part": "Part"}
    return groups + [label(header, name) for name, header in named.items() if name in rows]


def drift(responses: Responses, note: str | None) -> Exhibit:
    """The table behind the drift map: the languages asked against the languages answered in."""
    rows = language_shares(responses.rows, "answered").rename({"answered": "response_language"})
    table = drift_table(rows, _names(rows.select("group"), responses))
    return of_table("drift", TABLES["drift"].title, TABLES["drift"].caption, table, note)


def turned(responses: Responses, note: str | None) -> Exhibit:
    """Per condition, the pairs that turned right or wrong. Grades do not turn, and give no rows."""
    records = [
        (group, condition, pairs, *(counts[kind] for _, kind in _TURNED.values()))
        for (group, _, condition), counts in responses.totals.items()
        if "by_drifting" in responses.changes
        and not counts["drifted?"]
        and (pairs := counts["all"] - counts["gained?"])
    ]
    rows = pl.DataFrame(records, ["group", "condition", "pairs", *_TURNED], orient="row")
    columns = [*_names(rows, responses), _count("Responses", "pairs")]
    columns += [counting(_count(header, name), name, kind) for name, (header, kind) in _TURNED.items()]
    caption = (
        "A response turned right if the baseline's to the same problem was wrong, and only by drifting if it "
        "is not in the language asked. Accuracy counts it, and joint accuracy does not."
    )
    return of_table("turned", "Turned right only by drifting", caption, Table(rows, columns), note)


def thinking(responses: Responses, note: str | None) -> Exhibit:
    """Per condition, a pooled row and one per language."""
    rows = gathered(thinking_shares(responses.rows, _THINKING), "group", "language")
    columns = [*_names(rows, responses), _count("Responses", "responses")]
    for case, (heading, header) in _THINKING.items():
        columns.append(counting(_share(header, case, group=heading), f"{case}_count", f"thinking:{case}"))
    caption = (
        "Whether the reasoning and the answer are in the language asked, in percent of the responses whose "
        "reasoning is in an identified language."
    )
    notes = ["Reasoning that never closed has no answer after it. The pooled rows weight languages equally."]
    return of_table("thinking", "Thinking against answering", caption, Table(rows, columns, notes), note)


def switches(responses: Responses, note: str | None) -> list[Exhibit]:
    """The table of first switches, then a figure for each of the first groups."""
    found = responses.switches
    rows = gathered(summary(found.places).sort("part", maintain_order=True), "group", "part", "language")
    columns = [*_names(rows, responses), _count("Texts", "texts")]
    for case, header in _WHERE.items():
        share = _share(header, case, group="First switch (% of texts)")
        columns.append(counting(share, f"{case}_count", "{part}_switch:" + case))
    columns.append(_share("Prose in other languages (%)", "other_prose"))
    notes = [
        "One stray word is a switch; formulas, code, names and loops are not, and texts without prose are "
        "left out. Prose is measured in characters. Each problem counts alike, and in the pooled rows "
        "each language. These shares are not tested.",
        *found.remarks,
    ]
    table = Table(rows, columns, notes, if_empty="No response has prose whose language can be told.")
    caption = "Where in its prose each reasoning or reply has its first word outside the language asked."
    shown = [of_table("switches", "First switches", caption, table, note)]
    groups = found.counted.select("group", "baseline").unique(maintain_order=True)
    for place, (group, baseline) in enumerate(groups.head(DRAWN_GROUPS).rows(), 1):
        ending = f"-{place}" if groups.height > 1 else ""
        shown.append(drawn(drawing(found, group, baseline, ending), note))
    return shown
