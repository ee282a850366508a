"""Downloading the MGSM and MATH files at pinned commits, each checked against its git blob id."""

import csv
import hashlib
import time
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from langspan.errors import InputError
from langspan.project import RESOURCES
from langspan.storage import PathLike, atomic

HOST = "https://raw.githubusercontent.com"
CORPORA = {"google-research/url-nlp": "mgsm", "MuyuenLP/Language-Reasoning-Disentangle": "math"}
PAUSES = (2.0, 10.0)  # seconds before each retry
LASTING = (401, 403, 404, 410)  # HTTP statuses that a retry would not mend
TIMEOUT = 60  # seconds of silence that end a try


@dataclass(frozen=True)
class Source:
    """A file in a GitHub repository at one commit: a row of `resources/sources.csv`."""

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
    source = _source(corpus, filename)
    target = Path(target_path)
    if target.is_file() and blob_id(target.read_bytes()) == source.git_blob_sha1:
        return
    content = _download(source, target)
    _check(content, source, f"The download of {filename}", target)
    with atomic(target) as scratch:
        scratch.write_bytes(content)


def verify(corpus: str, filename: str, path: PathLike) -> None:
    """Refuse a file that is not the pinned one. A file that was put in place by hand never met `fetch`."""
    _check(Path(path).read_bytes(), _source(corpus, filename), str(path), Path(path))


def _source(corpus: str, filename: str) -> Source:
    known = {source.filename: source for source in SOURCES.get(corpus, [])}
    if filename not in known:
        raise InputError(f"The corpus {corpus!r} has no file {filename}. It has: {', '.join(known)}.")
    return known[filename]


def _download(source: Source, target: Path) -> bytes:
    """The file's content, tried again after a cut transfer or a server's trouble."""
    import requests  # here, because every command reads this module's list and few download

    pauses = list(PAUSES)
    while True:
        try:
            reply = requests.get(source.url, timeout=TIMEOUT)
            reply.raise_for_status()
            return reply.content
        except requests.RequestException as error:
            if not pauses or (error.response is not None and error.response.status_code in LASTING):
                failure = f"The download of {source.filename} failed: {error}"
                raise InputError(f"{failure}\n{_by_hand(source, target)}") from error
        time.sleep(pauses.pop(0))


def _check(content: bytes, source: Source, what: str, target: Path) -> None:
    if (found := blob_id(content)) != source.git_blob_sha1:
        raise InputError(f"{what} has the wrong checksum, {found}.\n{_by_hand(source, target)}")


def _by_hand(source: Source, target: Path) -> str:
    return (
        f"To go on by hand, save {source.url} as {target.absolute()} and run again. "
        f"`git hash-object` must print {source.git_blob_sha1} for it."
    )
