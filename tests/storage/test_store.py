import errno
import hashlib
import os
import resource
import signal

import numpy as np
import polars as pl
import pytest

from langspan import InputError
from langspan.bookkeeping.upkeep import damaged_files
from langspan.storage import Arrays, digests, write_arrays, write_rows, write_text
from langspan.storage.activations import DumpStore
from langspan.storage.digests import digest, file_digest
from langspan.storage.output_records import read_records, write_record
from langspan.storage.responses import STORED, ResponseStore
from langspan.storage.store import link


def test_a_digest_is_of_the_meaning_and_stays_what_stored_keys_were_made_with():
    assert digest({"b": 1.0, "a": (2, -0.0), "c": None}) == digest({"a": [2, 0], "b": 1})
    assert digest({"a": [2, 0], "b": 1}) == hashlib.sha256(b'[{"a": [2, 0], "b": 1}]').hexdigest()[:32]
    assert len({digest(value) for value in (1, "1", 1.5, True, None, [1])}) == 6


def test_large_weights_are_hashed_once_and_again_when_replaced_under_their_old_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(digests, "CACHED_FROM", 4)
    monkeypatch.setattr(digests, "SETTLED", -(10**9))
    reads, real = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *given: reads.append(1) or real(*given))
    (weights := tmp_path / "weights").write_bytes(b"old weights")
    before = weights.stat()
    assert file_digest(weights) == file_digest(weights) and len(reads) == 1
    while weights.stat().st_ctime_ns == before.st_ctime_ns:
        weights.write_bytes(b"new weights")
        os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert file_digest(weights) == hashlib.sha256(b"new weights").digest()


def row(key, text):
    return dict.fromkeys(STORED) | {"key": key, "response": text}


def test_responses_are_on_disk_while_a_job_runs_and_stay_when_it_fails(tmp_path):
    store = ResponseStore(tmp_path)
    with pytest.raises(MemoryError), store.adding() as keep:
        keep([row("a", "first")])
        assert store.find(["a", "b"])["response"].to_list() == ["first"]
        keep([row("b", "second")])
        raise MemoryError
    (piece,) = tmp_path.iterdir()
    assert store.find(["b", "c"])["response"].to_list() == ["second"]
    assert ResponseStore(tmp_path, since=int(piece.name.partition("-")[0]) + 1).find(["a", "b"]).is_empty()


def test_a_dump_is_gathered_from_the_rows_of_earlier_ones(tmp_path):
    store = DumpStore(tmp_path, "store")
    write_arrays({"last/0": np.float32([[1], [2]])}, store.expect(["one", "two"]), {})
    store.expect(["three", "four"])  # a job that was killed before its dump was whole
    assert store.missing({"de": ["two", "three", "one"], "en": ["one"]}) == {"de": ["three"]}
    write_arrays({"last/0": np.float32([[3]])}, store.expect(["three"]), {})
    link(store.gather(["two", "three", "one"], {"models": {}}), tmp_path / "de.safetensors")
    assert Arrays(tmp_path / "de.safetensors")["last/0"].ravel().tolist() == [2, 3, 1]
    assert (tmp_path / "de.safetensors").stat().st_nlink == 2


def test_a_record_holds_only_for_a_file_that_is_as_the_workflow_wrote_it(tmp_path):
    files = [tmp_path / name for name in ("kept.csv", "changed.csv", "deleted.csv")]
    for file in files:
        file.write_text("1")
        write_record(tmp_path, file, {"rule": "table"})
    files[1].write_text("2")
    files[2].unlink()
    assert {path: record["rule"] for path, record in read_records(tmp_path).items()} == {files[0]: "table"}


@pytest.mark.parametrize(
    "write",
    [
        lambda path: write_text("x" * 10_000, path),
        lambda path: write_rows(pl.DataFrame({"x": np.random.default_rng(0).random(10_000)}), path, {}),
        lambda path: write_arrays({"x": np.zeros(10_000)}, path, {}),
    ],
)
def test_a_file_that_the_disk_refuses_is_named_and_the_old_one_stays(tmp_path, write):
    (tmp_path / "result").write_text("old")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(InputError, match=f"result cannot be written: .*{os.strerror(errno.EFBIG)}"):
            write(tmp_path / "result")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "whole"),
    [("report.html", "<html>Text</html>\n"), ("a.pdf", "%PDF Text %%EOF"), ("table.csv", "a,b\n1,2\n")],
)
def test_an_output_that_was_emptied_or_cut_short_is_damaged_and_an_empty_one_is_not(tmp_path, name, whole):
    for path, text in ((tmp_path / name, whole), (tmp_path / "findings.txt", "")):
        write_text(text, path)
        write_record(tmp_path, path, {"rule": "r"})
    assert damaged_files(tmp_path) == []
    write_text(whole[:9], tmp_path / name)  # a shorter table may be the user's own
    assert damaged_files(tmp_path) == ([] if name == "table.csv" else [tmp_path / name])
    write_text("", tmp_path / name)
    assert damaged_files(tmp_path) == [tmp_path / name]
