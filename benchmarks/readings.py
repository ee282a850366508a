"""Our readings of real responses, beside their own labels: `python -m benchmarks.readings FOLDER`.

FOLDER's `responses/` has the sets that docs/scoring.md lists.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import polars as pl

from langspan.scoring import score_table

OTHER_SCRIPTS = ("ar", "hi", "ja", "ko", "ru", "zh")  # the languages that have a word pass rate


def json_lines(path: Path) -> pl.DataFrame:
    rows = pl.read_ndjson(path, infer_schema_length=None)
    if "their_answer" in rows.columns:
        return rows.with_columns(their_verdict=pl.col("their_answer").eq_missing(pl.col("gold")))
    return rows


def r1_distill(folder: Path) -> pl.DataFrame:
    rows = [
        (path.stem, str(row["target"]), row["response"], row["reasoning"], row["score"] == 1)
        for path in sorted(folder.glob("*/*.json"))
        for row in json.loads(path.read_bytes())
    ]
    return pl.DataFrame(rows, ["language", "gold", "response", "reasoning", "their_verdict"], orient="row")


def evalscope(folder: Path) -> pl.DataFrame:
    rows = [
        (
            path.parent.name,
            "zh",
            row["input"],
            row["target"],
            score["prediction"],
            score["value"]["is_correct"] == 1,
        )
        for path in sorted(folder.glob("reviews/*/*.jsonl"))
        for row in map(json.loads, path.read_bytes().splitlines())
        for score in [row["sample_score"]["score"]]
    ]
    names = ["condition", "language", "question", "gold", "response", "their_verdict"]
    return pl.DataFrame(rows, names, orient="row")


def language_confusion(path: Path) -> pl.DataFrame:
    return pl.read_csv(path).rename({"completion": "response", "task": "prompts"})


SETS: dict[str, tuple[Callable[[Path], pl.DataFrame], str]] = {
    "gaokao_gpt4.jsonl": (json_lines, "choice"),
    "korean_choice.jsonl": (json_lines, "choice"),
    "bengali_choice.jsonl": (json_lines, "choice"),
    "gpt4_mgsm.jsonl": (json_lines, "number"),
    "r1_distill_7b": (r1_distill, "number"),
    "math_judged.jsonl": (json_lines, "math"),
    "evalscope": (evalscope, "text"),
    "korean_open.jsonl": (json_lines, "none"),
    "language_confusion_llama3.csv": (language_confusion, "none"),
}


def scored(folder: Path, name: str) -> pl.DataFrame:
    read, task = SETS[name]
    return score_table(read(folder / "responses" / name), "robust", task=task)


def agreement(scores: pl.DataFrame) -> float:
    return float((scores["correct"] == scores["their_verdict"]).to_numpy().mean())


def pass_rates(scores: pl.DataFrame) -> dict[str, tuple[float, float]]:
    """Line and word pass rates, averaged as the benchmark's script does: over sources, then over languages.

    As there, a source in which no response passes by line has a word pass rate of 100%.
    """
    words = pl.when(pl.col("language").first().is_in(OTHER_SCRIPTS)).then(
        pl.col("words_faithful").mean().fill_null(1)
    )
    rates = scores.group_by("prompts", "language", "source").agg(
        lines=pl.col("lines_faithful").mean(), words=words
    )
    for keys in (("prompts", "language"), ("prompts",)):
        rates = rates.group_by(keys).agg(pl.col("lines", "words").mean())
    return {prompts: (100 * lines, 100 * words) for prompts, lines, words in rates.sort("prompts").rows()}


def main(folder: str) -> None:
    for name in SETS:
        scores = scored(Path(folder), name)
        line = (
            f"{name:30}{scores.height:6,} responses, {scores['doubt'].count() / scores.height:5.1%} in doubt"
        )
        print(line + (f", {agreement(scores):.1%} agree" if "their_verdict" in scores.columns else ""))
        for prompts, (lines, words) in pass_rates(scores).items() if "prompts" in scores.columns else ():
            print(f"  {prompts}: {lines:.1f} by line, {words:.1f} by word")


if __name__ == "__main__":
    main(*sys.argv[1:])
