"""The problems' texts from a corpus, for responses that were saved without them: `--questions`."""

import logging

from langspan.corpora.problems import Form, Problem
from langspan.corpora.sources import PINNED, corpus_files, read_languages
from langspan.data import downloads
from langspan.data.gold import Gold
from langspan.errors import InputError
from langspan.readers.rows import Checked
from langspan.readers.source import Layout

_OTHER_CORPUS = 0.1  # of the golds differing; a later version of a corpus may have mended a few
log = logging.getLogger(__name__)


def add_questions(rows: list[Checked], source: str, layout: Layout) -> None:
    """Add the corpus's question and passage, by id and language. Other golds show a wrong corpus."""
    asked = list(dict.fromkeys(row["language"] for row in rows))
    problems = {(p.id, p.language): p for p in _problems(source, asked, layout)}
    keys = [(row["id"], row["language"]) for row in rows]
    found = [
        problems.get((id, code)) or problems.get((layout.words.without(id, code), code)) for id, code in keys
    ]
    if not any(found):
        raise InputError(
            f"--questions: no id of the responses, such as {rows[0]['id']!r}, is in {source}, whose "
            f"first is {next(iter(problems))[0]!r}. Name the corpus's ids with --id-column (in a log, as "
            "doc.id), or for rows in its order give --pair-by order."
        )
    _check_golds(rows, found, source)
    if lacking := found.count(None):
        identifier, language = keys[found.index(None)]
        log.warning(
            "%s has no question for %d of %d responses, such as id %r in %s.",
            *(source, lacking, len(found), identifier, language),
        )
    for row, problem in zip(rows, found, strict=True):
        if problem:
            row |= {"question": problem.question, "passage": problem.passage}


def _problems(source: str, languages: list[str], layout: Layout) -> list[Problem]:
    form = Form(
        answered=False,
        task=layout.task,
        pair_by=layout.pair_by or "id",
        decimal_mark=layout.decimal_mark,
        first_option=layout.first_option,
    )
    try:
        for file in corpus_files(source, languages)[0] if source in PINNED else ():
            downloads.fetch(source, file.name, file)
        return [problem for each in read_languages(source, languages, form) for problem in each]
    except InputError as error:
        raise InputError(f"--questions: {error}") from None


def _check_golds(rows: list[Checked], found: list[Problem | None], source: str) -> None:
    pairs = zip(found, (row["gold"] for row in rows), strict=True)
    known = {p: gold for p, gold in pairs if p and p.answer is not None and gold is not None}
    if differing := [problem for problem, gold in known.items() if not _agree(problem.answer, gold)]:
        first = differing[0]
        fault = (
            f"{len(differing):,} of {len(known):,} problems have another gold answer in {source}: "
            f"id {first.id!r} has {first.answer!r:.40} in {first.where}, "
            f"and {known[first]!r:.40} with its response"
        )
        if len(differing) > _OTHER_CORPUS * len(known):
            raise InputError(f"--questions: {fault}. It is another corpus, or its ids are others.")
        log.warning("%s. The responses' own are used.", fault)


def _agree(answer: Gold, gold: object) -> bool:
    if isinstance(answer, tuple) and isinstance(gold, tuple):
        return not set(answer).isdisjoint(gold)
    return answer == gold
