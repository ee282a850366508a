"""Checking that the rows with one id and language are one problem, and that every condition has it."""

import logging
from collections.abc import Sequence

import polars as pl

from langspan.errors import InputError
from langspan.readers.questions import lists_options
from langspan.scoring.tasks import TASKS

PROBLEM = ["id", "language"]
NAMED = 5
_SHUFFLED = 0.25  # of the golds differing; shuffling even two options changes half, and mending a key a few
log = logging.getLogger(__name__)


def baseline_name(responses: pl.DataFrame, baseline: str) -> str:
    """The condition that `--baseline` means: its name, or the folder that only its name starts with.

    Of several names with commas between them, as groups may need, the first that fits counts.
    """
    conditions = responses["condition"].unique(maintain_order=True).to_list()
    for written in (baseline, *baseline.split(",")):
        below = [name for name in conditions if name.startswith(written.rstrip("/") + "/")]
        above = [name for name in conditions if written.startswith(name + "/")]  # less its group's name
        for fitting in ({written} & set(conditions), below, above):
            if len(fitting) == 1:
                return min(fitting)
    raise InputError(
        f"--baseline {baseline!r} is not a condition. They are {', '.join(map(repr, conditions))}."
    )


def refuse_mixed_golds(responses: pl.DataFrame, within: Sequence[str] = ()) -> None:
    """Rows that have one id and language, and agree in the columns `within`, must have one gold answer.

    Only where each run shuffled the options may its letter differ. Then the questions, if known, differ too.
    """
    gold = pl.col("gold")
    if isinstance(responses.schema["gold"], pl.List):
        gold = gold.list.sort().list.join(" | ")
    problems = (
        responses.drop_nulls("gold").group_by(*PROBLEM, *within, maintain_order=True).agg(gold, "source")
    )
    if (clash := problems.filter(pl.col("gold").list.n_unique() > 1)).height:
        if _are_shuffled(responses, clash, problems.filter(pl.col("gold").list.len() > 1).height):
            log.warning(
                "The gold's letter differs between runs, as under shuffled options: each keeps its own."
            )
            return
        identifier, language, *_, golds, sources = clash.row(0)
        other = next(index for index, value in enumerate(golds) if value != golds[0])
        first, second = (
            f"{g:.15g}" if isinstance(g, float) else f"{g!r:.60}" for g in (golds[0], golds[other])
        )
        raise InputError(
            f"Id {identifier!r} in {language} is not one problem: its gold answer is "
            f"{first} in {sources[0]} and {second} in {sources[other]}. "
            f"{clash.height:,} ids differ like that."
        )


def _are_shuffled(responses: pl.DataFrame, clash: pl.DataFrame, compared: int) -> bool:
    if not TASKS[responses["task"][0]].has_options or clash.height < _SHUFFLED * compared:
        return False
    if "question" not in responses.columns:
        return True
    asked = (
        responses.join(clash, on=PROBLEM, how="semi")
        .drop_nulls("question")
        .unique([*PROBLEM, "question", "gold"])
    )
    twice = asked.filter(pl.struct(*PROBLEM, "question").is_duplicated())
    return not any(map(lists_options, twice["question"]))


def refuse_moved_questions(responses: pl.DataFrame, baseline: str) -> None:
    """A question that the baseline has under another id shows that the ids are places in different orders."""
    if "question" not in responses.columns:
        return
    asked = responses.drop_nulls("question").select(*PROBLEM, "question", "condition", "source")
    ours = asked.filter(condition=baseline).unique(["id", "language", "question"], maintain_order=True)
    moved = (
        asked.join(ours, on=PROBLEM, how="semi", maintain_order="left")
        .join(ours, on=[*PROBLEM, "question"], how="anti", maintain_order="left")
        .join(ours, on=["language", "question"], suffix="_there", maintain_order="left")
    )
    if moved.height:
        row = moved.row(0, named=True)
        raise InputError(
            f"Id {row['id']!r} in {row['language']} is not one problem: its question in {row['source']}, "
            f"{row['question']!r:.80}, has the id {row['id_there']!r} in {row['source_there']}. "
            f"{moved.n_unique(PROBLEM):,} ids differ like that. Name ids that the conditions share with "
            "--id-column."
        )


def check_order(responses: pl.DataFrame) -> None:
    """Where places stand for ids, one missing row shifts all after it, so look for signs of that."""
    counts = responses.group_by("language", "condition", maintain_order=True).agg(pl.col("id").n_unique())
    sizes = {size: f"{size:,} in {condition!r}, {code}" for code, condition, size in reversed(counts.rows())}
    if len(sizes) > 1:
        log.warning(
            "Rows are paired by their order, but their numbers differ (%s): "
            "after a missing row, all pairs are wrong.",
            "; ".join(list(sizes.values())[:NAMED]),
        )
    if TASKS[responses["task"][0]].same_gold:
        golds = responses.drop_nulls("gold").group_by("id", "condition").agg(pl.col("gold").n_unique())
        if differing := golds.filter(pl.col("gold") > 1)["id"].n_unique():
            log.warning(
                "Rows are paired by their order, but at %d places the gold answer differs between languages, "
                "so those rows are no translations of one problem.",
                differing,
            )


def paired(
    responses: pl.DataFrame, baseline: str, *, common: bool = False
) -> tuple[pl.DataFrame, str | None]:
    """The rows that have a partner, and a note of what some condition lacks, which only `common` allows.

    Each condition is matched with the baseline by itself, so what one lacks costs the others nothing:
    there it gets a row that is `missing`.
    """
    conditions = responses["condition"].unique(maintain_order=True).to_list()
    if len(conditions) < 2:
        raise InputError(f"There is only the condition {baseline!r}, and nothing to compare it with.")
    refuse_mixed_golds(responses)
    refuse_moved_questions(responses, baseline)
    problems = responses.group_by(PROBLEM, maintain_order=True).agg(
        pl.col("condition").unique(), pl.col("source").first()
    )
    unmatched = problems.filter(pl.col("condition").list.len() < len(conditions))
    if not unmatched.height:
        return responses, None
    lines = [
        f"id {identifier!r}, {language} ({source}): not in "
        + ", ".join(repr(condition) for condition in conditions if condition not in has)
        for identifier, language, has, source in unmatched.head(NAMED).rows()
    ]
    has = pl.col("condition")
    kept = responses.filter((has == baseline).any().over(PROBLEM), (has != baseline).any().over(PROBLEM))
    partial = responses.join(unmatched, on=PROBLEM, how="semi").height
    summary = f"{partial:,} of {responses.height:,} rows are unmatched"
    details = listed(lines, unmatched.height)
    if apart := [name for name in conditions if name != baseline and name not in kept["condition"]]:
        raise InputError(
            f"{summary}:{details}{apart[0]!r} shares no id and language with the baseline. "
            "If the rows of all conditions are in one order, give --pair-by order."
        )
    if not common:
        raise InputError(
            f"{summary}:{details}Give --common to compare each condition on the problems that it shares with "
            "the baseline."
        )
    lost = sorted(set(responses["language"]) - set(kept["language"]))
    return _padded(kept), f"{summary} and left out where they have no partner:{details}" + (
        f"That is all of {', '.join(lost)}.\n" if lost else ""
    )


def _padded(responses: pl.DataFrame) -> pl.DataFrame:
    problems = responses.unique(PROBLEM, keep="first", maintain_order=True)
    absent = (
        problems.select(*PROBLEM, "gold", "source", "task", pl.col("^(cluster|seed)$"))
        .join(responses.select("condition").unique(maintain_order=True), how="cross")
        .join(responses, on=[*PROBLEM, "condition"], how="anti", maintain_order="left")
        .with_columns(response=pl.lit(""), missing=pl.lit("absent"))
    )
    return pl.concat([responses, absent], how="diagonal") if absent.height else responses


def listed(lines: list[str], total: int) -> str:
    """The first of `total` faults, a line each."""
    more = [f"and {total - len(lines):,} more"] if total > len(lines) else []
    return "".join(f"\n  {line}" for line in lines + more) + "\n"
