"""What the names of files and folders say: the language of rows that record none, and their condition."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from langspan.data.language_words import LanguageWords
from langspan.readers.source import Source

Origin = tuple[str, ...]  # a source's folders, then its name
_PLAIN_CODE = re.compile(r"[a-z]{2}|[a-z]{2,3}[_-][A-Z]\w+")
log = logging.getLogger(__name__)


def origin(source: Source, labels: Collection[str] = ()) -> Origin:
    """The parts of a source's name that may name its condition. Its group's `labels` are left out."""
    folders = source.path.absolute().parent.resolve().parts[1:] if source.folders is None else source.folders
    said = {part for label in labels for part in (label, label.replace("/", "__"), *label.split("/"))}
    return tuple(part for part in (*folders, *source.name) if part not in said) or source.name


def with_languages(sources: Sequence[Source], words: LanguageWords) -> list[Source]:
    """The sources, of which those that record no language have the one that their path names, if it does.

    It does if another's path differs only in naming another (`mgsm_de`, `mgsm_sw`), or if the file or its
    folder is called by nothing but a code that is unlikely to be a word (`de`, `deu_Latn`).
    """
    origins = {
        n: origin(source) for n, source in enumerate(sources) if "language" not in source.rows[0].fields
    }
    found = dict(
        zip(origins, words.by_contrast(["/".join(parts) for parts in origins.values()]), strict=True)
    )
    for index, parts in origins.items():
        codes = map(words.code, filter(_PLAIN_CODE.fullmatch, reversed(parts[-2:])))
        found[index] = found[index] or next(filter(None, codes), None)
    if any(found.values()):
        log.warning("Taking the language from the names of the files and their folders.")
    return [replace(source, language=found.get(index)) for index, source in enumerate(sources)]


def condition_names(
    origins: Sequence[Origin], languages: Sequence[str | None], words: LanguageWords, grouped: bool = False
) -> list[str]:
    """The shortest ending of each origin that no other has, so origins that differ stay apart.

    `languages` has a source's one language where it may be a part of a condition, and else None.
    Such sources are one condition if their origins differ only in naming their languages.
    In a group, the ending that all share is left out, so that a condition has one name in every group.
    """
    below: dict[Origin, set[str]] = {}
    for parts, language in zip(origins, languages, strict=True):
        for depth in range(len(parts) if language else 0):
            below.setdefault(parts[: depth + 1], set()).add(str(language))
    several = len(set(languages) - {None}) > 1

    def shared(parts: Origin, language: str | None) -> Origin:
        if language is None:
            return parts
        if not several:
            return parts[:-1] if len(parts) > 1 and words.code(parts[-1]) == language else parts
        own = (len(below[parts[: depth + 1]]) == 1 for depth in range(len(parts)))
        rest = (
            words.without(part, language) if is_own else part for part, is_own in zip(parts, own, strict=True)
        )
        return tuple(filter(None, rest)) or ("responses",)

    merged = list(map(shared, origins, languages))
    while grouped and _share_an_ending(set(merged)):
        merged = [parts[:-1] for parts in merged]
    names = {parts: _shortest(parts, set(merged) - {parts}) for parts in set(merged)}
    return [names[parts] for parts in merged]


def _share_an_ending(origins: set[Origin]) -> bool:
    last_parts = {parts[-1] for parts in origins}
    return len(origins) > 1 and len(last_parts) == 1 and min(map(len, origins)) > 1


def _shortest(parts: Origin, others: Collection[Origin]) -> str:
    unique = (n for n in range(1, len(parts)) if all(other[-n:] != parts[-n:] for other in others))
    return "/".join(parts[-next(unique, len(parts)) :])
