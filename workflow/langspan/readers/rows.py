"""Checking one source's rows: every value is read here, and a fault is named with its file and row."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from langspan.data.gold import Gold
from langspan.data.languages import language_code
from langspan.data.tables import Row
from langspan.data.tables.damage import warn_of_damage
from langspan.errors import InputError, located
from langspan.readers import cells
from langspan.readers.options import Options
from langspan.readers.questions import last_turn, passage_of, whole_question
from langspan.readers.side_tables import SideTable, gold_reader
from langspan.readers.source import Checked, Source
from langspan.readers.stored import stored_scores
from langspan.scoring.notes import RANKED
from langspan.scoring.reasoning import all_marks, opening_at, split
from langspan.scoring.reasoning_ends import looks_finished

log = logging.getLogger(__name__)


def checked_rows(source: Source, options: Options, key: SideTable | None) -> list[Checked]:
    """A row for each response. `key` is the table of `--golds`."""
    if (named := options.columns.get("cluster")) and not any("cluster" in row.fields for row in source.rows):
        raise InputError(
            f"{source.path}: no sample has {named!r}. In a log, --cluster-column is like doc.title."
        )
    reader = _Reader(source, options, key)
    checked: list[Checked] = []
    for row in source.rows:
        with located(where := f"{source.path}, {row.place}"):
            checked += (sample | {"source": where, "record": row.record} for sample in reader.samples(row))
    if source.kind == "text":
        _warn(source, options, checked)
        _check_closings(source, options, checked)
    return checked


class _Reader:
    """Reads a source's rows in order, with what the whole file shows of its golds and languages."""

    def __init__(self, source: Source, options: Options, key: SideTable | None) -> None:
        self.source, self.options, self.key = source, options, key
        is_as_written = source.kind == "scores" and not source.continental
        self.golds = gold_reader(source.rows, options, source.continental, "." if is_as_written else None)
        self.has_conditions = any("condition" in row.fields for row in source.rows)
        self.has_reasoning = any(cells.reasoning(row.fields.get("reasoning")) for row in source.rows)
        self.language, self.codes = options.language or source.language, dict[str, str]()
        self.positions = Counter[tuple[object, ...]]()
        unknown = [] if self.language else [row for row in source.rows if "language" not in row.fields]
        ids = [str(row.fields.get("id")) for row in unknown]
        self.in_ids = dict(zip(ids, options.words.by_contrast(ids), strict=True))
        if any(self.in_ids.values()):
            log.warning("Taking the language from the ids.")

    def samples(self, row: Row) -> Iterator[Checked]:
        fields, scale = row.fields, self.options.grade_range
        problem = self._problem(row)
        truncated = cells.flag(fields.get("truncated"), "truncated")
        problem["truncated"] = cells.cut_off(fields.get("finish_reason")) if truncated is None else truncated
        if self.source.kind == "scores":
            scores = stored_scores(self.source, row, self.options.default_task, scale)
            yield problem | scores | self._checks(fields)
            return
        problem |= {name: cells.shown(fields.get(name)) for name in ("prompt", "stop_strings")}
        problem["turn"] = last_turn(fields.get("turn") or fields.get("prompt"))
        if self.source.kind == "ranked":
            verdict = cells.judgement(fields["correct"], scale)
            yield problem | {"found_by": "given", "cause": RANKED} | verdict | self._checks(fields)
            return
        problem["reasoning_open"] = self._opened(fields, problem["prompt"])
        problem["forced_prefix"] = cells.shown(fields.get("forced_prefix"))
        problem["response_language"] = cells.optional_label(fields, "response_language")
        listed = self.options.samples and isinstance(fields["response"], list)
        for own in _unlisted(fields) if listed else [fields]:
            missing = cells.missing(own)
            sample: Checked = {
                "missing": missing,
                "response": "" if missing else cells.response(own["response"]),
                "reasoning": cells.reasoning(own.get("reasoning")),
            }
            if self.options.correct_column and not missing:
                sample |= cells.judgement(own.get("correct"), scale)
            yield problem | sample | self._checks(own)

    def _checks(self, fields: dict[str, Any]) -> Checked:
        """The cell of `--check-column`, as text, and the log's own verdict where we reach one of our own."""
        value, logged = fields.get("check"), fields.get("log_correct") if self.options.needs_gold else None
        return {
            "check": cells.shown(value[0] if isinstance(value, list) and len(value) == 1 else value),
            "log_correct": cells.logged_verdict(logged),
        }

    def _problem(self, row: Row) -> Checked:
        """Which problem a row answers, under which condition, and its gold answer."""
        fields, options = row.fields, self.options
        written = None if options.pair_by == "order" else cells.label(fields["id"], "id")
        language = self._language(row, written or "")
        condition = cells.label(fields.get("condition"), "condition") if self.has_conditions else None
        seed = cells.optional_label(fields, "seed")
        run = row.record.get("run") if self.source.study else None
        if written is None:
            written = str(self.positions[condition, language, seed, run])
            self.positions[condition, language, seed, run] += 1
        identifier = written
        if options.pair_by == "id-without-language":
            identifier = options.words.without(written, language) or written
        problem = {"id": identifier, "language": language, "condition": condition, "seed": seed, "run": run}
        if "cluster" in fields:
            problem["cluster"] = cells.optional_label(fields, "cluster")
        problem["passage"] = fields.get("passage") or passage_of(row.record)
        question = whole_question(last_turn(fields.get("question")), row.record)
        if self.key is None:
            return problem | {"gold": self._gold(row), "question": question}
        if (known := self.key.find(written, language)) is None:
            raise InputError(f"{options.golds} has no gold answer for id {written!r} in {language}")
        return problem | {"gold": known.gold, "question": question or known.question}

    def _language(self, row: Row, identifier: str) -> str:
        if "language" in row.fields and not (self.options.language and self.source.kind != "scores"):
            written = cells.label(row.fields["language"], "language")
        elif found := (
            self.language
            or (self.key and self.key.language(identifier))
            or self.in_ids.get(str(row.fields.get("id")))
        ):
            written = found
        else:
            raise InputError(
                "no language is recorded. Name its column with --language-column, or give --language"
            )
        if written not in self.codes:
            try:
                self.codes[written] = language_code(written, self.options.known_languages)
            except InputError as error:
                raise InputError(f"{error}; --languages adds others") from None
        return self.codes[written]

    def _gold(self, row: Row) -> Gold:
        if self.options.needs_gold and self.source.kind == "text":
            if "gold" not in row.fields:
                raise InputError(f"no gold answer. {self.options.table_columns.advice('gold')}")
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


def find_open_reasoning(rows: list[Checked], options: Options) -> None:
    """Mark the responses that were cut off inside reasoning, though neither they nor their prompts say so.

    That is where most finished responses of their condition have reasoning that they did not open themselves:
    a chat template that was not saved opened it.
    """
    openings = tuple(marks.open for marks in all_marks(options.reasoning_marks))
    reasoned, cut = Counter[str](), defaultdict(list)
    for row in rows:
        text, condition = row.get("response"), row["condition"]
        if not text or row["reasoning_open"] is not None:
            continue
        if row["reasoning"] or split(text, False, options.reasoning_marks).closed is not None:
            reasoned[condition] += not text.lstrip().startswith(openings)
        elif row["truncated"] or (row["truncated"] is None and not looks_finished(text)):
            cut[condition].append(row)
        else:
            reasoned[condition] -= 1
    unclosed = [row for condition, own in cut.items() if reasoned[condition] > 0 for row in own]
    for row in unclosed:
        row["reasoning_open"] = True
    if unclosed:
        log.warning(
            "The model reasons before it replies, so a response that stops short of a closing mark is read "
            "as unclosed reasoning. --no-reasoning-open reads it as the reply."
        )


def _unlisted(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """The fields of each response in a row that lists several. An empty list is one missing response."""
    count = len(fields["response"])
    lists = {name: value for name, value in fields.items() if isinstance(value, list) and len(value) == count}
    return [fields | {name: value[n] for name, value in lists.items()} for n in range(count)] or [
        {"response": None}
    ]


def _warn(source: Source, options: Options, rows: list[Checked]) -> None:
    """Say what in a file changes its result without being plain to see."""
    prefix = f"{source.path}, "
    warn_of_damage(source.path, [(row["source"].removeprefix(prefix), row["response"]) for row in rows])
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
    if (
        options.reasoning_open is None
        and all(row["reasoning_open"] and row["prompt"] for row in rows)
        and not any(split(row["response"], True, options.reasoning_marks).closed for row in rows)
    ):
        finished = [row["truncated"] is False and not row["stop_strings"] for row in rows]
        if 2 * sum(finished) > len(rows):
            for row in rows:
                row["reasoning_open"] = row["truncated"]
            log.warning("%s: the reasoning was not saved, so a finished response is the reply.", source.path)
        else:
            log.warning(
                "%s: every prompt ends inside reasoning and no response closes it, so none has a reply. "
                "If the reasoning was removed before the responses were saved, give --no-reasoning-open.",
                source.path,
            )
