"""Which responses a reader gets, in which order, and under which keys.

All responses are put in one random order, and a sheet is the start of it. The order follows from the
responses, their doubts and a seed alone. So `compare` can work it out again and needs no file but the sheet,
and a larger sheet begins with the rows of a smaller one.
"""

import hashlib
import json
from collections.abc import Iterable

import numpy as np
import polars as pl

from langspan.errors import InputError
from langspan.scoring.records import RULES_ALONE
from langspan.statistics.panel import answered

ROW = ("group", "condition", "language", "id", "seed")  # what tells one response from all others
EMPHASIS = 4  # how many times as likely a doubtful response is to come next as another of its condition
_CONSONANTS = str.maketrans("0123456789abcdef", "bcdfghjkmnpqrstx")  # no spreadsheet takes these for a value


def doubtful(scores: pl.DataFrame) -> pl.Expr:
    """Whether the rules doubted a response, which is then drawn more often.

    That holds after a second reading too, so one sheet serves with a reader and without.
    """
    doubt, read_by = (_text(scores, name) for name in ("doubt", "read_by"))
    return (doubt != "") | ~read_by.is_in(["", RULES_ALONE])


def with_row_columns(scores: pl.DataFrame) -> pl.DataFrame:
    """The scores with every column of `ROW`, as text."""
    return scores.with_columns(_text(scores, name).alias(name) for name in ROW)


def _text(scores: pl.DataFrame, name: str) -> pl.Expr:
    """A column as text, which is empty where the scores lack it."""
    return (pl.col(name) if name in scores.columns else pl.lit(None)).cast(pl.String).fill_null("")


def draw(uniform: np.ndarray, condition: np.ndarray, is_doubtful: np.ndarray) -> np.ndarray:
    """The order in which responses are drawn, from a uniform random number for each.

    Conditions come up equally often. Each response waits an exponential time, and the earliest comes first.
    """
    rate = np.where(is_doubtful, EMPHASIS, 1)
    return np.argsort(-np.log1p(-uniform) * np.bincount(condition, rate)[condition] / rate, kind="stable")


def ordered(scores: pl.DataFrame, seed: int = 0) -> pl.DataFrame:
    """Every response that is not missing, in the order of the draw, with its key as `row`.

    A key has a part for all the responses, one for their golds and doubts, one for the response, and any
    seed. Neither the order of the scores nor the names of their conditions play a part.
    """
    if "response" not in scores.columns or scores["response"].has_nulls():
        raise InputError("An audit needs the text of every response, and some rows hold only their scores.")
    rows = with_row_columns(scores).with_columns(_doubtful=doubtful(scores)).sort(ROW)
    text = pl.col("response").str.replace_all(r"\s+", " ").str.strip_chars()
    conditions = [
        (_digest(part.select(*ROW[2:], text).rows()), part)
        for part in rows.partition_by("group", "condition", maintain_order=True)
    ]
    conditions.sort(key=lambda pair: pair[0])
    rows = pl.concat(part.with_columns(_condition=index) for index, (_, part) in enumerate(conditions))
    responses = _digest(digest for digest, _ in conditions)
    readings = _digest(zip(_golds(rows), rows["_doubtful"], strict=True))
    own = [_digest([responses, seed, index]) for index in range(rows.height)]
    uniform = np.array([int(digest[-13:], 16) for digest in own]) / 16**13
    keys = [f"{responses[:6]}-{readings[:4]}-{digest[:12]}".translate(_CONSONANTS) for digest in own]
    order = draw(uniform, rows["_condition"].to_numpy(), rows["_doubtful"].to_numpy())
    rows = rows.with_columns(row=pl.Series(keys) + (f"-{seed}" if seed else ""))
    drawn = rows.drop("_condition", "_doubtful")[order]
    return drawn.filter(answered(drawn))


def seed_of(key: str) -> int:
    """The seed of the draw that a key belongs to."""
    seed = "".join(key.split("-")[3:4])
    return int(seed) if seed.isdecimal() and len(seed) < 20 else 0


def as_shown(scores: pl.DataFrame) -> pl.DataFrame:
    """The rows with the `question` and the `gold_text` that a reader is shown.

    Prompts differ between conditions, so a problem shows the shortest of its texts in all of them. One whose
    options were shuffled keeps a text that fits its gold answer.
    """
    rows = with_row_columns(scores).with_columns(gold_text=pl.Series(_golds(scores), dtype=pl.String))
    texts = [pl.col(name).cast(pl.String) for name in ("question", "prompt") if name in rows.columns]
    rows = rows.with_columns(question=pl.coalesce(*texts, pl.lit(None, pl.String)))
    question = pl.col("question")
    shortest = question.sort_by(question.str.len_chars(), question, nulls_last=True).first()
    return rows.with_columns(shortest.over("group", "language", "id", "gold_text"))


def sheet(shown: pl.DataFrame) -> pl.DataFrame:
    """Rows of the draw, `as_shown`, with nothing that tells their condition or our verdict."""
    to_fill = dict.fromkeys(("correct", "response_language"), pl.lit(None, pl.String))
    return shown.select("row", "language", "question", gold="gold_text", response="response", **to_fill)


def _golds(rows: pl.DataFrame) -> list[str | None]:
    def text(gold: object) -> str | None:
        if isinstance(gold, list):
            return " | ".join(gold)
        return f"{gold:.15g}" if isinstance(gold, float) else None if gold is None else str(gold)

    return [text(gold) for gold in rows["gold"].to_list()] if "gold" in rows.columns else [None] * rows.height


def _digest(values: Iterable[object]) -> str:
    return hashlib.sha256(json.dumps(list(values)).encode()).hexdigest()
