"""What a second reading mends in real responses: `python -m benchmarks.reader FOLDER [URL MODEL]`.

FOLDER is as for `benchmarks.readings`, and each set's own labels are taken for the truth. Without a URL the
reader is a mock on loopback that knows them, which gives the most that any reader can mend. A real model gets
the `SHORTEST` doubtful responses of each set, so that a CPU is enough.
"""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.readings import SETS, agreement
from langspan.models.reader.labels import reply_of
from langspan.models.reader.settling import settled
from langspan.models.reader.stored import Reader
from langspan.scoring import score_table
from langspan.scoring.doubt import bears_on
from langspan.study.server import ServerSettings

SHORTEST = 20


@contextmanager
def knowing(scores: pl.DataFrame) -> Iterator[str]:
    """The address of a chat API that replies with these responses' own labels."""
    truth = {
        reply_of(row): {
            "answer": row.get("their_answer") or None,
            "correct": row["their_verdict"],
            "response_language": row["language"],
        }
        for row in scores.iter_rows(named=True)
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_error(404)

        def do_POST(self) -> None:
            *system, user = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            text = json.dumps(truth[json.loads(user["content"])["response"]]) if system else "Hello."
            self.send_response(200)
            self.end_headers()
            choice = {"message": {"content": text}, "finish_reason": "stop"}
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def main(folder: str, url: str | None = None, model: str = "mock") -> None:
    for name in ("gaokao_gpt4.jsonl", "evalscope"):
        read, task = SETS[name]
        rows = read(Path(folder, "responses", name)).with_columns(id=pl.int_range(pl.len()))
        before = score_table(rows, "robust", task=task).with_columns(rows["response"])
        if url:
            before = before.filter(bears_on("answer")).bottom_k(
                SHORTEST, by=pl.col("response").str.len_chars()
            )
        with TemporaryDirectory() as readings, nullcontext(url) if url else knowing(before) as address:
            server = ServerSettings(kind="chat", url=address, model=model, concurrency=64 if url else 4)
            after = settled(before, Reader(server, Path(readings)), task)
        print(
            f"{name:20}{before.height:6,} responses, {before['doubt'].count():4,} in doubt, "
            f"{after['doubt'].count():4,} left so; {agreement(before):.1%} agree, then {agreement(after):.1%}"
        )
        if "condition" in rows.columns and not url:
            sides = {"rules": before["correct"], "reader": after["correct"], "truth": rows["their_verdict"]}
            accuracy = pl.DataFrame(sides).cast(pl.Float64) * 100
            print(accuracy.group_by(rows["condition"], maintain_order=True).mean())


if __name__ == "__main__":
    main(*sys.argv[1:])
