"""Downloading corpora at pinned commits. Each file is checked against its git blob id."""

import csv
import hashlib
import json
import time
from pathlib import Path, PurePosixPath

from langspan.errors import InputError
from langspan.project import RESOURCES
from langspan.storage import PathLike, write_bytes

HOST = "https://raw.githubusercontent.com"
CORPORA = {
    "math": "MuyuenLP/Language-Reasoning-Disentangle",
    "mgsm": "google-research/url-nlp",
    "polymath": "XZhang00/M-Thinker",
    "xquad": "google-deepmind/xquad",
}
LEVELS = ("medium", "high", "top")  # of PolyMath, whose `low` repeats MGSM
STAND_INS = {("mgsm", "exemplars.json"): "7b8d80cf9760ff14f1a40c00808800aff0614db5"}  # exemplars.py as JSON
PAUSES = (2.0, 10.0)  # seconds before each retry
LASTING = (401, 403, 404, 410)  # HTTP statuses that a retry would not mend
TIMEOUT = 60  # seconds of silence that end a try

_ROWS = list(csv.DictReader((RESOURCES / "sources.csv").read_text("utf-8").splitlines()))
SOURCES = {  # each corpus's files by name: a repository, a commit, a path there and its `git_blob_sha1`
    corpus: {PurePosixPath(row["path"]).name: row for row in _ROWS if row["repository"] == repository}
    for corpus, repository in CORPORA.items()
}


def blob_id(content: bytes) -> str:
    """The checksum by which git knows a file with this content, as `git hash-object` prints it."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def is_whole(corpus: str, filename: str, path: Path) -> bool:
    """Whether a file is the pinned one, or one that may stand in for it."""
    pinned = STAND_INS.get((corpus, filename)) or _source(corpus, filename)["git_blob_sha1"]
    return path.is_file() and blob_id(path.read_bytes()) == pinned


def fetch(corpus: str, filename: str, target: PathLike) -> None:
    """Download one pinned file. `target` appears only once it is whole and checked."""
    if is_whole(corpus, filename, Path(target)):
        return
    source = _source(corpus, filename)
    try:
        content = _joined_levels(_url(source)) if corpus == "polymath" else _download(_url(source))
        if blob_id(content) != source["git_blob_sha1"]:
            raise OSError("it has the wrong checksum.")
    except OSError as error:  # as all errors of `requests` are
        advice = _by_hand(corpus, filename, Path(target))
        raise InputError(f"The download of {filename} failed: {error}\n{advice}") from error
    write_bytes(content, target)


def verify(corpus: str, path: Path) -> None:
    """Refuse a file that is not the pinned one. A file that was put in place by hand never met `fetch`."""
    if not is_whole(corpus, path.name, path):
        raise InputError(f"{path} has the wrong checksum.\n{_by_hand(corpus, path.name, path)}")


def _source(corpus: str, filename: str) -> dict[str, str]:
    if filename not in (known := SOURCES.get(corpus, {})):
        raise InputError(f"The corpus {corpus!r} has no file {filename}. It has: {', '.join(known)}.")
    return known[filename]


def _url(source: dict[str, str]) -> str:
    return f"{HOST}/{source['repository']}/{source['commit']}/{source['path']}"


def _download(url: str) -> bytes:
    """The file's content, tried again after a cut transfer or a server's trouble."""
    import requests  # here, because every command reads this module's list and few download

    pauses = list(PAUSES)
    while True:
        try:
            reply = requests.get(url, timeout=TIMEOUT)
            reply.raise_for_status()
            return reply.content
        except requests.RequestException as error:
            if not pauses or (error.response is not None and error.response.status_code in LASTING):
                raise
        time.sleep(pauses.pop(0))


def _joined_levels(url: str) -> bytes:
    """PolyMath's `de.jsonl`, which is joined from `de/<level>.parquet`, with ids that translations share."""
    import polars as pl

    lines = []
    for level in LEVELS:
        part = f"{url.removesuffix('.jsonl')}/{level}.parquet"
        try:
            questions = pl.read_parquet(_download(part))["question"]
        except pl.exceptions.PolarsError as error:
            raise OSError(f"{part} is not a table of questions ({error})") from error
        records = ({"id": f"{level}-{n}", "question": text} for n, text in enumerate(questions))
        lines += [json.dumps(record, ensure_ascii=False) + "\n" for record in records]
    return "".join(lines).encode()


def _by_hand(corpus: str, filename: str, target: Path) -> str:
    source = _source(corpus, filename)
    origin = "another machine's copy of this download" if corpus == "polymath" else _url(source)
    return (
        f"To go on by hand, save {origin} as {target.absolute()} and run again. "
        f"`git hash-object` must print {source['git_blob_sha1']} for it."
    )
