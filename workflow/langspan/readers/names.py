"""What the names of files and folders say: the language of rows that record none, and their condition."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import polars as pl
from more_itertools import ilen, longest_common_prefix

from langspan.data.language_words import LanguageWords
from langspan.errors import log
from langspan.readers.options import Options
from langspan.readers.source import Source

Origin = tuple[str, ...]  # a source's folders, then its name
_PLAIN_CODE = re.compile(r"[a-z]{2}|[a-z]{2,3}[_-][A-Z]\w+")
_NAMES_A_SEED = re.compile(r" \((epoch|repeat|sample) \d+\)$")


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
    origins = {n: origin(each) for n, each in enumerate(sources) if "language" not in each.rows[0].fields}
    found = dict(zip(origins, words.by_contrast(list(map("/".join, origins.values()))), strict=True))
    for index, parts in origins.items():
        codes = map(words.code, filter(_PLAIN_CODE.fullmatch, reversed(parts[-2:])))
        found[index] = found[index] or next(filter(None, codes), None)
    if any(found.values()):
        log.warning("Taking the language from the names of the files and their folders.")
    return [replace(source, language=found.get(index)) for index, source in enumerate(sources)]


def with_conditions(
    rows: pl.DataFrame, sources: Sequence[Source], labels: Mapping[str, str], words: LanguageWords
) -> pl.DataFrame:
    """A row's condition is the name that the user gave, its own column's, or else its file's."""
    codes = dict(rows.group_by("part").agg(pl.col("language").unique()).rows())
    unnamed = {part: source for part, source in enumerate(sources) if not source.given}
    languages = [  # a table that the user names singly, and that records its language, keeps its own name
        codes[part][0] if len(codes[part]) == 1 and (own.in_folder or own.language or own.partial) else None
        for part, own in unnamed.items()
    ]
    origins = [origin(source, labels.values()) for source in unnamed.values()]
    names = dict(zip(unnamed, _condition_names(origins, languages, words, bool(labels)), strict=True))
    of_file = pl.col("part").replace_strict(names, default=None, return_dtype=pl.String)
    # Files named singly, each with one condition, are parts of the condition that the user names.
    singly = pl.col("part").replace({part: -1 for part, source in enumerate(sources) if source.in_folder})
    several = pl.col("condition").drop_nulls().n_unique().over("given", singly) > 1
    below_given = pl.when(several).then(pl.format("{}/{}", "given", "condition"))
    return rows.with_columns(condition=pl.coalesce(below_given, "given", "condition", of_file))


def with_runs(rows: pl.DataFrame, options: Options) -> pl.DataFrame:
    """Put a study's run into the condition's name, and the seed too where seeds are kept apart.

    A study's runs differ in model or decoding, and its tables have a row for each seed. So unless the user
    says, seeds are apart there, and where the baseline is one epoch.
    """
    by_default = pl.col("run").is_not_null() | bool(_NAMES_A_SEED.search(options.baseline or ""))
    is_apart = options.seeds == "apart" if options.seeds else by_default
    run = pl.when(pl.n_unique("run").over("given") > 1).then(pl.format("{}/", "run"))
    several = pl.n_unique("seed").over("given", "run") > 1
    seed = pl.when(several & is_apart).then(pl.format(" ({} {})", "seed_word", "seed"))
    return rows.with_columns(condition=pl.concat_str(run, "condition", seed, ignore_nulls=True))


def _condition_names(
    origins: Sequence[Origin], languages: Sequence[str | None], words: LanguageWords, grouped: bool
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
        rest = (
            words.without(part, language) if len(below[parts[:depth]]) == 1 else part
            for depth, part in enumerate(parts, 1)
        )
        return tuple(filter(None, rest)) or ("responses",)

    merged = list(map(shared, origins, languages))
    if grouped and len(set(merged)) > 1:
        ending = ilen(longest_common_prefix(reversed(parts[1:]) for parts in merged))  # the first part stays
        merged = [parts[: len(parts) - ending] for parts in merged]
    names = {parts: _shortest(parts, set(merged) - {parts}) for parts in set(merged)}
    return [names[parts] for parts in merged]


def _shortest(parts: Origin, others: Collection[Origin]) -> str:
    unique = (n for n in range(1, len(parts)) if all(other[-n:] != parts[-n:] for other in others))
    return "/".join(parts[-next(unique, len(parts)) :])
