"""Checking that responses can be counted once each and paired by id and language."""

import polars as pl

from langspan.errors import InputError

PROBLEM = ["id", "language"]
NAMED = 5


def refuse_duplicates(responses: pl.DataFrame) -> None:
    key = ["condition", *PROBLEM]
    repeated = (
        responses.group_by(key, maintain_order=True).agg("source").filter(pl.col("source").list.len() > 1)
    )
    if repeated.height:
        lines = [
            f"{c!r}, id {i!r}, {code}: {' and '.join(s[:2])}" for c, i, code, s in repeated.head(NAMED).rows()
        ]
        raise InputError(
            f"Duplicates: {repeated.height:,} problems have more than one response in the same condition."
            f"{_listed(lines, repeated.height)}Remove them, or keep runs apart as NAME=FILE."
        )


def paired(
    responses: pl.DataFrame, baseline: str, *, common: bool = False
) -> tuple[pl.DataFrame, str | None]:
    """The rows that every condition has, and a note of any left out, which only `common` allows."""
    conditions = responses["condition"].unique(maintain_order=True).to_list()
    if baseline not in conditions:
        raise InputError(
            f"--baseline {baseline!r} is not a condition. They are {', '.join(map(repr, conditions))}."
        )
    if len(conditions) < 2:
        raise InputError(f"There is only the condition {baseline!r}, and nothing to compare it with.")
    problems = responses.group_by(PROBLEM, maintain_order=True).agg("condition", "gold", "source")
    if (clash := problems.filter(pl.col("gold").list.n_unique() > 1)).height:
        identifier, language, _, golds, sources = clash.row(0)
        other = next(index for index, gold in enumerate(golds) if gold != golds[0])
        raise InputError(
            f"Id {identifier!r} in {language} is not one problem: its gold answer is "
            f"{golds[0]:.15g} in {sources[0]} and {golds[other]:.15g} in {sources[other]}. "
            f"{clash.height:,} ids differ like that."
        )
    unmatched = problems.filter(pl.col("condition").list.len() < len(conditions))
    if not unmatched.height:
        return responses, None
    lines = [
        f"id {identifier!r}, {language} ({sources[0]}): not in "
        + ", ".join(repr(condition) for condition in conditions if condition not in has)
        for identifier, language, has, _, sources in unmatched.head(NAMED).rows()
    ]
    kept = responses.join(unmatched, on=PROBLEM, how="anti", maintain_order="left")
    summary = f"{responses.height - kept.height:,} of {responses.height:,} rows are unmatched"
    listed = _listed(lines, unmatched.height)
    if not kept.height:
        raise InputError(f"{summary}:{listed}No id and language is in every condition.")
    if not common:
        raise InputError(
            f"{summary}:{listed}Give --common to compare on the problems that every condition has."
        )
    lost = sorted(set(responses["language"]) - set(kept["language"]))
    return kept, f"{summary} and left out:{listed}" + (f"That is all of {', '.join(lost)}.\n" if lost else "")


def _listed(lines: list[str], total: int) -> str:
    more = [f"and {total - len(lines):,} more"] if total > len(lines) else []
    return "".join(f"\n  {line}" for line in lines + more) + "\n"
