"""From sources to one table: every value is read here, and a fault is named with its file and row."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import count, repeat
from typing import Any

import polars as pl

from langspan.data.gold import Gold
from langspan.data.tables.columns import Row
from langspan.data.tables.damage import warn_of_damage
from langspan.errors import InputError, located, log
from langspan.readers import cells
from langspan.readers.groups import POOLED, pooling_labels
from langspan.readers.options import Options
from langspan.readers.questions import last_turn, passage_of, whole_question
from langspan.readers.side_tables import SideTable, find, gold_reader
from langspan.readers.source import Source, advice
from langspan.readers.stored import stored_scores
from langspan.scoring.grades import GRADE, with_joint
from langspan.scoring.notes import RANKED
from langspan.scoring.reasoning import all_marks, opening_at, split
from langspan.scoring.reasoning_ends import looks_finished
from langspan.scoring.tasks import TASKS

Checked = dict[str, Any]  # one response, with its values read
_ALWAYS = ("id", "language", "condition", "gold", "response", "truncated", "reasoning_open", "source")
_TEXTS = ("seed", "prompt", "question", "reasoning", "stop_strings", "rule", "check", "forced_prefix")
_WORKING = ("part", "given", "seed_word", "run", "turn", "passage", "file", *POOLED.values())


def checked_rows(sources: Sequence[Source], options: Options, key: SideTable) -> pl.DataFrame:
    """A row for each response, with every column that later steps use. `key` is the table of `--golds`.

    `part` numbers the sources. A `cluster` is empty, and not null, where the file has no such column.
    """
    rows = [row for part, source in enumerate(sources) for row in _Reader(source, options, key).rows(part)]
    task = options.default_task
    schema: dict[str, Any] = (
        dict.fromkeys((*_ALWAYS, *_TEXTS, "cluster", "missing", *_WORKING), pl.String)
        | dict(TASKS[task].score_schema)
        | dict.fromkeys(("truncated", "reasoning_open", "log_correct"), pl.Boolean)
        | {"gold": TASKS[task].gold_type, "part": pl.Int64}
    )
    if any(row.get("found_by") == GRADE for row in rows):
        schema["correct"] = pl.Float64
    del schema["joint"]  # it is worked out anew
    present = set().union(*rows)
    columns = {name: list(map(dict.get, rows, repeat(name))) if name in present else None for name in schema}
    return pl.DataFrame(columns, schema).with_columns(task=pl.lit(task))


def finished(rows: pl.DataFrame) -> pl.DataFrame:
    """The table without the columns that only reading needed, or that no file filled."""
    rows = rows.drop(_WORKING).with_columns(pl.col("reasoning_open").fill_null(False))
    rows = rows.select(column for column in rows if column.name in _ALWAYS or column.count())
    if "seed" in rows and rows["seed"].str.contains(r"^(0|-?[1-9][0-9]{0,17})$").all():
        rows = rows.cast({"seed": pl.Int64})
    rows = with_joint(rows) if "correct" in rows and "faithful" in rows else rows
    return rows.select(pl.exclude("task"), "task")


class _Reader:
    """Reads a source's rows in order, with what the whole file shows of its golds and languages."""

    def __init__(self, source: Source, options: Options, key: SideTable) -> None:
        self.source, self.options, self.key, self.scale = source, options, key, options.grade_range
        is_as_written = source.kind == "scores" and not source.continental
        self.golds = gold_reader(source.rows, options, source.continental, "." if is_as_written else None)
        self.has = {name for row in source.rows for name in row.fields}
        self.has_reasoning = any(cells.reasoning(row.fields.get("reasoning")) for row in source.rows)
        self.positions = defaultdict[tuple[object, ...], Iterator[int]](count)
        self.language, self.code = options.language or source.language, cache(options.code)
        unknown = [] if self.language else [row for row in source.rows if "language" not in row.fields]
        ids = [str(row.fields.get("id")) for row in unknown]
        self.in_ids = dict(zip(ids, options.words.by_contrast(ids), strict=True))
        if any(self.in_ids.values()):
            log.warning("Taking the language from the ids.")

    def rows(self, part: int) -> list[Checked]:
        source, options, rows = self.source, self.options, list[Checked]()
        if (named := options.columns.get("cluster")) and "cluster" not in self.has:
            raise InputError(f"{source.path}: no sample has {named!r}. In a log, name it as in doc.title.")
        known = {"part": part, "given": source.given, "seed_word": source.seed_word}
        for row, labels in zip(source.rows, pooling_labels(source, options), strict=True):
            with located(row.where):
                problem = {**known, **labels, **self._problem(row), **self._setting(row)}
                samples = _unlisted(row.fields) if options.samples else [row.fields]
                rows += (problem | self._outcome(row, fields) for fields in samples)
        if source.kind == "text":
            _warn(source, options, rows)
            _check_closings(source, options, rows)
        return rows

    def _problem(self, row: Row) -> Checked:
        """Which problem a row answers, under which condition, and its gold answer."""
        fields, options = row.fields, self.options
        written = "" if options.pair_by == "order" else cells.label(fields["id"], "id")
        language, seed = self._language(row, written), cells.optional_label(fields, "seed")
        condition = cells.label(fields.get("condition"), "condition") if "condition" in self.has else None
        run = row.record.get("run") if self.source.study else None
        written = written or str(next(self.positions[condition, language, seed, run]))
        problem = {"id": written, "language": language, "condition": condition, "seed": seed, "run": run}
        if options.pair_by == "id-without-language":
            problem["id"] = options.words.without(written, language) or written
        question = whole_question(last_turn(fields.get("question")), row.record)
        if not options.golds:
            return problem | {"gold": self._gold(row), "question": question}
        if not (known := find(self.key, written, language, options.words)):
            raise InputError(f"{options.golds} has no gold answer for id {written!r} in {language}")
        return problem | {"gold": known.answer, "question": question or known.question or None}

    def _setting(self, row: Row) -> Checked:
        """Where a row stands, how its problem was asked, and how it ended."""
        fields = row.fields
        setting: Checked = {"source": row.where, "truncated": cells.truncated(fields)}
        setting["passage"] = fields.get("passage") or passage_of(row.record)
        setting["cluster"] = cells.optional_label(fields, "cluster") if "cluster" in fields else ""
        if self.source.kind != "scores":
            setting |= {name: cells.shown(fields.get(name)) for name in ("prompt", "stop_strings")}
            setting["turn"] = last_turn(fields.get("turn") or fields.get("prompt"))
        if self.source.kind == "text":
            setting["reasoning_open"] = self._opened(fields, setting["prompt"])
            setting["forced_prefix"] = cells.shown(fields.get("forced_prefix"))
            setting["response_language"] = cells.optional_label(fields, "response_language")
        return setting

    def _outcome(self, row: Row, fields: dict[str, Any]) -> Checked:
        """One response or its stored score, the user's verdict, and what can be set beside our own."""
        options, missing = self.options, cells.missing(fields)
        outcome: Checked = {
            "missing": missing,
            "check": cells.shown(fields.get("check")),
            "log_correct": cells.verdict(fields.get("log_correct")) if options.needs_gold else None,
        }
        if (options.correct_column or "correct" in fields) and not missing:
            outcome |= cells.judgement(fields.get("correct"), self.scale)
        if self.source.kind == "scores":
            return stored_scores(self.source, row, options.default_task, outcome)
        if self.source.kind == "ranked":
            return {"found_by": "given", "cause": RANKED} | outcome
        response = "" if missing else cells.response(fields["response"])
        return outcome | {"response": response, "reasoning": cells.reasoning(fields.get("reasoning"))}

    def _language(self, row: Row, identifier: str) -> str:
        if "language" in row.fields and not (self.options.language and self.source.kind != "scores"):
            return self.code(cells.label(row.fields["language"], "language"))
        in_key = list(self.key.get(identifier, ()))
        sole = in_key[0] if len(in_key) == 1 else None
        if written := self.language or sole or self.in_ids.get(str(row.fields.get("id"))):
            return self.code(written)
        raise InputError("no language is recorded. Give --language-column, or --language")

    def _gold(self, row: Row) -> Gold:
        if self.options.needs_gold and self.source.kind == "text":
            if "gold" not in row.fields:
                raise InputError(f"no gold answer. {advice('gold')}")
            return self.golds.read(row.fields["gold"])
        with suppress(InputError):  # nothing is scored against it, but it shows a wrong pairing
            return self.golds.read(row.fields.get("gold"))
        return None

    def _opened(self, fields: dict[str, Any], prompt: str | None) -> bool | None:
        """What the user says, or else the row's own column, or else its prompt. None if nothing says."""
        said = cells.flag(fields.get("reasoning_open"), "reasoning_open")
        if self.options.reasoning_open is not None:
            return self.options.reasoning_open
        if said is not None or self.has_reasoning or not prompt:
            return said
        return None if opening_at(prompt, self.options.reasoning_marks) is None else True


def _unlisted(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """The fields of each response in a row that may list several. An empty list is one missing response."""
    if not isinstance(responses := fields.get("response"), list):
        return [fields]
    size = len(responses)
    lists = {name: value for name, value in fields.items() if isinstance(value, list) and len(value) == size}
    each = [fields | {name: value[n] for name, value in lists.items()} for n in range(size)]
    return each or [{"response": None}]


def _warn(source: Source, options: Options, rows: list[Checked]) -> None:
    """Say what in a file changes its result without being plain to see."""
    warn_of_damage([(row["source"], row["response"]) for row in rows])
    reasons = {str(row.fields.get("finish_reason")) for row in source.rows if "truncated" not in row.fields}
    if unknown := [r for r in reasons if cells.cut_off(r) is None and not cells.is_blank(r)]:
        log.warning("%s: truncation is unknown where the finish reason is %.40r.", source.path, min(unknown))
    recorded = {str(row.fields["language"]) for row in source.rows if "language" in row.fields}
    if options.language and any(options.words.code(code) != rows[0]["language"] for code in recorded):
        log.warning("--language %s replaces the language that the files record.", options.language)
    if any(row["response_language"] for row in rows):
        log.warning("The column of response languages replaces our identification where it is filled.")


def _check_closings(source: Source, options: Options, rows: list[Checked]) -> None:
    """Where prompts open reasoning that no response closes, it was removed, or else all were cut off."""
    if options.reasoning_open is not None or not all(row["reasoning_open"] and row["prompt"] for row in rows):
        return
    if any(split(row["response"], True, options.reasoning_marks).closed for row in rows):
        return
    if 2 * sum(row["truncated"] is False and not row["stop_strings"] for row in rows) > len(rows):
        for row in rows:
            row["reasoning_open"] = row["truncated"]
        log.warning("%s: the reasoning was not saved, so a finished response is the reply.", source.path)
    else:
        log.warning(
            "%s: every prompt ends inside reasoning and no response closes it, so none has a reply. "
            "If the reasoning was removed before the responses were saved, give --no-reasoning-open.",
            source.path,
        )


def with_open_reasoning(rows: pl.DataFrame, marks: tuple[str, str] | None) -> pl.DataFrame:
    """Mark the responses that were cut off inside reasoning, though neither they nor their prompts say so.

    That is where most finished responses of their condition have reasoning that they did not open themselves:
    a chat template that was not saved opened it.
    """
    openings, votes = tuple(pair.open for pair in all_marks(marks)), list[int | None]()
    known = rows.select("response", pl.col("reasoning").is_not_null(), "truncated", "reasoning_open")
    for text, has_reasoning, cut, said in known.iter_rows():
        if not text or said is not None:
            votes.append(0)
        elif has_reasoning or split(text, False, marks).closed is not None:
            votes.append(0 if text.lstrip().startswith(openings) else 1)
        else:  # a finished one speaks against such a template, and one that was cut off has no vote
            votes.append(None if cut or (cut is None and not looks_finished(text)) else -1)
    voted = rows.select("condition", vote=pl.Series(votes, dtype=pl.Int64))
    unclosed = voted.select(pl.col("vote").is_null() & (pl.sum("vote").over("condition") > 0))["vote"]
    if unclosed.any():
        log.warning(
            "The model reasons before it replies, so a response that stops short of a closing mark is read "
            "as unclosed reasoning. --no-reasoning-open reads it as the reply."
        )
    return rows.with_columns(reasoning_open=pl.col("reasoning_open") | unclosed)
