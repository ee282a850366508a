"""What the store's kinds of result share: their folders, hard links, and what to do with a damaged file."""

import json
import os
import shutil
from pathlib import Path

from langspan.errors import log
from langspan.storage.files import PathLike, atomic
from langspan.storage.stamps import read_metadata

# Each kind's folder under `store/`. A release recalls every stored result of a kind by renaming its folder
# here, to `responses-2` for instance: the jobs then run again and find nothing.
FOLDERS = {"activations": "activations", "edits": "edits", "responses": "responses", "analyses": "analyses"}
_LAST_BYTES = {".html": b"</html>", ".pdf": b"%%EOF", ".png": b"IEND"}
_TAIL = 1024  # bytes at a file's end, among which those must be


def link(source: PathLike, target: PathLike) -> None:
    """Give a file a second name."""
    with atomic(target) as scratch:
        try:
            os.link(source, scratch)
        except OSError as error:
            log.warning(
                "%s is a copy, which takes its disk twice: no hard link (%s).", target, error.strerror
            )
            shutil.copyfile(source, scratch)


def damaged(path: Path) -> bool:
    """Whether a file is there but is not whole. Of rows and arrays it reads only what describes them."""
    try:
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix in (".safetensors", ".parquet"):
            read_metadata(path)
        elif path.suffix in _LAST_BYTES:
            with path.open("rb") as file:
                file.seek(max(path.stat().st_size - _TAIL, 0))
                return _LAST_BYTES[path.suffix] not in file.read()
    except FileNotFoundError:
        return False
    except ValueError:
        return True
    return False


def set_aside(path: Path, results: Path, kind: str, why: str) -> None:
    """Move a study's file out of the way, to `store/<kind>/`, and say why."""
    aside = results / "store" / kind / path.relative_to(results)
    aside.parent.mkdir(parents=True, exist_ok=True)
    aside.unlink(missing_ok=True)  # renaming a file onto another of its links would do nothing
    path.rename(aside)
    log.warning("%s is set aside as %s. %s", path, aside, why)
