"""The history of `methods` in a study of an earlier release.

Release 2db2b66 kept none, and split by row position. Release 89e9d70 kept it among the outputs.
"""

import html
import re
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from langspan.errors import InputError, log
from langspan.methods.history import History, Look, read_history
from langspan.methods.sides import split_numbers
from langspan.storage import read_rows, read_stamp

FORMER_PLACE = Path("methods", "history.json")
_CONFIG = re.compile(r'<details id="config">.*?<pre>(.*?)</pre>', re.DOTALL)


def any_history(results: Path) -> History | None:
    """The study's history, or else what an earlier release's verdict tells of it. It writes nothing."""
    if history := read_history(results) or read_history(results, FORMER_PLACE):
        return history
    verdict, corpus = results / "methods" / "confirmation.csv", results / "corpora" / "eval.parquet"
    if not (verdict.is_file() and corpus.is_file()):
        return None
    row = pl.read_csv(verdict, glob=False, schema_overrides={"condition": pl.String}).row(0, named=True)
    if "seen" in row or not any(results.glob("responses/methods/[!.]*.parquet")):
        return None
    rows = read_rows(corpus)
    problems, held_out, seed = _settings(results, rows["id"].n_unique())
    history = History(held_out=held_out, seed=seed)
    history.record(rows, split_numbers(problems, held_out, seed), Look.of(row, by_cluster=False))
    return history


def _settings(results: Path, most: int) -> tuple[int, float, int]:
    """`problems`, `held_out` and `seed`. Only the report has all three; without it, the sizes must tell."""
    page = results / "methods" / "report.html"
    if page.is_file() and (found := _CONFIG.search(page.read_text(encoding="utf-8"))):
        methods: dict[str, Any] = yaml.safe_load(html.unescape(found[1]))["methods"]
        return min(methods["problems"], most), methods["held_out"], methods["seed"]
    files = sorted(results.glob("responses/methods/[!.]*.parquet"))
    shards = [read_stamp(file)["made_by"]["settings"]["settings"] for file in files]
    arms = pl.read_csv(results / "methods" / "arms.csv", columns=["problems"], infer_schema=False, glob=False)
    choosing, answered = int(arms["problems"][0]), len({n for shard in shards for n in shard["problems"]})
    problems = answered if answered > choosing else most  # halving leaves the held-out ones to a winner
    held_out = round(20 * (1 - choosing / problems)) / 20 if abs(2 * choosing - problems) > 1 else 0.5
    if not 0 < held_out < 1:
        raise InputError(f"{page} is gone, and only it tells which problems were held out: restore it.")
    log.warning("%s is gone, so its sizes must tell the study's split: `held_out: %g`.", page, held_out)
    return problems, held_out, shards[0].get("seed", 0)
