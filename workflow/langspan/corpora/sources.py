"""From a corpus's `source` to its files, and from those to aligned rows."""

import logging
import os
import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from langspan.corpora.alignment import align
from langspan.corpora.examples import read_examples
from langspan.corpora.files import read_language_file, read_table
from langspan.corpora.layout import PLAIN_NAMES, language_files, root_of
from langspan.corpora.problems import Form, Problem
from langspan.corpora.published import with_same_relations
from langspan.corpora.split import fit_count, fit_ids, related
from langspan.data import downloads
from langspan.data.tables import stem
from langspan.errors import InputError
from langspan.project import RESOURCES

DOWNLOADS = Path("resources/downloads")
DOWNLOADED_NAMES = (*PLAIN_NAMES, "xquad.{}.json")
SHIPPED = {"demo-fit": RESOURCES / "demo" / "fit", "demo-eval": RESOURCES / "demo" / "eval"}
EXAMPLE_FILES = ("exemplars.json", "exemplars.py")
EXAMPLES = {"language": pl.String, "question": pl.String, "solution": pl.String}
log = logging.getLogger(__name__)


class Settings(Protocol):
    """What `describe` reads of a study's `corpora.<role>`."""

    source: str
    problems: int
    split: float | None

    @property
    def pick(self) -> str: ...


@dataclass(frozen=True)
class Facts:
    """What is known of a corpus before the DAG runs. `rows` are those in use, if they are at hand.

    `answered`: responses to every problem can be scored.
    """

    label: str
    problems: int
    examples: int
    rows: pl.DataFrame | None = field(default=None, compare=False)
    answered: bool = True

    @property
    def questions(self) -> frozenset[str]:
        return frozenset(() if self.rows is None else self.rows["question"])


# Downloads that a job can fetch, since this is all that the DAG needs to know of them
PINNED = {
    "math": Facts("MATH", 7500, 0, answered=False),
    "mgsm": Facts("MGSM", 250, 8),
    "polymath": Facts("PolyMath", 375, 0, answered=False),
}


def is_download(source: str) -> bool:
    """`math` and `mgsm` always are. The other names give way to a user's own folder of that name."""
    return source in ("math", "mgsm") or (source in downloads.SOURCES and not Path(source).exists())


def is_pinned(source: str) -> bool:
    return source in PINNED and is_download(source)


def fetch_problems(source: str, languages: Sequence[str]) -> None:
    """Download what is lacking of these languages' problems, if `source` is a download."""
    for file in corpus_files(source, languages)[0] if is_download(source) else ():
        downloads.fetch(source, file.name, file)


def is_needed_early(corpus: Settings, *, held_out: bool) -> bool:
    """Whether a study's jobs follow from this download's problems, so that no job can fetch it.

    XQuAD's passages decide its sizes. Ids decide what is `held_out`, and only MGSM's first are known unseen.
    """
    by_position = corpus.source == "mgsm" and corpus.pick == "first" and not corpus.split
    return corpus.source == "xquad" or (held_out and corpus.source != "math" and not by_position)


def corpus_files(source: str, languages: Sequence[str]) -> tuple[list[Path], list[Path]]:
    """The corpus's table or each language's file, and the file of worked examples if there is one."""
    if is_download(source):
        folder, names = DOWNLOADS / source, {file.filename for file in downloads.SOURCES[source]}
        files = []
        for language in languages:
            if not (found := names.intersection(name.format(language) for name in DOWNLOADED_NAMES)):
                raise InputError(
                    f"{source} has no {language}: give a `source` of your own in all the languages."
                )
            files.append(folder / found.pop())
        worked = [folder / name for name in EXAMPLE_FILES]
        return files, [file for file in worked if file.name in names or downloads.is_mgsm_exemplars(file)][:1]
    path = _path(source)
    folder = path.parent if path.is_file() else root_of(path)
    examples = [folder / name for name in EXAMPLE_FILES if (folder / name).is_file()]
    return [path] if path.is_file() else language_files(path, languages), examples[:1]


def _path(source: str) -> Path:
    path = SHIPPED[source] if source in SHIPPED else Path(source).expanduser()
    if not root_of(path).exists():
        names = ", ".join([*downloads.SOURCES, *SHIPPED])
        raise InputError(f"{source} is not a folder or a table, nor one of {names}.")
    # Relative, so that moving a checkout reruns nothing.
    return Path(os.path.relpath(path)) if path.is_relative_to(Path.cwd()) else path


def describe(corpus: Settings, languages: Sequence[str], **settings: Any) -> Facts:
    """The facts of a corpus, with `load_corpus`'s keywords.

    A local one is read whole, so that a fault in it stops the run before any job starts.
    """
    form = Form(**settings)
    files, _ = corpus_files(corpus.source, languages)
    if is_pinned(corpus.source):
        facts = _pinned_facts(corpus.source, form)
        if corpus.source != "math" and all(file.exists() for file in files):  # MATH is too slow to read here
            with suppress(InputError):  # the job that reads it says what is wrong
                rows, _ = _rows(corpus.source, languages, form)
                facts = replace(facts, rows=_picked(rows, corpus.problems or None, corpus.pick))
        return facts
    rows, _ = _rows(corpus.source, languages, form)
    used = _picked(rows, corpus.problems or None, corpus.pick)
    examples = len(load_examples(corpus.source, languages)) if form.is_eval else 0
    answered = not (form.traits.needs_gold and used["answer"].has_nulls())
    return Facts(
        _label(corpus.source), len(rows) // len(languages), examples // len(languages), used, answered
    )


def _label(source: str) -> str:
    if source in SHIPPED or is_download(source):
        return {"xquad": "XQuAD"}.get(source, source)
    return stem(_path(source)) if _is_table(source) else root_of(_path(source)).resolve().name


def _pinned_facts(source: str, form: Form) -> Facts:
    facts = PINNED[source]
    answered = facts.answered or not form.traits.needs_gold
    if form.answered and not answered:
        raise InputError(f"{source} has no answers to score against.")
    if form.traits.has_options:
        raise InputError(f"{source} has no options to choose among: its task is `number`.")
    fit = fit_count(facts.problems, form.split) if form.split else 0
    problems = facts.problems - fit if form.is_eval or not form.split else fit
    return replace(facts, problems=problems, answered=answered)


def load_corpus(
    source: str, languages: Sequence[str], problems: int, pick: str, **settings: Any
) -> pl.DataFrame:
    """Rows of language, id, question and answer. Every language has the same ids in the same order.

    In `eval`, problems that share a passage or a question have one `related_to`: the id of the first of them.
    `settings` are those of a `Form`.
    """
    rows, dropped = _rows(source, languages, Form(**settings))
    if (count := len(rows) // len(languages)) + dropped < problems:
        raise InputError(f"{source} has {count} problems; the study needs {problems}.")
    return _picked(rows, problems, pick)


def load_examples(source: str, languages: Sequence[str]) -> pl.DataFrame:
    """Rows of language, question and solution: equally many in every language, or none."""
    _, files = corpus_files(source, languages)
    _verify(source, files)
    rows = []
    for path in files:
        table = read_examples(path)
        most = max(len(table.get(language, [])) for language in languages)
        for language in languages:
            if len(worked := table.get(language, [])) < max(most, 1):
                raise InputError(
                    f"{path} has {len(worked)} worked examples in {language}, and {most} in another."
                )
            rows += [(language, *example) for example in worked]
    return pl.DataFrame(rows, schema=EXAMPLES, orient="row")


def read_languages(source: str, languages: Sequence[str], form: Form) -> list[list[Problem]]:
    """Each language's problems as its file has them, not yet aligned."""
    files, _ = corpus_files(source, languages)
    _verify(source, files)
    form = replace(form, gaps=source == "math")  # the user cannot mend a pinned file
    if _is_table(source):
        return read_table(files[0], languages, form)
    return [read_language_file(*file, form) for file in zip(files, languages, strict=True)]


def _verify(source: str, files: Sequence[Path]) -> None:
    if is_download(source):
        for file in files:
            downloads.verify(source, file.name, file)


def _is_table(source: str) -> bool:
    return not is_download(source) and source not in SHIPPED and Path(source).expanduser().is_file()


def _rows(source: str, languages: Sequence[str], form: Form) -> tuple[pl.DataFrame, int]:
    """A role's aligned rows, and the number of its problems that were dropped for an empty question."""
    read = align(read_languages(source, languages, form), same_answers=form.traits.same_gold)
    problems = [problem for each in with_same_relations(read) for problem in each]
    groups = related(problems) if form.split or form.is_eval else []
    if form.split:
        # A pinned corpus's sizes are needed before its download, so its problems are drawn singly.
        fit = fit_ids([[p.id] for p in read[0]] if is_pinned(source) else groups, form.split)
        problems = [problem for problem in problems if (problem.id in fit) != form.is_eval]
    dropped = _empty(problems)
    kept = [problem for problem in problems if problem.id not in dropped]
    schema = dict.fromkeys(("language", "id", "question"), pl.String) | {"answer": form.traits.gold_type}
    rows = pl.DataFrame({name: [getattr(p, name) for p in kept] for name in schema}, schema)
    if not form.is_eval:
        return rows, len(dropped)
    places = {problem.id: place for place, problem in enumerate(read[0])}
    firsts: dict[str, str] = {}
    for group in groups:
        firsts |= dict.fromkeys(group, min(group, key=places.__getitem__))
    return rows.with_columns(related_to=pl.col("id").replace(firsts)), len(dropped)


def _empty(problems: list[Problem]) -> set[str]:
    """The ids of problems that lack their question in some language."""
    empty = [problem for problem in problems if not problem.question]
    ids = {problem.id for problem in empty}
    if ids:
        log.warning(
            "Dropping %d problems in all languages, for a question that is empty or broken: %s%s.",
            len(ids),
            "; ".join(problem.where for problem in empty[:5]),
            "; …" if len(empty) > 5 else "",
        )
    return ids


def _picked(rows: pl.DataFrame, count: int | None, pick: str) -> pl.DataFrame:
    """`count` problems, in corpus order. Length is in UTF-8 bytes, summed over the languages."""
    lengths = rows.group_by("id", maintain_order=True).agg(bytes=pl.col("question").str.len_bytes().sum())
    ids = (lengths.sort("bytes", maintain_order=True) if pick == "shortest" else lengths)["id"].to_list()
    if pick == "random":
        random.Random(0).shuffle(ids)
    return rows.filter(pl.col("id").is_in(ids[:count]))
