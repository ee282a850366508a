"""What a report's maps and browser of responses read: the languages' shares, and as many texts as fit."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from langspan.presentation.report import kinds
from langspan.presentation.report.archive import Archive, Place, embed
from langspan.presentation.report.kinds import BEFORE, MIXED, VIEW
from langspan.presentation.views import distinct
from langspan.presentation.wording import Row, language_name
from langspan.scoring.doubt import DOUBTS, SEPARATOR
from langspan.scoring.grades import is_graded
from langspan.scoring.identification.loops import find_loop
from langspan.scoring.spans import Span
from langspan.scoring.summary import POOLED, UNIDENTIFIED, completed
from langspan.statistics.groups import as_text
from langspan.statistics.metrics import DEFAULT, metrics_in
from langspan.statistics.shares import BARE, language_shares, with_languages
from langspan.statistics.switches import Switches, parts, seldom_collecting

_ENTRY = 1000  # the most bytes that a pair takes beside its texts and its id
_OPTIONAL = ("question", "prompt", "reasoning", "gold", "seed")
_SCORES = ("gold", "answer", "seed", "correct", "faithful", "joint")
_REMARKS = ("answered", "thought", "truncated", "reasoning_closed", "looping")


def _size(value: Any) -> int:
    return len(embed(value).encode()) + 1  # with its comma


def _readable(column: pl.Series) -> pl.Series:
    """Ids, answers and gold answers of any task as a reader would write them."""
    if isinstance(column.dtype, pl.List):
        return column.cast(pl.List(pl.String)).list.join(" / ")
    return as_text(column).cast(pl.String)


def _stored(side: dict[str, Any], language: str, archive: Archive) -> Place:
    """Texts are stored apart from their scores, and a prompt by paragraph, since they recur."""
    places: dict[str, Any] = {
        key: archive.add(side[key], language) for key in ("response", "reasoning") if key in side
    }
    for key in side.keys() & {"prompt", "question"}:
        places[key] = [archive.add(part, language) for part in side[key].split("\n\n")]
    return archive.add(side | places, language)


def _in_turns(pairs: pl.DataFrame, changes: Sequence[str]) -> pl.DataFrame:
    """The pairs with every view's first before any view's second.

    In a view, each kind has one example before any has two. Drift and `changes` lead, the commonest first.
    """
    alike = pl.len().over(*VIEW, "profile")
    numbered = pairs.sort(alike, descending=True, maintain_order=True).with_row_index()
    leads = pl.col("profile").list.eval(pl.element().is_in([*changes, "drifted"])).list.any()
    turns = (
        numbered.select("index", *VIEW, "profile")
        .explode("profile")
        .with_columns(turn=pl.int_range(pl.len()).over(*VIEW, "profile"))
        .group_by("index")
        .agg(pl.min("turn"))
    )
    ordered = numbered.join(turns, on="index").sort("turn", ~leads, "index")
    return ordered.sort(pl.int_range(pl.len()).over(VIEW), maintain_order=True)


class Responses:
    """The scores of `switches`, with their texts. Each is set beside its `group`'s `baseline` condition.

    A reader can ask for the pairs in which the paper's metrics moved, and any further `metrics`.
    `group_label` says what the groups are, and `names` has languages that the user named.
    """

    def __init__(
        self,
        switches: Switches,
        metrics: Sequence[str] = (),
        group_label: str = "Group",
        names: Mapping[str, str] | None = None,
    ) -> None:
        self.switches, self.group_label, self._names = switches, group_label, names
        rows = completed(switches.scores.rechunk())
        rows = rows.with_columns(pl.lit(None).alias(name) for name in _OPTIONAL if name not in rows)
        self._metrics = measured = metrics_in(rows, [*DEFAULT, *metrics])
        values = [metric.of(rows).cast(pl.Float64).alias(f"metric:{metric.name}") for metric in measured]
        texts = (_readable(rows[name]) for name in ("id", "answer", "gold"))
        self.changes = kinds.of_changes(self._metrics)
        self._own = kinds.of_responses(reasoning=rows["reasoning_closed"].count() > 0)
        self.rows = with_languages(rows).with_columns(*values, *texts, *switches.columns())
        self.pairs = kinds.paired(self.rows, self._own, self.changes)
        self._counts: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)  # of each view's kinds
        self.totals: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)  # over all languages
        each = self.pairs.select(*VIEW, "profile").explode("profile")
        for *view, kind, count in each.group_by(pl.all(), maintain_order=True).len().iter_rows():
            self._counts[tuple(view)][kind] = count
            self.totals[tuple(view[:-1])][kind] += count
        self._asked = distinct(self.rows, "language")

    def find(self, row: Row) -> dict[str, str | None] | None:
        """The view behind a table's row, by its `condition` and any `group` and `language`; None if none is.

        It shows the row's `show`, a kind. By default that is the responses which moved the row's `metric`
        as its `delta` did. A row without a language leads to all languages.
        """
        language = row["language"] if row.get("language") in self._asked else POOLED
        show = row.get("show")
        for (group, baseline, condition), counts in self.totals.items():
            view = {"group": group or None, "condition": condition, "language": language}
            if row.get("group") in (None, group) and row["condition"] == condition:
                return view | {"show": show or self._moved(row, counts)}
            if row.get("group") in (None, group) and row["condition"] == baseline and show:
                return view | {"show": BEFORE + show}
        return None

    def _moved(self, row: Row, counts: Counter[str]) -> str | None:
        """The kind of pair that makes up a row's change, if there is one."""
        for metric in self._metrics:
            up, down = kinds.moves(metric)
            change = counts[up] - counts[down] if row.get("delta") is None else row["delta"]
            if change and row.get("metric") in (None, metric.name):
                return up if change > 0 else down
        return None

    @seldom_collecting()
    def data(self, budget: int, start: str | None = None) -> dict[str, Any]:
        """What the page's scripts read, with as many pairs as let it embed in `budget` bytes.

        A view is a condition in one language, with the `counts` of its kinds. A pair is its id, its sample,
        the number of its list of kinds in `profiles`, and its two responses' places in `blocks`.
        """
        maps = {column: language_shares(self.rows, column) for column in ("answered", "thought")}
        found = {code for column, shares in maps.items() for code in shares[column]}
        codes = [*self._asked, *sorted(found - {*self._asked, BARE, UNIDENTIFIED})]
        asked = pl.col("id").filter(pl.col("row").is_not_null()).n_unique().alias("problems")
        views = {}
        for view in self.pairs.group_by(VIEW, maintain_order=True).agg(asked).to_dicts():
            key = tuple(view[column] for column in VIEW)
            views[key] = view | {"counts": self._counts[key].copy(), "pairs": []}
        menus = {"change": self.changes, "after": self._own}
        faithful = self.rows.filter("faithful")["language", "answered"].unique(maintain_order=True)
        data = {
            "languages": [[code, language_name(code, self._names)] for code in codes],
            "faithful": faithful.rows(),
            "maps": {column: shares.rows() for column, shares in maps.items()},
            "graded": is_graded(self.rows),
            "extracted": self.rows["answer"].is_not_null().any(),
            "kinds": {
                part: [[name, k.label, k.offered] for name, k in own.items()] for part, own in menus.items()
            },
            "start": start,
            "views": list(views.values()),
        }
        return data | self._fill(views, budget - _size(data) - _ENTRY)

    def _fill(self, views: Mapping[tuple[str, ...], dict[str, Any]], budget: int) -> dict[str, Any]:
        """Give the views their pairs while there is room, and return the `profiles` and `blocks`."""
        archive, profiles = Archive(), dict[tuple[str, ...], int]()
        places: dict[int | None, Place | None] = {None: None}
        drawn: dict[int | None, Mapping[str, bool]] = {None: {}}
        moved = [name for metric in self._metrics for name in kinds.moves(metric)]
        for pair in _in_turns(self.pairs, moved).iter_rows(named=True):
            sides = {}
            for number in (pair["row_base"], pair["row"]):
                if number not in places:
                    row = self.rows.row(number, named=True)
                    sides[number], drawn[number] = _marked_response(row, self.switches, self._names)
            if not archive.has_room(list(sides.values()), budget - _size(pair["id"]) - _ENTRY):
                break
            places |= {number: _stored(side, pair["language"], archive) for number, side in sides.items()}
            profile = _with_drawn_kinds(pair["profile"], drawn[pair["row"]], drawn[pair["row_base"]])
            view = views[tuple(pair[key] for key in VIEW)]
            budget -= sum(_size([kind, 100]) for kind in profile if kind not in view["counts"])
            budget -= 0 if profile in profiles else _size(profile)
            view["counts"].update(profile)
            view["counts"].subtract(pair["profile"])
            number = profiles.setdefault(profile, len(profiles))
            entry = [pair["id"], pair["sample"], number, places[pair["row_base"]], places[pair["row"]]]
            view["pairs"].append(entry)
            budget -= _size(entry)
        return {"profiles": list(profiles), "blocks": archive.packed()}


def _marked_response(
    row: Row, switches: Switches, names: Mapping[str, str] | None
) -> tuple[dict[str, Any], dict[str, bool]]:
    """A response with its scores and problem, for pair.js, and if it is drawn as of each `MIXED` kind."""
    texts, mixed = {}, {}
    for part, text in parts(row).items():
        spans = switches.spans(row, part)
        texts[part] = _marked(text, spans, row["language"], row["looping"], names)
        if spans is not None and row["response"] is not None:
            codes = {span.language for span in spans if span.language}
            mixed[MIXED[part]] = row["language"] in codes and len(codes) > 1
    doubts = row["doubt"].split(SEPARATOR) if row["doubt"] else []
    side = {score: row[score] for score in _SCORES + _REMARKS} | {
        "doubts": [DOUBTS[reason].words if reason in DOUBTS else reason for reason in doubts] or None,
        "response": None if row["response"] is None else texts["reply"],
        "reasoning": texts["reasoning"] if texts["reasoning"]["text"] else None,
        "prompt" if row["prompt"] else "question": row["prompt"] or row["question"] or None,
    }
    return {key: value for key, value in side.items() if value is not None}, mixed


def _with_drawn_kinds(
    profile: Sequence[str], after: Mapping[str, bool], before: Mapping[str, bool]
) -> tuple[str, ...]:
    """A pair's kinds, with what is drawn of its two responses in place of what their scores suggested."""
    drawn: dict[str, bool] = {}
    for prefix, mixed in (("", after), (BEFORE, before)):
        if f"{prefix}response" in profile:
            drawn |= {prefix + kind: holds for kind, holds in mixed.items()}
    kept = (kind for kind in profile if kind.removesuffix("?") not in drawn)
    return (*kept, *(kind for kind, holds in drawn.items() if holds))


def _marked(
    text: str, spans: Sequence[Span] | None, asked: str, looping: bool, names: Mapping[str, str] | None
) -> dict[str, Any]:
    """The `text`, and if it switches language or loops, its `spans` and the `names` of their languages.

    A span is its length in code points, its kind and its language. The kind `loop` is a passage that repeats
    itself, and `mark` is what opens and closes reasoning.
    """
    if spans is None:
        return {"text": text, "unidentifiable": True}
    loop = find_loop(text) if looping else None
    middle = sum(loop) // 2 if loop else -1
    kinds = ["loop" if s.start <= middle < s.end and not s.language else s.kind for s in spans]
    codes = dict.fromkeys(span.language for span in spans if span.language)
    if set(codes) <= {asked} and "loop" not in kinds:
        return {"text": text}
    inner = [[span.end - span.start, kind, span.language] for span, kind in zip(spans, kinds, strict=True)]
    around = [[spans[0].start, "mark", None], *inner, [len(text) - spans[-1].end, "mark", None]]
    return {
        "text": text,
        "spans": [span for span in around if span[0]],
        "names": [[code, language_name(code, names)] for code in codes],
    }
