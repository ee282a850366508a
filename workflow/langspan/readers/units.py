"""Which rows are one observation: a problem's translations, its repeats, and a passage's questions.

Counted as independent problems, each of these makes a test find too much.
"""

import hashlib
import logging
from collections import Counter, defaultdict

from langspan.data.language_words import LanguageWords
from langspan.readers.samples import number_samples
from langspan.readers.source import Checked

_Renaming = dict[tuple[str, str], str]  # a language and an id → the id that it stands for
_TELLING = 10  # problems: fewer may have the same golds by chance
_PASSAGE_BYTES, _MOST_QUESTIONS = 200, 30  # a line that more problems share is an instruction or an example
log = logging.getLogger(__name__)


def pair_translations(rows: list[Checked], words: LanguageWords) -> None:
    """Where no id is in two languages, give translations one.

    Their ids differ only in naming the language, or the languages have the same golds in the same order.
    """
    golds = defaultdict[str, dict[str, object]](dict)
    for row in rows:
        golds[row["language"]].setdefault(row["id"], row["gold"])
    problems = [(code, identifier) for code, own in golds.items() for identifier in own]
    if len(golds) < 2 or len({identifier for _, identifier in problems}) < len(problems):
        return
    shared = {
        (code, identifier): words.without(identifier, code) or identifier for code, identifier in problems
    }
    stay_apart = len({(code, new) for (code, _), new in shared.items()}) == len(problems)
    if not stay_apart or len(set(shared.values())) == len(problems):
        shared = _by_golds(golds)
    if example := _rename(rows, shared):
        log.warning("Pairing translations, whose ids differ: %s. --pair-by id keeps the ids apart.", example)


def _by_golds(golds: dict[str, dict[str, object]]) -> _Renaming:
    firsts: dict[tuple[object, ...], list[str]] = {}
    shared: _Renaming = {}
    for code, own in golds.items():
        if len(own) >= _TELLING and len(set(own.values())) > 1:
            first = firsts.setdefault(tuple(own.values()), list(own))
            shared |= {(code, identifier): new for identifier, new in zip(own, first, strict=True)}
    return shared


def merge_repeats(rows: list[Checked]) -> None:
    """Make the ids that have one question samples of one problem, as when a tool repeats its data.

    A text that has several golds, or that stands in every row, does not tell the problem.
    """
    asked = defaultdict[tuple[str, str], dict[tuple[object, ...], list[Checked]]](lambda: defaultdict(list))
    for row in rows:
        if row.get("question"):
            asked[row["condition"], row["language"]][row["question"], row.get("cluster")].append(row)
    firsts = defaultdict(set)
    for (_, code), questions in asked.items():
        for same in questions.values():
            ids = {row["id"] for row in same}
            is_one = len(questions) > 1 and len({row["gold"] for row in same}) == 1
            first = min(ids, key=lambda identifier: (len(identifier), identifier))
            for identifier in ids:
                firsts[code, identifier].add(first if is_one else identifier)
    if example := _rename(rows, {problem: ids.pop() for problem, ids in firsts.items() if len(ids) == 1}):
        number_samples(rows)
        log.warning(
            "Ids that have one question are samples of one problem: %s. --pair-by id keeps them apart.",
            example,
        )


def _rename(rows: list[Checked], new: _Renaming) -> str | None:
    """Change the rows' ids, and say which changed, if any did."""
    changed = {problem: identifier for problem, identifier in new.items() if identifier != problem[1]}
    if not changed:
        return None
    for row in rows:
        row["id"] = changed.get((row["language"], row["id"]), row["id"])
    (code, old), identifier = next(iter(changed.items()))
    return f"{old!r} in {code} becomes {identifier!r}, and so on for {len(changed):,} ids"


def fill_clusters(rows: list[Checked]) -> None:
    """Give a row that records no `cluster` a digest of its passage, unless every problem has that one.

    Where only the whole question is known, its passage is its longest line, if a few problems share that.
    """
    alike = defaultdict(list)
    for row in rows:
        if "cluster" not in row:
            alike[row["condition"], row["language"]].append(row)
    for lacking in alike.values():
        texts = [row.get("passage") or _long_line(row.get("question")) for row in lacking]
        sizes = Counter(text for text, _ in set(zip(texts, (row["id"] for row in lacking), strict=True)))
        for row, text in zip(lacking, texts, strict=True):
            if text and len(sizes) > 1 and (row.get("passage") or 1 < sizes[text] <= _MOST_QUESTIONS):
                row["cluster"] = "passage-" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _long_line(question: str | None) -> str | None:
    line = max((question or "").split("\n"), key=len)
    return line if len(line.encode()) >= _PASSAGE_BYTES else None
