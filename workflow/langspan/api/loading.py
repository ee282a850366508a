"""From responses to scored rows, group by group: read them, pair them, score them, settle the doubts."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from langspan.api.frames import UNRECORDED, as_groups, with_own_columns
from langspan.api.given import Given, files, sources
from langspan.data.series import by_condition
from langspan.data.tables.files import validated
from langspan.errors import InputError, located, log
from langspan.readers.groups import naming_group
from langspan.readers.options import Options
from langspan.readers.pairing import baseline_name, paired
from langspan.readers.responses import read_groups
from langspan.scoring import SCORE_COLUMNS, score_table
from langspan.scoring.grades import is_graded
from langspan.scoring.notes import RANKED
from langspan.scoring.notes import notes as notes_on
from langspan.scoring.reasoning import checked_marks
from langspan.scoring.tasks import TASKS
from langspan.statistics.groups import Group, together
from langspan.terminal import inert

if TYPE_CHECKING:
    from langspan.models.reader.stored import Reader

_TEXTS = ("response", "prompt", "question", "reasoning", "seed", "rule")
_USERS = ("response_language", "correct", "found_by")  # a user's own labels; the last marks grades
_UNSCORED = pl.col("response").is_not_null() & pl.col("rule").is_null()


@dataclass(frozen=True)
class Loaded:
    """Scored groups. `rule` is that of the options, or of stored scores.

    `notes` are all the warnings on the way. Those of `left_out` say which rows have no partner.
    """

    groups: list[Group]
    rule: str
    notes: list[str]
    left_out: list[str]
    options: Options

    @cached_property
    def scores(self) -> pl.DataFrame:
        return together(self.groups)

    def scoring_notes(self) -> list[str]:
        """Why scores are low, or mean less than they seem to."""
        return [own.about(note) for own in self.groups for note in notes_on(own.scores, self.rule, own.task)]


def load(given: list[Given], options: Options, *, common: bool = False, **how: bool) -> Loaded:
    """Read and score responses. With a baseline, conditions that lack problems need `common`.

    `how` is as for `read_given`.
    """
    reader, left_out = chosen_reader(options), list[str]()
    with noting() as notes:
        groups, options = read_given(given, options, **how)
        groups = [group.with_scores(_with_every_column(group)) for group in groups]
        rule = _rule(groups, options.rule or "robust")
        if options.baseline is not None:
            groups, left_out = _matched(groups, options, common)
            notes += left_out
        if not reader and any(map(_needs_judge, groups)):
            raise InputError(
                "The task judged needs a judge: give --reader and --reader-model, or your own grades with "
                "--correct-column and --correct-range. For the language alone, give --task none."
            )
        groups = [group.with_scores(_scored(group, rule, options)) for group in groups]
        if reader:
            groups = [group.with_scores(_settled(group, reader, options)) for group in groups]
    return Loaded(groups, rule, notes, left_out, options)


def read_given(
    given: list[Given], options: Options, *, trusting: bool = False, own_columns: bool = False
) -> tuple[list[Group], Options]:
    """The groups of responses, and the options that they are read with.

    `trusting` is as for `as_groups`. With `own_columns`, those that play no part are kept too.
    """
    checked_marks(options.reasoning_marks)
    if options.check_column and options.correct_column:
        raise InputError("--correct-column replaces the readings that --check-column checks: give only one.")
    if read_already := as_groups(given, options, trusting=trusting):
        return read_already
    groups = read_groups(found := sources(given, options), options)
    return with_own_columns(groups, found) if own_columns else groups, options


def chosen_reader(options: Options) -> "Reader | None":
    """The chat model that the options name, if they name one. Nothing is sent to it yet."""
    named = {"model": options.reader_model, "api_key_variable": options.reader_key_variable}
    if (address := options.reader) is None:
        if any(named.values()):
            raise InputError("--reader-model and --reader-key-variable go only with --reader.")
        return None
    from langspan.models.reader.stored import Reader
    from langspan.study.files import read_config
    from langspan.study.server import ServerSettings

    if "://" not in address and not Path(address).is_file():
        raise InputError(f"--reader {address} is no file, and no address such as http://localhost:8000/v1.")
    keys = {"url": address} if "://" in address else read_config(address)
    keys |= {key: value for key, value in named.items() if value}
    if not keys.get("model"):
        raise InputError("--reader needs the model's name in that API: give --reader-model.")
    with located(f"--reader {address}"):
        return Reader(validated(ServerSettings, keys | {"kind": "chat"}), options.readings)


def _matched(groups: list[Group], options: Options, common: bool) -> tuple[list[Group], list[str]]:
    """Each group with its baseline and its paired rows in order, and what was left out of them.

    `common` also drops a group whose only condition is not the baseline.
    """
    can_compare = any(group.scores["condition"].n_unique() > 1 for group in groups)
    matched, notes = [], []
    for group in groups:
        is_alone = can_compare and group.scores["condition"].n_unique() == 1
        with naming_group(group.labels):
            try:
                own = baseline_name(group.scores, str(options.baseline))
            except InputError as error:
                if is_alone and common:
                    log.warning("Leaving out %s, which only one condition has.", group.name)
                    continue
                raise InputError(f"{error} Give --common to leave it out.") if is_alone else error from None
            rows, left_out = (group.scores, "") if is_alone else paired(group.scores, own, common=common)
            if left_out and options.pair_by == "order":
                raise InputError("--pair-by order needs all rows in each condition: a gap shifts the rest.")
        if left_out:
            notes.append(group.about(left_out))
        matched.append(replace(group, scores=by_condition(rows), baseline=own))
    return matched, notes


def _with_every_column(group: Group) -> pl.DataFrame:
    """The rows with nulls for each text and score that they lack."""
    kinds = dict.fromkeys(_TEXTS, pl.String) | dict(TASKS[group.task].score_schema)
    absent = {name: pl.lit(None, kind) for name, kind in kinds.items() if name not in group.scores}
    return group.scores.with_columns(**absent)


def _needs_judge(group: Group) -> bool:
    raw = group.scores.filter(_UNSCORED)
    return TASKS[group.task].judged and raw.height > 0 and not is_graded(raw)


def _rule(groups: Sequence[Group], asked: str) -> str:
    """The one rule that all rows are, or will be, scored by. Ranked options need none."""
    rule = pl.when(_UNSCORED).then(pl.lit(asked)).otherwise("rule")
    has_text = pl.col("cause").ne_missing(RANKED)
    used = pl.concat(group.scores.filter(has_text).select(rule) for group in groups).to_series()
    if len(rules := set(used.drop_nulls()) - {UNRECORDED}) > 1:
        raise InputError(
            f"The rows would be scored by different rules ({' and '.join(sorted(rules))}). Stored scores "
            "keep theirs: give that --rule for the other files, or give the responses themselves."
        )
    return next(iter(rules), UNRECORDED if len(used) else asked)


def _scored(group: Group, rule: str, options: Options) -> pl.DataFrame:
    """The rows in order, each with its score. Stored scores are kept."""
    rows = group.scores.with_row_index("_order")
    raw = rows.filter(_UNSCORED)
    if raw.height and rule != UNRECORDED:  # with that rule, these are only the gaps that `common` filled
        users = [name for name in _USERS if raw[name].count()]
        scores = score_table(
            raw.drop(set(SCORE_COLUMNS).difference(users)),
            rule,
            task=group.task,
            languages=options.known_languages,
            workers=options.workers,
            reasoning_marks=options.reasoning_marks,
        )
        scores = scores.with_columns(raw.select("response", "^forced_prefix$"))
        rows = pl.concat([scores, rows.filter(~_UNSCORED)], how="diagonal_relaxed").sort("_order")
    return rows.drop("_order", "rule")


def _settled(group: Group, reader: "Reader", options: Options) -> pl.DataFrame:
    from langspan.models.reader.settling import settled, settled_note

    scores = settled(group.scores, reader, group.task, options.known_languages)
    log.warning("%s", group.about(settled_note(group.scores, scores)))
    return scores


def refuse_replacing(responses: Any, options: Options, outputs: Iterable[Path | None]) -> None:
    """No output may be an input, a file in a folder of inputs, or another output."""
    others = options.golds, options.languages, getattr(options, "audit", None)
    taken = {path.resolve() for _, path in files([responses, options.questions or (), *filter(None, others)])}
    for output in filter(None, outputs):
        if output.resolve() in taken or (output.exists() and taken & set(output.resolve().parents)):
            raise InputError(f"{output} is among the inputs or is named twice: choose another output file.")
        taken.add(output.resolve())


@contextmanager
def noting(say: Callable[[str], object] = lambda note: None) -> Iterator[list[str]]:
    """Collect each of the library's warnings once, and `say` it as it comes."""
    notes: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if (note := inert(record.getMessage())) not in notes:
                notes.append(note)
                say(note)

    collector, level = Collector(logging.WARNING), log.level
    log.setLevel(min(log.getEffectiveLevel(), logging.WARNING))  # a caller's quiet log hides none
    log.addHandler(collector)
    try:
        yield notes
    except InputError as error:
        for note in notes:
            error.add_note(note)
        raise
    finally:
        log.setLevel(level)
        log.removeHandler(collector)
