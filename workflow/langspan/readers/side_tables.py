"""What is kept apart from the responses, and joined to them by id and language: `--golds`, `--questions`."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from langspan.corpora.problems import Form, Problem, warn_once
from langspan.corpora.sources import fetch_problems, read_languages
from langspan.data.language_words import LanguageWords
from langspan.data.tables.columns import Columns, Row, column_value
from langspan.data.tables.formats import read_tables
from langspan.errors import InputError, located, log
from langspan.readers import cells
from langspan.readers.options import Options
from langspan.readers.questions import last_turn, whole_question
from langspan.readers.source import USUAL
from langspan.scoring.gold_column import Golds

SideTable = dict[str, dict[str, Problem]]  # by id, then by language; an empty language serves for all
_KEY = {name: USUAL[name] for name in ("id", "language", "question")}
_KEY["gold"] = (*USUAL["gold"], "answer", "answers")
_KEY_ADVICE = "The table of --golds needs the columns id and gold; --gold-column names the second."
_OTHER_CORPUS = 0.1  # of the golds differing; a later version of a corpus may have mended a few


def find(table: SideTable, identifier: str, language: str, words: LanguageWords) -> Problem | None:
    """The problem of this id, or else of the id less its language: `7` for `de_7`."""
    bare = identifier if identifier.isdecimal() else words.without(identifier, language)
    found = (table.get(name, {}).get(code) for name in (identifier, bare) for code in (language, ""))
    return next(filter(None, found), None)


def gold_reader(rows: list[Row], options: Options, continental: bool, mark: str | None = None) -> Golds:
    """The reader of these rows' gold answers. `mark` is their decimal mark, if it is known without asking."""
    return Golds(
        (row.fields.get("gold") for row in rows),
        options.default_task,
        decimal_mark=mark or options.decimal_mark,
        first_option=options.first_option,
        continental=continental,
        column=options.gold_column or "",
    )


def answer_key(path: Path, options: Options, labels: Mapping[str, str]) -> SideTable:
    """The table of `--golds`. Where it has group columns, only the rows with these `labels` are read."""
    named = {"gold": options.gold_column} if options.gold_column else {}
    columns = Columns(_KEY, ("id", "gold"), lambda _: _KEY_ADVICE, named, encoding=options.encoding)
    key: SideTable = {}
    for table in read_tables(path, columns):
        rows = [row for row in columns.rows(path, table.records) if _is_in(row.record, labels)]
        golds = gold_reader(rows, options, table.continental)
        for where, fields, record in rows:
            with located(where):
                written = cells.label(fields["language"], "language") if "language" in fields else ""
                code = written and options.code(written)
                question = whole_question(last_turn(fields.get("question")), record) or ""
                identifier, gold = cells.label(fields["id"], "id"), golds.read(fields["gold"])
                problem = Problem(path, where, code, identifier, question, gold)
                if key.setdefault(identifier, {}).setdefault(code, problem).answer != gold:
                    raise InputError(f"id {identifier!r} has another gold answer in an earlier row")
    return key


def _is_in(record: Mapping[str, Any], labels: Mapping[str, str]) -> bool:
    values = ((column_value(record, name), label) for name, label in labels.items())
    return all(value is None or str(value).strip() == label for value, label in values)


@located("--questions")
def with_corpus(rows: pl.DataFrame, source: str, options: Options) -> pl.DataFrame:
    """The rows with the corpus's question and passage. Other golds show a wrong corpus."""
    languages = rows["language"].unique(maintain_order=True).to_list()
    fetch_problems(source, languages)
    warn_once.cache_clear()  # in Python, each call's result has its own notes
    form = Form(
        answered=False,
        task=options.default_task,
        pair_by=options.pair_by or "id",
        decimal_mark=options.decimal_mark,
        first_option=options.first_option,
    )
    corpus: SideTable = {}
    for problem in chain.from_iterable(read_languages(source, languages, form)):
        corpus.setdefault(problem.id, {})[problem.language] = problem
    asked = rows.select("id", "language").rows()
    found = [find(corpus, identifier, language, options.words) for identifier, language in asked]
    if not any(found):
        raise InputError(
            f"no id of the responses, such as {asked[0][0]!r}, is in {source}, whose first is "
            f"{next(iter(corpus))!r}. Name the corpus's ids with --id-column (in a log, as doc.id), or for "
            "rows in its order give --pair-by order."
        )
    golds = zip(found, rows["gold"].to_list(), strict=True)
    _check_golds({own: gold for own, gold in golds if own and None not in (own.answer, gold)}, source)
    if None in found:
        log.warning(
            "%s has no question for %d of %d responses, such as id %r in %s.",
            *(source, found.count(None), len(found), *asked[found.index(None)]),
        )
    texts = {name: [own and getattr(own, name) for own in found] for name in ("question", "passage")}
    return rows.update(pl.DataFrame(texts))


def _check_golds(theirs: Mapping[Problem, Any], source: str) -> None:
    def agree(ours: Any, gold: Any) -> bool:
        return not set(ours).isdisjoint(gold) if isinstance(gold, list) else bool(ours == gold)

    differing = [problem for problem, gold in theirs.items() if not agree(problem.answer, gold)]
    if differing:
        first = differing[0]
        fault = (
            f"{len(differing):,} of {len(theirs):,} problems have another gold answer in {source}: "
            f"id {first.id!r} has {first.answer!r:.40} in {first.where}, "
            f"and {theirs[first]!r:.40} with its response"
        )
        if len(differing) > _OTHER_CORPUS * len(theirs):
            raise InputError(f"{fault}. It is another corpus, or its ids are others.")
        log.warning("%s. The responses' own are used.", fault)
