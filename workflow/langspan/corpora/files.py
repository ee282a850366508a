"""A corpus's problems by language: which of its files, or which rows of its one table, hold each."""

import glob
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from babel.core import get_global

from langspan.corpora.problems import Form, Problem, read_problems
from langspan.corpora.published import form_of, published_table, with_copa_question
from langspan.data.language_words import LanguageWords
from langspan.data.languages import cldr_code, shipped_languages
from langspan.data.tables.files import stem
from langspan.data.tables.formats import tables_among
from langspan.errors import InputError, log

PLAIN_NAMES = ("{}.jsonl", "mgsm_{}.tsv", "{}.json")  # these come before any other file of their language


def read_file(path: Path, languages: Sequence[str], form: Form) -> list[list[Problem]]:
    """Each language's problems in a corpus's one table, or those of a file that holds a single language.

    In that, a problem without an id has its position, from 0. Other languages' rows are not read.
    """
    table = published_table(path, form)
    form = form_of(table.first, form)
    if not (rows := form.wanted.rows(path, table.records)):
        raise InputError(f"{path} holds no problems.")
    if "id" not in rows[0].fields and form.pair_by != "order":
        if form.is_table:
            raise form.wanted.missing("id", rows[0].where, f"among {list(table.first)!r:.300}")
        form = replace(form, pair_by="order")
    by_name = defaultdict(list)
    for row in rows:
        written = str(row.fields["language"] or "").strip() if form.is_table else languages[0]
        if not written:
            raise InputError(f"{row.where}: the language is empty.")
        by_name[written].append(row)
    problems = []
    for language in languages:
        if not (names := _usual_variant(path, language, by_name)):
            raise InputError(f"{path} has no row in {language}; its languages are {', '.join(by_name):.300}.")
        own = [with_copa_question(row, language) for name in names for row in by_name[name]]
        problems.append(read_problems(path, own, language, form, table.continental))
    return problems


def root_of(path: Path) -> Path:
    """The folder above a pattern's first `*`. Any other path is returned as it is."""
    return next(folder for folder in (path, *path.parents) if "*" not in str(folder) or folder.exists())


def language_files(path: Path, languages: Sequence[str]) -> list[Path]:
    """Each language's file below a folder, or among those that match a pattern such as `*/dev.tsv`.

    A file's path names its language: `xquad.de.json`, `swa/test.tsv`, `test_German.json`.
    """
    root = root_of(path)
    plain = {code: [name.format(code) for name in PLAIN_NAMES if root == path] for code in languages}
    own = {code: [root / name for name in names if (root / name).is_file()] for code, names in plain.items()}
    named = {} if all(own.values()) else _by_language(path, root, languages)
    return [_only(path, code, own[code], named) for code in languages]


def _usual_variant(where: Path, language: str, names: Collection[str]) -> list[str]:
    """Those of `names` that stand for a language. Of variants (`zho_Hans`, `zho_Hant`), the usual one."""
    code = cldr_code(language) or language.lower()
    variants: dict[tuple[str, ...], list[str]] = {}
    for name in names:
        if (cldr_code(name) or name.lower()) == code:
            variants.setdefault(tuple(re.split("[_-]", name.lower())[1:]), []).append(name)
    usual = set(get_global("likely_subtags").get(code, "").lower().split("_"))
    asked = tuple(re.split("[_-]", language.lower())[1:])
    if asked and asked in variants:
        return variants[asked]
    chosen = min(variants, key=lambda tags: (not usual.issuperset(tags), len(tags)), default=())
    if len(variants) > 1:
        log.warning("%s has several variants of %s; using %s.", where, language, variants[chosen][0])
    return variants.get(chosen, [])


def _by_language(path: Path, root: Path, languages: Sequence[str]) -> dict[str, list[Path]]:
    """The tables whose paths name one language, by that language as they write it."""
    pattern = "*".join(map(glob.escape, path.relative_to(root).as_posix().split("*")))  # only * is special
    files = tables_among(root.rglob("*") if root == path else root.glob(pattern), root)
    names = [file.relative_to(root).with_name(stem(file)).as_posix() for file in files]
    words, named = LanguageWords(shipped_languages()), dict[str, list[Path]]()
    for file, name, code in zip(files, names, words.by_contrast(names), strict=True):
        mentions = [mention for mention in words.mentions(name) if code in (None, mention.code)]
        if own := [language for language in languages if language in name.split("/")]:
            named.setdefault(own[-1], []).append(file)
        elif len({mention.code for mention in mentions}) == 1:
            named.setdefault(name[mentions[-1].start : mentions[-1].end], []).append(file)
    return named


def _only(path: Path, language: str, plain: list[Path], named: dict[str, list[Path]]) -> Path:
    """A language's one file. Where they are a data set's splits, the one called `test`."""
    files = plain or [file for name in _usual_variant(path, language, named) for file in named[name]]
    if not files:
        has = f"It has {', '.join(named):.300}." if named else "No table there names a language."
        raise InputError(f"{path} has no file in {language}, such as {language}.jsonl. {has}")
    names = [str(file.relative_to(root_of(path))) for file in files]
    names = [name for name in names if "test" in re.split("[^a-z]+", name.lower())] or names
    if len(names) > 1:
        raise InputError(
            f"{path} has {len(names)} files in {language}: {', '.join(names):.300}. Name one of each "
            "language with a pattern, in which * stands for the language, as in data/*/dev.tsv."
        )
    return root_of(path) / names[0]
