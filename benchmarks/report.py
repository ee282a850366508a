"""What a page costs beside scoring, on long traces: `python -m benchmarks.report FOLDER [TRACES [JOINED]]`.

FOLDER has R1-Distill's responses, as `<condition>/<language>.json`. The problems with the longest reasoning
are taken. With JOINED, each reasoning is lengthened by those of other problems, to that many in all.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl


def long_traces(folder: Path, count: int, joined: int) -> pl.DataFrame:
    rows = pl.DataFrame(
        {"condition": file.parent.name, "language": file.stem, "id": row["doc_id"], "gold": row["target"]}
        | {"reasoning": row["reasoning"], "response": row["response"]}
        for file in sorted(folder.glob("*/*.json"))
        for row in json.loads(file.read_bytes())
    )
    lengths = rows.group_by("id").agg(length=pl.col("reasoning").str.len_chars().sum())
    longest = lengths.sort("length", "id").tail(round(count * lengths.height / rows.height))
    closed = pl.when(pl.col("reasoning") != pl.col("response")).then("reasoning")
    others = (closed.shuffle(seed).over("condition", "language") for seed in range(joined - 1))
    lengthened = pl.concat_str(closed, *others, separator="\n\n", ignore_nulls=True)
    rows = rows.with_columns(reasoning=pl.when(closed.is_null()).then("reasoning").otherwise(lengthened))
    return rows.join(longest, on="id", how="semi", maintain_order="left")


def cpu_seconds(*arguments: object) -> float:
    """Of one command, on one process."""
    command = [sys.executable, "-m", "langspan", *map(str, arguments), "--workers", "1"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(folder: str, count: str = "2000", joined: str = "1") -> None:
    rows = long_traces(Path(folder), int(count), int(joined))
    characters = rows["reasoning"].str.len_chars().sum()
    with tempfile.TemporaryDirectory() as scratch:
        traces, page = Path(scratch, "traces.jsonl"), Path(scratch, "page.html")
        rows.write_ndjson(traces)
        score = cpu_seconds("score", traces)
        report = cpu_seconds("compare", traces, "--baseline", "baseline", "--report", page)
    print(f"{rows.height:,} traces with {characters:,} characters of reasoning, in CPU seconds:")
    print(f"score {score:.1f}, compare --report {report:.1f}: {report / score:.1f} times")


if __name__ == "__main__":
    main(*sys.argv[1:])
