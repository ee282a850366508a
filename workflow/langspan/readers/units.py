"""Which rows are one observation: a problem's samples, translations and repeats, and a passage's questions.

Counted as independent problems, each of these makes a test find too much.
"""

import hashlib
from functools import cache

import polars as pl

from langspan.data.language_words import LanguageWords
from langspan.errors import log
from langspan.readers.pairing import PROBLEM, RESPONSE

_ALIKE = ["condition", "language"]  # rows that were asked in one way
_TELLING = 10  # problems: fewer may have the same golds by chance
_PASSAGE_BYTES, _MOST_QUESTIONS = 200, 30  # a line that more problems share is an instruction or an example


def number_samples(rows: pl.DataFrame) -> pl.DataFrame:
    """Give repeated responses to a problem seeds of their own."""
    number = pl.int_range(pl.len()).over(RESPONSE)
    needed = pl.when(pl.col("seed").is_null() | (number > 0)).then(number)
    return rows.with_columns(seed=pl.concat_str("seed", needed, separator="/", ignore_nulls=True))


def pair_translations(rows: pl.DataFrame, words: LanguageWords) -> pl.DataFrame:
    """Where no id is in two languages, give translations one.

    Their ids differ only in naming the language, or the languages have the same golds in the same order.
    """
    problems = rows.select(*PROBLEM, "gold").unique(PROBLEM, keep="first", maintain_order=True)
    if problems["language"].n_unique() < 2 or not problems["id"].is_unique().all():
        return rows
    bare = [words.without(identifier, code) or identifier for identifier, code, _ in problems.rows()]
    shared = problems.with_columns(new=pl.Series(bare))
    if shared.n_unique(["language", "new"]) < shared.height or shared["new"].is_unique().all():
        shared = (
            problems.group_by("language", maintain_order=True)
            .agg("id", "gold", tells=(pl.len() >= _TELLING) & (pl.n_unique("gold") > 1))
            .filter("tells")
            .with_columns(new=pl.first("id").over("gold"))
            .explode("id", "new")
        )
    return _renamed(rows, shared, "Pairing translations, whose ids differ")


def merge_repeats(rows: pl.DataFrame) -> pl.DataFrame:
    """Make the ids that have one question samples of one problem, as when a tool repeats its data.

    A text that has several golds, or that stands in every row, does not tell the problem.
    """
    same = [*_ALIKE, "question", "cluster"]
    varies = pl.struct("question", "cluster").n_unique().over(_ALIKE) > 1
    first = pl.col("id").sort_by(pl.col("id").str.len_chars(), "id").first().over(same)
    new = pl.when(varies, pl.n_unique("gold").over(same) == 1).then(first).otherwise("id")
    firsts = rows.filter(pl.col("question") != "").select(*PROBLEM, new=new).unique(maintain_order=True)
    agreed = firsts.unique(PROBLEM, keep="none", maintain_order=True)  # by all conditions
    merged = _renamed(rows, agreed, "Ids that have one question are samples of one problem")
    return rows if merged is rows else number_samples(merged)


def _renamed(rows: pl.DataFrame, ids: pl.DataFrame, why: str) -> pl.DataFrame:
    """The rows with the `new` id of each id and language in `ids`."""
    changed = ids.select(*PROBLEM, "new").filter(pl.col("id") != pl.col("new"))
    if changed.is_empty():
        return rows
    log.warning(
        "%s: %r in %s becomes %r, and so on for %d ids. --pair-by id keeps them apart.",
        *(why, *changed.row(0), changed.height),
    )
    rows = rows.join(changed, on=PROBLEM, how="left", maintain_order="left")
    return rows.with_columns(id=pl.coalesce("new", "id")).drop("new")


def with_clusters(rows: pl.DataFrame) -> pl.DataFrame:
    """Give a row that records no `cluster` a digest of its passage, unless every problem has that one.

    Where only the whole question is known, its passage is its longest line, if a few problems share that.
    """
    digests = list(map(cache(_passage_digest), rows["passage"].to_list(), rows["question"].to_list()))
    lacks = pl.col("cluster").eq_missing("")
    is_shared = pl.n_unique("id").over(*_ALIKE, lacks, "digest").is_between(2, _MOST_QUESTIONS)
    tells = (pl.n_unique("digest").over(*_ALIKE, lacks) > 1) & ((pl.col("passage") != "") | is_shared)
    cluster = pl.when(~lacks).then("cluster").when(tells).then("digest")
    rows = rows.with_columns(digest=pl.Series(digests, dtype=pl.String))
    return rows.with_columns(cluster=cluster).drop("digest")


def _passage_digest(passage: str, question: str | None) -> str | None:
    text = (passage or max((question or "").split("\n"), key=len)).encode()
    is_passage = passage or len(text) >= _PASSAGE_BYTES
    return f"passage-{hashlib.sha256(text).hexdigest()[:12]}" if is_passage else None
