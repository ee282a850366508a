"""The CPU time of a whole study whose model costs nothing: a chat API on loopback that answers at once.

    python -m benchmarks.study [CLONE]

With the folder of another clone, it runs that one's workflow and library. User and system seconds of all
processes are counted, which a busy machine disturbs far less than it does the wall time.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from langspan.project import ROOT

REPLY = {"message": {"content": "We add it all up. The answer is 7."}, "finish_reason": "stop"}


class InstantChat(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self._send({"data": [{"id": "instant"}]})

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self._send({"model": "instant", "choices": [REPLY]})

    def _send(self, content: dict[str, Any]) -> None:
        body = json.dumps(content).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Print nothing."""


class InstantServer(ThreadingHTTPServer):
    request_queue_size = 128  # the default, 5, resets some of a job's 64 connections


def config(url: str) -> dict[str, Any]:
    """Every prompt condition, and two arms of one's own, in three languages."""
    arms = {"told": {"system": "Answer in {language_name}."}, "english": {"condition": "translate_test-en"}}
    return {
        "study": "instant",
        "languages": ["de", "en", "zh"],
        "corpora": {"eval": {"source": "demo-eval"}},
        "models": {"remote": {"server": {"kind": "chat", "url": url, "model": "instant"}}},
        "conditions": {"examples": 1, "runs": {"remote": {}}},
        "methods": {"languages": ["de", "zh"], "examples": 1, "arms": arms},
    }


def main(clone: Path) -> None:
    server = InstantServer(("127.0.0.1", 0), InstantChat)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    command = [sys.executable, "-m", "langspan", "run", "conditions", "methods", "--configfile", "study.yaml"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.yaml").write_text(json.dumps(config(f"http://127.0.0.1:{server.server_port}/v1")))
        env = os.environ | {"PYTHONPATH": str(clone / "workflow")}
        subprocess.run([*command, "--cores", "2"], cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)
        jobs = [json.loads(file.read_bytes()) for file in Path(folder).rglob("*.seconds.json")]
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{len(jobs)} jobs, {used.ru_utime + used.ru_stime:.1f} s of CPU")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT)
