"""A problem's text, from a file's own fields or from its prompts, and the check that an id has only one."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from typing import Any

from langspan.corpora.options import lettered, options_of
from langspan.corpora.overlap import comparable
from langspan.corpora.problems import CorpusColumns
from langspan.data.tables import Row
from langspan.errors import InputError
from langspan.readers import cells

_PARTS = CorpusColumns(used=frozenset({"question", "passage", "options"}))
_OPTION_LINE = re.compile(r"\s*[(（]?\w\s?[).:：）、．]")
_ENOUGH = 5  # distinct prompts; fewer may share a line by chance, such as their passage
log = logging.getLogger(__name__)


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
    return value.strip().encode(errors="replace").decode() or None if isinstance(value, str) else None


def whole_question(question: str | None, record: Mapping[str, Any]) -> str | None:
    """The question after its passage and before its options, where a data set's record holds those apart."""
    if not question:
        return None
    fields = _parts(record)
    try:
        options = options_of(Row("", fields, record))
    except InputError:  # a column of that name that holds something else, such as an API's replies
        options = []
    passage = passage_of(record)
    before = "" if passage in question else passage
    asked = question if lists_options(question) else lettered(question, options)
    return last_turn(f"{before}\n\n{asked}")


def passage_of(record: Mapping[str, Any]) -> str:
    """The text that a data set's record asks about. Empty if it has none."""
    passage = _parts(record).get("passage") or record.get("premise")
    return passage.strip() if isinstance(passage, str) and not cells.is_blank(passage) else ""


def document_question(document: Mapping[str, Any]) -> str | None:
    """The whole question of a data set's record, as a log keeps it."""
    return whole_question(last_turn(_parts(document).get("question")), document)


def lists_options(question: str) -> bool:
    return sum(bool(_OPTION_LINE.match(line)) for line in question.splitlines()) >= 2


def _parts(record: Mapping[str, Any]) -> dict[str, Any]:
    return {name: record[column] for name, column in _part_columns(tuple(record)).items()}


@lru_cache(maxsize=64)
def _part_columns(header: tuple[str, ...]) -> dict[str, str]:
    return {name: routes[0][0] for name, routes in _PARTS.find(header).items()}


def fill_questions(rows: Iterable[dict[str, Any]]) -> None:
    """Give a row that records no question its prompt's last `turn`, less what its condition's prompts share.

    The lines that they all begin or end with are worked examples, instructions or a chat template.
    """
    alike = defaultdict(list)
    for row in rows:
        if not row.get("question") and row.get("turn"):
            alike[row["condition"], row["language"]].append(row)
    for lacking in alike.values():
        own = _own_parts(list({row["turn"] for row in lacking}))
        for row in lacking:
            row["question"] = own[row["turn"]]


def _own_parts(prompts: Sequence[str]) -> dict[str, str]:
    if len(prompts) < _ENOUGH:
        return {prompt: prompt for prompt in prompts}
    lines = [prompt.split("\n") for prompt in prompts]
    start, ending = len(shared_start(lines)), shared_start(map(reversed, lines))
    options = [n for n, line in enumerate(ending) if _OPTION_LINE.match(line) and len(line.strip()) > 2]
    end = options[0] if len(options) > 1 else len(ending)  # all problems may have the same options
    parts = ("\n".join(each[start : len(each) - end]).strip() for each in lines)
    return {prompt: part or prompt for prompt, part in zip(prompts, parts, strict=True)}


def shared_start(sequences: Iterable[Iterable[str]]) -> list[str]:
    return [
        items[0] for items in takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False))
    ]


def warn_of_other_questions(rows: Iterable[Mapping[str, Any]]) -> None:
    """Say where rows with one id and language record different questions.

    One may hold the other, or be the other with its options in another order.
    """
    first: dict[tuple[str, str], Mapping[str, Any]] = {}
    clashes: dict[tuple[str, str], tuple[Mapping[str, Any], ...]] = {}
    for row in rows:
        if question := row.get("question"):
            other = first.setdefault((row["id"], row["language"]), row)
            if question != other["question"]:
                shorter, longer = sorted(map(comparable, (question, other["question"])), key=len)
                if shorter not in longer and sorted(shorter) != sorted(longer):
                    clashes.setdefault((row["id"], row["language"]), (other, row))
    if clashes:
        (identifier, language), (one, other) = next(iter(clashes.items()))
        start = max(0, len(shared_start([one["question"], other["question"]])) - 30)
        log.warning(
            "%d ids have different questions in different rows, yet each counts as one problem. "
            "Id %r in %s is %r in %s and %r in %s. Unless a condition rewords its problems, check the ids.",
            *(len(clashes), identifier, language),
            *(text for row in (one, other) for text in (row["question"][start : start + 80], row["source"])),
        )
