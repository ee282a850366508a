import io
import shutil
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest

from langspan.config import load_study
from langspan.data import downloads
from langspan.data.languages import shipped_languages
from langspan.errors import InputError
from models.server.mock_server import serving

CONTENT = "Wie viele Äpfel?\t18\n".encode() * 50
SHIPPED = downloads.SOURCES


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        content = self.server.files.get(self.path, CONTENT)
        fault = self.server.faults.pop(0) if self.server.faults else None
        self.send_response(fault if isinstance(fault, int) else 200)
        if fault != "cut, with no length":
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:100] if "cut" in str(fault) else content.upper() if fault else content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def host(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.paths, server.faults, server.files = [], [], {}
    source = SHIPPED["mgsm"]["mgsm_de.tsv"] | {"git_blob_sha1": downloads.blob_id(CONTENT)}
    monkeypatch.setattr(downloads, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(downloads, "SOURCES", SHIPPED | {"mgsm": {"mgsm_de.tsv": source}})
    monkeypatch.setattr(downloads, "PAUSES", (0, 0))
    with serving(server):
        yield server


@pytest.mark.parametrize("faults", [[], ["cut"], [503, "cut"]])
def test_a_file_arrives_from_its_pinned_commit_and_is_not_fetched_twice(host, tmp_path, faults):
    host.faults = list(faults)
    target = tmp_path / "new" / "mgsm_de.tsv"
    for _ in range(2):
        downloads.fetch("mgsm", "mgsm_de.tsv", target)
    assert target.read_bytes() == CONTENT
    pinned = "/google-research/url-nlp/452a21ad3dae5668c06ceeac21ff073e1e40f9be/mgsm/mgsm_de.tsv"
    assert host.paths == [pinned] * (len(faults) + 1)


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        (["cut"] * 3, "IncompleteRead"),
        (["cut, with no length"], "wrong checksum"),
        (["other bytes"], "wrong checksum"),
        ([404], "404"),
    ],
)
def test_a_failure_leaves_nothing_and_says_which_file_to_put_where(host, tmp_path, faults, cause):
    host.faults = list(faults)
    target = tmp_path / "mgsm_de.tsv"
    with pytest.raises(InputError, match=cause) as caught:
        downloads.fetch("mgsm", "mgsm_de.tsv", target)
    assert f"save {downloads.HOST}{host.paths[0]} as {target}" in str(caught.value)
    assert len(host.paths) == len(faults)
    assert not list(tmp_path.iterdir())


def test_a_file_put_in_place_by_hand_is_checked(host, tmp_path):
    target = tmp_path / "mgsm_de.tsv"
    target.write_bytes(CONTENT)
    downloads.verify("mgsm", target)
    target.write_bytes(CONTENT.replace(b"\n", b"\r\n"))
    with pytest.raises(InputError, match=r"mgsm_de\.tsv has the wrong checksum"):
        downloads.verify("mgsm", target)
    downloads.fetch("mgsm", "mgsm_de.tsv", target)
    assert target.read_bytes() == CONTENT


def test_an_unknown_file_is_named(host, tmp_path):
    with pytest.raises(InputError, match=r"no file mgsm_ko\.tsv"):
        downloads.fetch("mgsm", "mgsm_ko.tsv", tmp_path / "x")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_blob_ids_are_gits(tmp_path):
    printed = subprocess.check_output(["git", "hash-object", "--stdin"], input=CONTENT, cwd=tmp_path)
    assert downloads.blob_id(CONTENT) == printed.decode().strip()


def test_every_language_has_its_sources():
    codes = shipped_languages()
    assert set(SHIPPED["mgsm"]) == {"exemplars.py", *(f"mgsm_{code}.tsv" for code in codes)}
    assert set(SHIPPED["math"]) == {f"{code}.json" for code in codes}


@pytest.mark.parametrize(("corpus", "count"), [("mgsm", 12), ("polymath", 11), ("xquad", 6)])
def test_the_real_files_have_the_pinned_ids(shared_data, corpus, count):
    files = [file for file in (shared_data / corpus).iterdir() if file.name != "LICENSE"]
    for file in files:
        downloads.verify(corpus, file)
    assert len(files) == len(SHIPPED[corpus]) == count


def test_polymath_is_joined_from_three_levels_and_checked_as_joined(host, shared_data, tmp_path):
    real, target = shared_data / "polymath" / "zh.jsonl", tmp_path / "zh.jsonl"
    folder = "/XZhang00/M-Thinker/01f9bebb84585af684ee60c7394de1171eda3134/eval_tools/PolyMath/data-polymath"

    def publish(level, problems):
        own = problems.filter(pl.col("id").str.starts_with(level))
        own.with_columns(pl.col("id").str.replace("-", "-zh-"), answer=1).write_parquet(file := io.BytesIO())
        host.files[f"{folder}/zh/{level}.parquet"] = file.getvalue()

    problems = pl.read_ndjson(real)
    publish("medium", problems)
    publish("high", problems)
    with pytest.raises(InputError, match=r"zh/top\.parquet is not a table"):
        downloads.fetch("polymath", "zh.jsonl", target)
    publish("top", problems.reverse())
    with pytest.raises(InputError, match="wrong checksum"):
        downloads.fetch("polymath", "zh.jsonl", target)
    assert not target.exists()
    publish("top", problems)
    downloads.fetch("polymath", "zh.jsonl", target)
    assert target.read_bytes() == real.read_bytes()


def test_a_study_fetches_xquad_when_its_config_is_read(host, shared_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = "/google-deepmind/xquad/7d30520c717524000f0d9d2f9c10a069acd9d285"
    host.files = {f"{folder}/{file.name}": file.read_bytes() for file in (shared_data / "xquad").iterdir()}
    assert len(load_study({"preset": "remedies-xquad"}).sides["held_out"]) == 47
    assert host.paths == [f"{folder}/xquad.{code}.json" for code in ("de", "en", "zh")]
