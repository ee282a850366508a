"""Checking that the rows with one id and language are one problem, and that every condition has it."""

from collections.abc import Sequence

import polars as pl
from more_itertools import ilen, longest_common_prefix

from langspan.corpora.overlap import comparable
from langspan.data.tables.columns import Row
from langspan.errors import InputError, log
from langspan.readers.options import Options
from langspan.readers.questions import lists_options
from langspan.readers.source import Source
from langspan.scoring.tasks import TASKS

PROBLEM = ["id", "language"]
RESPONSE = [*PROBLEM, "condition", "seed"]  # what no two rows may share
NAMED = 5
_SHUFFLED = 0.25  # of the golds differing; shuffling even two options changes half, and mending a key a few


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
    message = f"--baseline {baseline!r} is not a condition. They are {', '.join(map(repr, conditions))}."
    if any(f"/{baseline} (" in f"/{name} (" for name in conditions):  # as in `run/baseline (seed 1)`
        message += " Give --seeds average to join a study's samples, and --group-column run for its runs."
    raise InputError(message)


def refuse_duplicates(rows: pl.DataFrame, sources: Sequence[Source], options: Options) -> None:
    """The message names the columns that tell the rows apart, if any do."""
    repeated = rows.filter(pl.len().over(RESPONSE) > 1).group_by(RESPONSE, maintain_order=True).agg("source")
    if repeated.is_empty():
        return
    lines = [
        f"{condition!r}, id {identifier!r}, {language}: {places[0]} and {places[1]}"
        for identifier, language, condition, _, places in repeated.head(NAMED).rows()
    ]
    written = {row.where: row for source in sources for row in source.rows}
    advice = "Remove them, keep runs apart as NAME=FILE, or give --samples to average them as samples."
    if options.pair_by == "order":
        advice = (
            "--pair-by order numbers each file's rows from 0. If the files are parts of one run, join them "
            "or pair by id. Otherwise keep runs apart as NAME=FILE, or give --samples if they are samples."
        )
    elif names := ",".join(_telling_apart([written[place] for place in repeated["source"][0]])):
        id_column = options.columns.get("id", "id")
        advice = (
            f"They differ in {names}. Give --condition-column {names} if those are conditions, "
            f"--id-column {names},{id_column} if they are other problems, or --samples if they are samples. "
            f"--group-column {names} scores and compares each apart."
        )
    raise InputError(
        f"Duplicates: {repeated.height:,} problems have more than one response in the same condition."
        f"{_listed(lines, repeated.height)}{advice}"
    )


def _telling_apart(repeats: list[Row]) -> list[str]:
    """The few columns of short labels whose values, together, differ between all repeats of a problem."""
    labels = {}
    for name in filter(str.isprintable, repeats[0].record):
        values = [row.record.get(name) for row in repeats]
        are_short = all(type(value) in (str, int, float) and len(str(value)) < 50 for value in values)
        if are_short and len(set(values)) > 1 and values[0] != repeats[0].fields.get("response"):
            labels[name] = values
    are_apart = len(set(zip(*labels.values(), strict=True))) == len(repeats)
    return list(labels) if are_apart and len(labels) <= 3 else []


def _clashes(rows: pl.DataFrame, column: str, keys: Sequence[str]) -> pl.DataFrame:
    """The rows whose value is not that of the first row with their keys: `first`, in `first_source`."""
    firsts = {"first": pl.first(column).over(keys), "first_source": pl.first("source").over(keys)}
    return rows.drop_nulls(column).with_columns(**firsts).filter(pl.col(column) != pl.col("first"))


def refuse_mixed_golds(responses: pl.DataFrame, within: Sequence[str] = ()) -> None:
    """Rows that have one id and language, and agree in the columns `within`, must have one gold answer.

    Only where each run shuffled the options may its letter differ. Then the questions, if known, differ too.
    """
    if isinstance(responses.schema["gold"], pl.List):
        responses = responses.with_columns(pl.col("gold").list.sort().list.join(" | "))
    keys = [*PROBLEM, *within]
    clash = _clashes(responses, "gold", keys).unique(keys, keep="first", maintain_order=True)
    if clash.is_empty():
        return
    compared = responses.drop_nulls("gold").filter(pl.len().over(keys) > 1).n_unique(keys)
    if clash.height < _SHUFFLED * compared or not _may_be_shuffled(responses.join(clash, PROBLEM, "semi")):
        row = clash.row(0, named=True)
        golds = row["first"], row["gold"]
        one, other = (f"{gold:.15g}" if isinstance(gold, float) else f"{gold!r:.60}" for gold in golds)
        raise InputError(
            f"Id {row['id']!r} in {row['language']} is not one problem: its gold answer is {one} in "
            f"{row['first_source']} and {other} in {row['source']}. {clash.height:,} ids differ like that."
        )
    log.warning("The gold's letter differs between runs, as under shuffled options: each keeps its own.")


def _may_be_shuffled(rows: pl.DataFrame) -> bool:
    """Not so where a question that lists its options has two golds."""
    has_options = TASKS[rows["task"][0]].has_options
    twice = _clashes(rows, "gold", [*PROBLEM, "question"])["question"] if "question" in rows else ()
    return has_options and not any(map(lists_options, filter(None, twice)))


def check_questions(rows: pl.DataFrame) -> None:
    """Say where rows with one id and language record different questions.

    One may hold the other, or be the other with its options in another order.
    """
    clashes = _clashes(rows, "question", PROBLEM)
    differ = [_differ(*pair) for pair in clashes.select("first", "question").rows()]
    if (clashes := clashes.filter(pl.Series(differ, dtype=pl.Boolean))).height:
        row = clashes.row(0, named=True)
        start = max(0, ilen(longest_common_prefix([row["first"], row["question"]])) - 30)
        one, other = (row[name][start : start + 80] for name in ("first", "question"))
        log.warning(
            "%d ids have different questions in different rows, yet each counts as one problem. "
            "Id %r in %s is %r in %s and %r in %s. Unless a condition rewords its problems, check the ids.",
            *(clashes.n_unique(PROBLEM), row["id"], row["language"]),
            *(one, row["first_source"], other, row["source"]),
        )


def _differ(*questions: str) -> bool:
    shorter, longer = sorted(map(comparable, questions), key=len)
    return shorter not in longer and sorted(shorter) != sorted(longer)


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
    differing = _clashes(responses, "gold", ["id", "condition"])["id"].n_unique()
    if differing and TASKS[responses["task"][0]].same_gold:
        log.warning(
            "Rows are paired by their order, but at %d places the gold answer differs between languages, "
            "so those rows are no translations of one problem.",
            differing,
        )


def paired(responses: pl.DataFrame, baseline: str, *, common: bool = False) -> tuple[pl.DataFrame, str]:
    """The rows that have a partner, and any note of what some condition lacks, which only `common` allows.

    Each condition is matched with the baseline by itself, so what one lacks costs the others nothing:
    there it gets a row that is `missing`.
    """
    conditions = responses["condition"].unique(maintain_order=True)
    if len(conditions) < 2:
        raise InputError(f"There is only the condition {baseline!r}, and nothing to compare it with.")
    refuse_mixed_golds(responses)
    refuse_moved_questions(responses, baseline)
    absent = (
        responses.unique(PROBLEM, keep="first", maintain_order=True)
        .select(*PROBLEM, "gold", "source", "task", pl.col("^(cluster|seed)$"))
        .join(conditions.to_frame(), how="cross", maintain_order="left_right")
        .join(responses, on=[*PROBLEM, "condition"], how="anti", maintain_order="left")
    )
    if absent.is_empty():
        return responses, ""
    unmatched = absent.group_by(*PROBLEM, "source", maintain_order=True).agg("condition")
    lines = [
        f"id {identifier!r}, {language} ({source}): not in {', '.join(map(repr, lacking))}"
        for identifier, language, source, lacking in unmatched.head(NAMED).rows()
    ]
    has = pl.col("condition")
    kept = responses.filter((has == baseline).any().over(PROBLEM), (has != baseline).any().over(PROBLEM))
    partial = responses.join(unmatched, on=PROBLEM, how="semi").height
    summary = f"{partial:,} of {responses.height:,} rows are unmatched"
    details = _listed(lines, unmatched.height)
    if apart := [name for name in conditions if name != baseline and name not in kept["condition"]]:
        raise InputError(
            f"{summary}:{details}{apart[0]!r} shares no id and language with the baseline. "
            "If the rows of all conditions are in one order, give --pair-by order."
        )
    if not common:
        advice = "Give --common to compare each condition on the problems that it shares with the baseline."
        raise InputError(f"{summary}:{details}{advice}")
    if lost := sorted(set(responses["language"]) - set(kept["language"])):
        details += f"That is all of {', '.join(lost)}.\n"
    padding = absent.join(kept, on=PROBLEM, how="semi", maintain_order="left")
    padding = padding.with_columns(response=pl.lit(""), missing=pl.lit("absent"))
    kept = pl.concat([kept, padding], how="diagonal") if padding.height else kept
    return kept, f"{summary} and left out where they have no partner:{details}"


def _listed(lines: list[str], total: int) -> str:
    """The first of `total` faults, a line each."""
    more = [f"and {total - len(lines):,} more"] if total > len(lines) else []
    return "".join(f"\n  {line}" for line in lines + more) + "\n"
