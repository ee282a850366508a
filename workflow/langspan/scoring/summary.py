"""Scores summed up per language and pooled, and where the unfaithful responses went."""

import polars as pl

POOLED, UNIDENTIFIED = "pooled", "unidentified"
_RATES = {"accuracy": "correct", "fidelity": "faithful", "joint": "joint", "prose_share": "prose_share"}


def summarise(scores: pl.DataFrame) -> pl.DataFrame:
    """Per condition, a row per language and a pooled one in which languages count equally.

    `truncation` is null where it is unknown for any response.
    """

    def known_mean(name: str) -> pl.Expr:
        return pl.when(pl.col(name).null_count() == 0).then(pl.col(name).mean())

    languages = scores.group_by("condition", "language").agg(
        responses=pl.len(),
        **{name: pl.col(column).mean() for name, column in _RATES.items()},
        truncation=known_mean("truncated"),
    )
    languages = languages.sort("language")
    pooled = languages.group_by("condition").agg(
        pl.lit(POOLED).alias("language"), pl.col("responses").sum(), *map(known_mean, [*_RATES, "truncation"])
    )
    return _by_condition(pl.concat([languages, pooled]), scores)


def drift(scores: pl.DataFrame) -> pl.DataFrame:
    """How many responses of each condition and language are in each other language, commonest first."""
    counts = (
        scores.filter(~pl.col("faithful"))
        .group_by("condition", "language", pl.col("response_language").fill_null(UNIDENTIFIED))
        .agg(responses=pl.len())
        .sort("language", "responses", "response_language", descending=[False, True, False])
    )
    return _by_condition(counts, scores)


def _by_condition(frame: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    order = pl.Enum(scores["condition"].unique(maintain_order=True))
    return frame.sort(pl.col("condition").cast(order), maintain_order=True)
