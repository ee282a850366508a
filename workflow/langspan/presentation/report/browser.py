"""The responses that the report carries: as many baseline-and-edited pairs as fit in a number of bytes."""

import json
from typing import Any

import polars as pl

from langspan.presentation.wording import Row

HEAD, TAIL = 700, 1300  # characters kept of a long text; the answer is at its end

_VIEW = ["group", "baseline", "condition", "language"]
_PROBLEM = ["group", "language", "id"]
_SCORES = ["answer", "correct", "response_language", "faithful", "joint", "truncated"]


def embed(value: Any) -> str:
    """JSON that can stand inside a <script> element whatever its strings hold."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def _size(value: Any) -> int:
    return len(embed(value).encode()) + 1  # with its comma


def _excerpt(text: str | None) -> tuple[str, int, str]:
    """The start, the number of characters left out, and the end."""
    text = text or ""
    left_out = len(text) - HEAD - TAIL
    return (text[:HEAD], left_out, text[-TAIL:]) if left_out > 0 else (text, 0, "")


def _pairs(responses: pl.DataFrame) -> pl.DataFrame:
    """Every edited response with its baseline, as row numbers, and its `turn` within its view.

    The kinds of change in correctness and fidelity take turns, so that a few pairs show each of them.
    """
    rows = responses.select(*_VIEW, "id", pl.col("correct", "faithful").cast(pl.Int8)).with_row_index("row")
    is_baseline = pl.col("condition") == pl.col("baseline")
    pairs = (
        rows.filter(~is_baseline)
        .join(rows.filter(is_baseline), on=_PROBLEM, suffix="_base", validate="m:1", maintain_order="left")
        .with_columns(pl.col(score) - pl.col(f"{score}_base") for score in ("correct", "faithful"))
    )
    return pairs.sort(
        pl.int_range(pl.len()).over(*_VIEW, "correct", "faithful"),
        (pl.col("correct") == 0) & (pl.col("faithful") == 0),
        "row",
    ).with_columns(turn=pl.int_range(pl.len()).over(_VIEW))


def _views(pairs: pl.DataFrame) -> list[dict[str, Any]]:
    """A view is a condition in a language. Its counts are over all of its problems, shown or not."""
    counts = (
        pairs.sort("row")
        .group_by(_VIEW, maintain_order=True)
        .agg(
            problems=pl.len(),
            gained=(pl.col("correct") > 0).sum(),
            lost=(pl.col("correct") < 0).sum(),
            left=(pl.col("faithful") < 0).sum(),
            returned=(pl.col("faithful") > 0).sum(),
        )
    )
    return [view | {"pairs": []} for view in counts.to_dicts()]


def sample(responses: pl.DataFrame, budget: int) -> dict[str, Any]:
    """`views`, whose pairs point into `texts`. The pairs and texts embed in at most `budget` bytes.

    Every view gets its first pair before any gets its second. A text is stored once, however often it occurs.
    """
    pairs = _pairs(responses)
    views = {tuple(view[key] for key in _VIEW): view for view in _views(pairs)}
    written = pl.col("answer", "gold", "id").cast(pl.String)
    rows = responses.with_columns(written).with_columns(pl.col("answer", "gold").str.strip_suffix(".0"))
    texts: dict[tuple[str, int, str], int] = {}

    def point(text: str | None, new: dict[tuple[str, int, str], int]) -> int:
        excerpt = _excerpt(text)
        return texts[excerpt] if excerpt in texts else new.setdefault(excerpt, len(texts) + len(new))

    def scored(row: Row, new: dict[tuple[str, int, str], int]) -> list[Any]:
        return [point(row["response"], new), *(row[score] for score in _SCORES)]

    for numbers in pairs.sort("turn", "row").select("row_base", "row").iter_rows():
        baseline, edited = (rows.row(number, named=True) for number in numbers)
        new: dict[tuple[str, int, str], int] = {}
        question = point(edited["question"], new)
        pair = [edited["id"], edited["gold"], question, scored(baseline, new), scored(edited, new)]
        budget -= _size(pair) + sum(map(_size, new))
        if budget < 0:
            break
        texts |= new
        views[tuple(edited[key] for key in _VIEW)]["pairs"].append(pair)
    return {"views": list(views.values()), "texts": list(texts)}
