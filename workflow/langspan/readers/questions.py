"""A problem's text, from a file's own fields or from its prompts."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import polars as pl
from more_itertools import ilen, longest_common_prefix

from langspan.corpora.options import lettered, usual_options
from langspan.corpora.problems import CORPUS_COLUMNS
from langspan.data.tables.columns import Columns, values_at
from langspan.readers import cells

_PARTS = Columns({name: CORPUS_COLUMNS[name] for name in ("question", "passage")})
_find_parts = lru_cache(maxsize=64)(_PARTS.find)
_OPTION_LINE = re.compile(r"\s*[(（]?\w\s?[).:：）、．]")
_ENOUGH = 5  # distinct prompts; fewer may share a line by chance, such as their passage


def last_turn(value: object) -> str | None:
    """A text as it is, or the last user turn of a chat's messages, which may be written as JSON."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        value = value[0]
    if isinstance(value, str) and re.match(r'\s*\[\s*\{\s*"(role|content)"', value):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, list):
        turns = [m for m in value if isinstance(m, dict) and str(m.get("role")).lower() in ("user", "human")]
        value = turns[-1].get("content", turns[-1].get("prompt")) if turns else None
    if isinstance(value, list):
        value = "\n".join(p["text"] for p in value if isinstance(p, dict) and isinstance(p.get("text"), str))
    return cells.encodable(value.strip()) or None if isinstance(value, str) else None


def whole_question(question: str | None, record: Mapping[str, Any]) -> str | None:
    """The question after its passage and before its options, where a data set's record holds those apart."""
    if not question:
        return None
    passage = passage_of(record)
    before = "" if passage in question else passage
    asked = question if lists_options(question) else lettered(question, usual_options(record))
    return last_turn(f"{before}\n\n{asked}")


def passage_of(record: Mapping[str, Any]) -> str:
    """The text that a data set's record asks about. Empty if it has none."""
    passage = _parts(record).get("passage") or record.get("premise")
    is_text = isinstance(passage, str) and not cells.is_blank(passage)
    return cells.encodable(str(passage).strip()) if is_text else ""


def document_question(document: Mapping[str, Any]) -> str | None:
    """The whole question of a data set's record, as a log keeps it."""
    return whole_question(last_turn(_parts(document).get("question")), document)


def lists_options(question: str) -> bool:
    return sum(bool(_OPTION_LINE.match(line)) for line in question.splitlines()) >= 2


def _parts(record: Mapping[str, Any]) -> dict[str, Any]:
    return values_at(record, _find_parts(tuple(record)))


def with_questions(rows: pl.DataFrame) -> pl.DataFrame:
    """Give a row that records no question its prompt's last `turn`, less what its condition's prompts share.

    The lines that they all begin or end with are worked examples, instructions or a chat template.
    """
    turns = pl.when(pl.col("question").is_null()).then("turn")
    own = turns.map_batches(_own_parts, pl.String).over("condition", "language")
    return rows.with_columns(pl.col("question").fill_null(own)) if rows["turn"].count() else rows


def _own_parts(turns: pl.Series) -> pl.Series:
    if len(prompts := turns.drop_nulls().unique().to_list()) < _ENOUGH:
        return turns
    lines = [prompt.split("\n") for prompt in prompts]
    start = ilen(longest_common_prefix(lines))
    ending = list(longest_common_prefix(map(reversed, lines)))
    options = [n for n, line in enumerate(ending) if _OPTION_LINE.match(line) and len(line.strip()) > 2]
    end = options[0] if len(options) > 1 else len(ending)  # all problems may have the same options
    parts = ("\n".join(each[start : len(each) - end]).strip() for each in lines)
    return turns.replace({prompt: part for prompt, part in zip(prompts, parts, strict=True) if part})
