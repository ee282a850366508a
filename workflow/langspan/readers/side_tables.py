"""What is kept apart from the responses, and joined to them by id and language: `--golds`, `--questions`."""

import logging
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from langspan.corpora.problems import Form
from langspan.corpora.sources import fetch_problems, read_languages
from langspan.data.gold import Gold
from langspan.data.language_words import LanguageWords
from langspan.data.languages import language_code
from langspan.data.tables import Columns, Row, read_tables
from langspan.data.tables.columns import column_value
from langspan.errors import InputError, located
from langspan.readers import cells
from langspan.readers.options import Options
from langspan.readers.questions import last_turn, whole_question
from langspan.readers.source import Checked, ResponseColumns
from langspan.scoring.gold_column import Golds

_OTHER_CORPUS = 0.1  # of the golds differing; a later version of a corpus may have mended a few
log = logging.getLogger(__name__)


class Known(NamedTuple):
    """What a side table has of one problem, and `where`."""

    id: str
    where: str
    gold: Gold
    question: str | None
    passage: str = ""


class SideTable:
    """Problems by id and language. One without a language serves for all."""

    def __init__(self, words: LanguageWords) -> None:
        self._words, self._problems = words, dict[str, dict[str | None, Known]]()

    def add(self, language: str | None, known: Known) -> None:
        if self._problems.setdefault(known.id, {}).setdefault(language, known).gold != known.gold:
            raise InputError(f"id {known.id!r} has another gold answer in an earlier row")

    def find(self, identifier: str, language: str) -> Known | None:
        """The problem of this id, or else of the id less its language: `7` for `de_7`."""
        bare = identifier if identifier.isdecimal() else self._words.without(identifier, language)
        found = (
            self._problems.get(name, {}).get(code) for name in (identifier, bare) for code in (language, None)
        )
        return next(filter(None, found), None)

    def language(self, identifier: str) -> str | None:
        """The language of an id that the table has in only one."""
        languages = list(self._problems.get(identifier, ()))
        return languages[0] if len(languages) == 1 else None


class _KeyColumns(Columns):
    USUAL: ClassVar[Mapping[str, tuple[str, ...]]] = {
        **{name: ResponseColumns.USUAL[name] for name in ("id", "language")},
        "gold": (*ResponseColumns.USUAL["gold"], "answer", "answers"),
        "question": ResponseColumns.USUAL["question"],
    }

    def required(self, found: Collection[str]) -> tuple[str, ...]:
        return ("id", "gold")

    def advice(self, name: str) -> str:
        return "The table of --golds needs the columns id and gold; --gold-column names the second."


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
    key = SideTable(options.words)
    columns = _KeyColumns({"gold": options.gold_column} if options.gold_column else {})
    for table in read_tables(path, columns, options.encoding):
        rows = [row for row in columns.rows(path, table.records) if _is_in(row.record, labels)]
        golds = gold_reader(rows, options, table.continental)
        for place, fields, record in rows:
            with located(where := f"{path}, {place}"):
                written = cells.label(fields["language"], "language") if "language" in fields else None
                question = whole_question(last_turn(fields.get("question")), record)
                known = Known(cells.label(fields["id"], "id"), where, golds.read(fields["gold"]), question)
                key.add(language_code(written, options.known_languages) if written else None, known)
    return key


def _is_in(record: Mapping[str, Any], labels: Mapping[str, str]) -> bool:
    values = ((column_value(record, name), label) for name, label in labels.items())
    return all(value is None or str(value).strip() == label for value, label in values)


@located("--questions")
def add_questions(rows: list[Checked], source: str, options: Options) -> None:
    """Add the corpus's question and passage to each row. Other golds show a wrong corpus."""
    languages = list(dict.fromkeys(row["language"] for row in rows))
    fetch_problems(source, languages)
    form = Form(
        answered=False,
        task=options.default_task,
        pair_by=options.pair_by or "id",
        decimal_mark=options.decimal_mark,
        first_option=options.first_option,
    )
    corpus = SideTable(options.words)
    problems = [problem for each in read_languages(source, languages, form) for problem in each]
    for problem in problems:
        known = Known(problem.id, problem.where, problem.answer, problem.question, problem.passage)
        corpus.add(problem.language, known)
    joined = [(row, corpus.find(row["id"], row["language"])) for row in rows]
    found = [(row, own) for row, own in joined if own]
    if not found:
        raise InputError(
            f"no id of the responses, such as {rows[0]['id']!r}, is in {source}, whose first is "
            f"{problems[0].id!r}. Name the corpus's ids with --id-column (in a log, as doc.id), or for rows "
            "in its order give --pair-by order."
        )
    _check_golds({own: row["gold"] for row, own in found if None not in (own.gold, row["gold"])}, source)
    if lacking := [row for row, own in joined if not own]:
        log.warning(
            "%s has no question for %d of %d responses, such as id %r in %s.",
            *(source, len(lacking), len(rows), lacking[0]["id"], lacking[0]["language"]),
        )
    for row, own in found:
        row |= {"question": own.question, "passage": own.passage}


def _check_golds(theirs: Mapping[Known, Gold], source: str) -> None:
    if differing := [known for known, gold in theirs.items() if not _agree(known.gold, gold)]:
        first = differing[0]
        fault = (
            f"{len(differing):,} of {len(theirs):,} problems have another gold answer in {source}: "
            f"id {first.id!r} has {first.gold!r:.40} in {first.where}, "
            f"and {theirs[first]!r:.40} with its response"
        )
        if len(differing) > _OTHER_CORPUS * len(theirs):
            raise InputError(f"{fault}. It is another corpus, or its ids are others.")
        log.warning("%s. The responses' own are used.", fault)


def _agree(one: Gold, other: Gold) -> bool:
    if isinstance(one, tuple) and isinstance(other, tuple):
        return not set(one).isdisjoint(other)
    return one == other
