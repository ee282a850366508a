"""Downloading corpora at pinned commits. Each file is checked against its git blob id."""

import csv
import hashlib
import json
import time
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from langspan.errors import InputError
from langspan.project import RESOURCES
from langspan.storage import PathLike, atomic

HOST = "https://raw.githubusercontent.com"
POLYMATH = "XZhang00/M-Thinker"
CORPORA = {
    "MuyuenLP/Language-Reasoning-Disentangle": "math",
    "google-research/url-nlp": "mgsm",
    POLYMATH: "polymath",
    "google-deepmind/xquad": "xquad",
}
LEVELS = ("medium", "high", "top")  # of PolyMath, whose `low` repeats MGSM
EXEMPLARS_ID = "7b8d80cf9760ff14f1a40c00808800aff0614db5"
PAUSES = (2.0, 10.0)  # seconds before each retry
LASTING = (401, 403, 404, 410)  # HTTP statuses that a retry would not mend
TIMEOUT = 60  # seconds of silence that end a try


@dataclass(frozen=True)
class Source:
    """A file in a GitHub repository at one commit: a row of `resources/sources.csv`.

    PolyMath's `de.jsonl` is not there itself. It is joined from `de/<level>.parquet`, and checked as joined.
    """

    repository: str
    commit: str
    path: str
    git_blob_sha1: str

    @property
    def filename(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def url(self) -> str:
        return f"{HOST}/{self.repository}/{self.commit}/{self.path}"


_ROWS = [Source(**row) for row in csv.DictReader((RESOURCES / "sources.csv").read_text("utf-8").splitlines())]
SOURCES = {name: [row for row in _ROWS if row.repository == home] for home, name in CORPORA.items()}


def blob_id(content: bytes) -> str:
    """The checksum by which git knows a file with this content, as `git hash-object` prints it."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def fetch(corpus: str, filename: str, target_path: PathLike) -> None:
    """Download one pinned file. `target_path` appears only once it is whole and checked."""
    target = Path(target_path)
    if is_mgsm_exemplars(target):
        return
    source = _source(corpus, filename)
    if target.is_file() and blob_id(target.read_bytes()) == source.git_blob_sha1:
        return
    try:
        content = _joined_levels(source.url) if source.repository == POLYMATH else _download(source.url)
    except OSError as error:  # as all errors of `requests` are
        raise InputError(f"The download of {filename} failed: {error}\n{_by_hand(source, target)}") from error
    _check(content, source, f"The download of {filename}", target)
    with atomic(target) as scratch:
        scratch.write_bytes(content)


def verify(corpus: str, filename: str, path: PathLike) -> None:
    """Refuse a file that is not the pinned one. A file that was put in place by hand never met `fetch`."""
    if not is_mgsm_exemplars(Path(path)):
        _check(Path(path).read_bytes(), _source(corpus, filename), str(path), Path(path))


def is_mgsm_exemplars(path: Path) -> bool:
    """Whether this is MGSM's `exemplars.py` as JSON, which is taken in its place if it is at hand."""
    return path.match("mgsm/exemplars.json") and path.is_file() and blob_id(path.read_bytes()) == EXEMPLARS_ID


def _source(corpus: str, filename: str) -> Source:
    known = {source.filename: source for source in SOURCES.get(corpus, [])}
    if filename not in known:
        raise InputError(f"The corpus {corpus!r} has no file {filename}. It has: {', '.join(known)}.")
    return known[filename]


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
    """One language's questions of PolyMath as JSON Lines, with ids that the translations share."""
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


def _check(content: bytes, source: Source, what: str, target: Path) -> None:
    if (found := blob_id(content)) != source.git_blob_sha1:
        raise InputError(f"{what} has the wrong checksum, {found}.\n{_by_hand(source, target)}")


def _by_hand(source: Source, target: Path) -> str:
    origin = "another machine's copy of this download" if source.repository == POLYMATH else source.url
    return (
        f"To go on by hand, save {origin} as {target.absolute()} and run again. "
        f"`git hash-object` must print {source.git_blob_sha1} for it."
    )
