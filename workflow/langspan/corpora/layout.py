"""Which file of a published corpus holds which language."""

import glob
import logging
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from babel.core import get_global

from langspan.data.language_words import LanguageWords
from langspan.data.languages import cldr_code, shipped_languages
from langspan.data.tables import FORMATS, stem, suffix
from langspan.errors import InputError

PLAIN_NAMES = ("{}.jsonl", "mgsm_{}.tsv", "{}.json")  # these come before any other file of their language
log = logging.getLogger(__name__)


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
    return [_only(path, code, own[code] or _candidates(path, code, named)) for code in languages]


def usual_variant(where: Path, language: str, names: Collection[str]) -> list[str]:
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
    found = root.rglob("*") if root == path else root.glob(_only_stars(path.relative_to(root)))
    files = sorted(
        file
        for file in found
        if suffix(file) in FORMATS.keys() - {".txt"}
        and not any(part.startswith((".", "~$", "__MACOSX")) for part in file.relative_to(root).parts)
    )
    names = [file.relative_to(root).with_name(stem(file)).as_posix() for file in files]
    words, named = LanguageWords(shipped_languages()), dict[str, list[Path]]()
    for file, name, code in zip(files, names, words.by_contrast(names), strict=True):
        mentions = [mention for mention in words.mentions(name) if code in (None, mention.code)]
        if own := [language for language in languages if language in name.split("/")]:
            named.setdefault(own[-1], []).append(file)
        elif len({mention.code for mention in mentions}) == 1:
            named.setdefault(name[mentions[-1].start : mentions[-1].end], []).append(file)
    return named


def _only_stars(pattern: Path) -> str:
    return "*".join(map(glob.escape, pattern.as_posix().split("*")))


def _candidates(path: Path, language: str, named: dict[str, list[Path]]) -> list[Path]:
    """A language's files. Where they are a data set's splits, the one called `test`."""
    files = [file for name in usual_variant(path, language, named) for file in named[name]]
    if not files:
        has = f"It has {', '.join(named):.300}." if named else "No table there names a language."
        raise InputError(f"{path} has no file in {language}, such as {language}.jsonl. {has}")
    words = (re.split("[^a-z]+", str(file.relative_to(root_of(path))).lower()) for file in files)
    return [file for file, own in zip(files, words, strict=True) if "test" in own] or files


def _only(path: Path, language: str, files: list[Path]) -> Path:
    if len(files) > 1:
        listed = ", ".join(str(file.relative_to(root_of(path))) for file in files)
        raise InputError(
            f"{path} has {len(files)} files in {language}: {listed:.300}. Name one of each language with a "
            "pattern, in which * stands for the language, as in data/*/dev.tsv."
        )
    return files[0]
