"""From a corpus's `source` to its files, and from those to aligned rows and worked examples."""

import ast
import os
import random
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel, Field

from langspan.corpora.alignment import align
from langspan.corpora.files import language_files, read_file, root_of
from langspan.corpora.problems import Form, Problem
from langspan.corpora.published import with_same_relations
from langspan.corpora.split import fit_count, fit_ids, related
from langspan.data import downloads
from langspan.data.tables.files import parse_json, read_text, stem, validated
from langspan.errors import InputError, located, log
from langspan.project import RESOURCES

DOWNLOADS = Path("resources/downloads")
SHIPPED = {"demo-fit": RESOURCES / "demo" / "fit", "demo-eval": RESOURCES / "demo" / "eval"}
EXAMPLE_FILES = ("exemplars.json", "exemplars.py")
EXAMPLES = {"language": pl.String, "question": pl.String, "solution": pl.String}
_NAME = "MGSM_EXEMPLARS"  # of the dict in `exemplars.py`


@dataclass(frozen=True)
class Facts:
    """What is known of a corpus before the DAG runs. `rows` are those in use, if they are at hand."""

    label: str
    problems: int
    examples: int
    rows: pl.DataFrame | None = field(default=None, compare=False)

    @property
    def questions(self) -> frozenset[str]:
        return frozenset(() if self.rows is None else self.rows["question"])


# Downloads that a job can fetch, since this is all that the DAG needs to know of them
PINNED = {
    "math": Facts("MATH", 7500, 0),
    "mgsm": Facts("MGSM", 250, 8),
    "polymath": Facts("PolyMath", 375, 0),
}
_WITHOUT_ANSWERS = ("math", "polymath")


def is_download(source: str) -> bool:
    """`math` and `mgsm` always are. The other names give way to a user's own folder of that name."""
    return source in ("math", "mgsm") or (source in downloads.SOURCES and not Path(source).exists())


def is_pinned(source: str) -> bool:
    return source in PINNED and is_download(source)


def fetch_problems(source: str, languages: Sequence[str]) -> None:
    """Download what is lacking of these languages' problems, if `source` is a download."""
    for file in corpus_files(source, languages)[0] if is_download(source) else ():
        downloads.fetch(source, file.name, file)


def is_needed_early(source: str, *, first_only: bool, held_out: bool) -> bool:
    """Whether a study's jobs follow from this download's problems, so that no job can fetch it.

    XQuAD's passages decide its sizes. Ids decide what is `held_out`, and only MGSM's first are known unseen.
    """
    by_position = source == "mgsm" and first_only
    return source == "xquad" or (held_out and source != "math" and not by_position)


def corpus_files(source: str, languages: Sequence[str]) -> tuple[list[Path], list[Path]]:
    """The corpus's table or each language's file, and the file of worked examples if there is one."""
    path = _path(source)
    if not is_download(source):
        folder = path.parent if path.is_file() else root_of(path)
        examples = [folder / name for name in EXAMPLE_FILES if (folder / name).is_file()]
        return [path] if path.is_file() else language_files(path, languages), examples[:1]
    files = {re.split("[_.]", name)[-2]: path / name for name in downloads.SOURCES[source]}  # mgsm_de.tsv
    lacking = [language for language in languages if language not in files]
    if lacking:
        raise InputError(f"{source} has no {lacking[0]}: give a `source` of your own in all the languages.")
    examples = [files["exemplars"]] if "exemplars" in files else []
    if examples and downloads.is_whole(source, EXAMPLE_FILES[0], path / EXAMPLE_FILES[0]):
        examples = [path / EXAMPLE_FILES[0]]
    return [files[language] for language in languages], examples


def _path(source: str) -> Path:
    if is_download(source):
        return DOWNLOADS / source
    path = SHIPPED[source] if source in SHIPPED else Path(source).expanduser()
    if not root_of(path).exists():
        names = ", ".join([*downloads.SOURCES, *SHIPPED])
        raise InputError(f"{source} is not a folder or a table, nor one of {names}.")
    # Relative, so that moving a checkout reruns nothing.
    return Path(os.path.relpath(path)) if path.is_relative_to(Path.cwd()) else path


def describe(source: str, languages: Sequence[str], problems: int, pick: str, **settings: Any) -> Facts:
    """The facts of what `load_corpus` would give. Here, 0 `problems` are all of them.

    A local corpus is read whole, so that a fault in it stops the run before any job starts.
    """
    form, (files, _) = Form(**settings), corpus_files(source, languages)
    if is_pinned(source):
        facts = _pinned_facts(source, form)
        if source != "math" and all(file.exists() for file in files):  # MATH is too slow to read here
            with suppress(InputError):  # the job that reads it says what is wrong
                return replace(facts, rows=_picked(_rows(source, languages, form), problems, pick))
        return facts
    rows = _rows(source, languages, form)
    examples = len(load_examples(source, languages)) // len(languages) if form.is_eval else 0
    return Facts(_label(source), rows["id"].n_unique(), examples, _picked(rows, problems, pick))


def _label(source: str) -> str:
    if source in SHIPPED or is_download(source):
        return {"xquad": "XQuAD"}.get(source, source)
    return stem(path) if (path := _path(source)).is_file() else root_of(path).resolve().name


def _pinned_facts(source: str, form: Form) -> Facts:
    facts = PINNED[source]
    if form.answered and form.traits.needs_gold and source in _WITHOUT_ANSWERS:
        raise InputError(f"{source} has no answers to score against.")
    if form.traits.has_options:
        raise InputError(f"{source} has no options to choose among: its task is `number`.")
    fit = fit_count(facts.problems, form.split) if form.split else 0
    problems = facts.problems - fit if form.is_eval or not form.split else fit
    return replace(facts, problems=problems)


def load_corpus(
    source: str, languages: Sequence[str], problems: int, pick: str, **settings: Any
) -> pl.DataFrame:
    """Rows of language, id, question and answer. Every language has the same ids in the same order.

    In `eval`, problems that share a passage or a question have one `related_to`: the id of the first of them.
    `settings` are those of a `Form`.
    """
    rows = _rows(source, languages, Form(**settings))
    if (count := rows["id"].n_unique()) < problems and source != "math":  # which drops its empty ones
        raise InputError(f"{source} has {count} problems; the study needs {problems}.")
    return _picked(rows, problems, pick)


def load_examples(source: str, languages: Sequence[str]) -> pl.DataFrame:
    """Rows of language, question and solution: equally many in every language, or none.

    They come from MGSM's `exemplars.py`, or the same dict as JSON.
    """
    rows = []
    for path in _verified(source, corpus_files(source, languages)[1]):
        written = _literal(path) if path.suffix == ".py" else parse_json(read_text(path), str(path))
        with located(f'{path} must look like {{"de": {{"1": {{"q": "…", "a": "…"}}}}}}'):
            table = validated(dict[str, dict[Any, _Example]], written)
        most = max(len(table.get(language, {})) for language in languages)
        for language in languages:
            if len(worked := table.get(language, {})) < max(most, 1):
                raise InputError(f"{path} has {len(worked)} examples in {language}, and {most} in another.")
            rows += [(language, example.q, example.a) for example in worked.values()]
    return pl.DataFrame(rows, schema=EXAMPLES, orient="row")


class _Example(BaseModel):
    q: str = Field(min_length=1)
    a: str = Field(min_length=1)


def _literal(path: Path) -> Any:
    """The literal that MGSM's Python file assigns. The file is parsed, never run."""
    try:
        for node in ast.parse(read_text(path)).body:
            if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) == _NAME:
                return ast.literal_eval(node.value)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path}: {_NAME} is not a plain literal ({error}).") from None
    raise InputError(f"{path} does not assign {_NAME}.")


def read_languages(source: str, languages: Sequence[str], form: Form) -> list[list[Problem]]:
    """Each language's problems as its file has them, not yet aligned."""
    files = _verified(source, corpus_files(source, languages)[0])
    if _path(source).is_file():
        return read_file(files[0], languages, replace(form, is_table=True))
    form = replace(form, gaps=source == "math")  # the user cannot mend a pinned file
    return [read_file(file, [language], form)[0] for file, language in zip(files, languages, strict=True)]


def _verified(source: str, files: list[Path]) -> list[Path]:
    for file in files if is_download(source) else ():
        downloads.verify(source, file)
    return files


def _rows(source: str, languages: Sequence[str], form: Form) -> pl.DataFrame:
    """A role's aligned rows, less the problems that lack their question in some language."""
    read = align(read_languages(source, languages, form), same_answers=form.traits.same_gold)
    problems = list(with_same_relations(read))
    groups = related(problems) if form.split or form.is_eval else []
    if form.split:
        # A pinned corpus's sizes are needed before its download, so its problems are drawn singly.
        fit = fit_ids([[problem.id] for problem in read[0]] if is_pinned(source) else groups, form.split)
        problems = [problem for problem in problems if (problem.id in fit) != form.is_eval]
    empty = {problem.id: problem.where for problem in problems if not problem.question}
    if empty:
        log.warning(
            "Dropping %d problems in all languages, for a question that is empty or broken: %.300s.",
            *(len(empty), "; ".join(empty.values())),
        )
    schema = dict.fromkeys(("language", "id", "question"), pl.String) | {"answer": form.traits.gold_type}
    rows = pl.DataFrame({name: [getattr(p, name) for p in problems] for name in schema}, schema)
    rows = rows.filter(~pl.col("id").is_in(list(empty)))
    firsts = {identifier: group[0] for group in groups for identifier in group}
    return rows.with_columns(related_to=pl.col("id").replace(firsts)) if form.is_eval else rows


def _picked(rows: pl.DataFrame, count: int, pick: str) -> pl.DataFrame:
    """`count` problems, in corpus order. Length is in UTF-8 bytes, summed over the languages."""
    lengths = rows.group_by("id", maintain_order=True).agg(bytes=pl.col("question").str.len_bytes().sum())
    ids = (lengths.sort("bytes", maintain_order=True) if pick == "shortest" else lengths)["id"].to_list()
    if pick == "random":
        random.Random(0).shuffle(ids)
    return rows.filter(pl.col("id").is_in(ids[: count or None]))
