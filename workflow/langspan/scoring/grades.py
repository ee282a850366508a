"""Graded answers: a number from 0 to 1, the user's or a judge's, stands where right or wrong does."""

import polars as pl

from langspan.errors import InputError

GRADE = "grade"  # as a score's `found_by`: its `correct` is a grade, or null where none was given
JOINT = pl.col("correct").cast(pl.Float64) * pl.col("faithful")  # null without a grade, whatever the language


def is_graded(rows: pl.DataFrame) -> bool:
    """Whether `correct` holds grades: the rows say so, or it has numbers besides 0 and 1."""
    if "found_by" in rows and (rows["found_by"].cast(pl.String) == GRADE).any():
        return True
    if "correct" not in rows or not rows["correct"].dtype.is_float():
        return False
    return not rows["correct"].drop_nans().is_in([0.0, 1.0]).all()


def shares(column: pl.Series) -> pl.Series:
    """A column of numbers from 0 to 1, in which NaN is taken for a missing one."""
    is_number = column.dtype.is_numeric() or column.is_null().all()
    values = column.cast(pl.Float64).fill_nan(None) if is_number else None
    if values is None or not values.is_between(0, 1).all():
        raise InputError(f"The scores' column `{column.name}` must hold numbers from 0 to 1.")
    return values


def with_grades(scores: pl.DataFrame, grades: pl.Series) -> pl.DataFrame:
    """The scores with these grades as `correct`."""
    return with_joint(scores.with_columns(correct=shares(grades), found_by=pl.lit(GRADE)))


def with_joint(scores: pl.DataFrame) -> pl.DataFrame:
    """The scores with `joint` worked out anew: the verdict or the grade if faithful, and else 0."""
    return scores.with_columns(joint=JOINT.cast(scores["correct"].dtype))
