"""The one value that says which model is meant, and how it is to run. Needs no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from langspan.errors import InputError
from langspan.storage import PathLike
from langspan.study.server import ServerSettings


@dataclass(frozen=True)
class ModelOptions:
    """The arguments of `langspan.Model`, and two more.

    With `every_block`, vLLM starts ready for edits that are not known yet. A `server` replaces the engine.
    """

    path: str
    revision: str | None = None
    thinking: bool | None = None
    chat_template: bool = True
    reasoning_marks: Sequence[str] | None = None
    adapter: PathLike | None = None
    dtype: str | None = None
    device: str | None = None
    engine: str = "auto"
    batch_tokens: int | None = None
    gpus: int = 1
    local_files_only: bool = False
    every_block: bool = False
    server: ServerSettings | None = None

    def __post_init__(self) -> None:
        for name, count in (("batch_tokens", self.batch_tokens), ("gpus", self.gpus)):
            if count is not None and count < 1:
                raise InputError(f"{name} must be at least 1, not {count}.")

    @classmethod
    def recorded(cls, record: Mapping[str, Any], device: str | None = None, **options: Any) -> Self:
        """For the files that `checkpoints.fetch` recorded. A study's `device` "auto" is at most one GPU."""
        revision = None if record["local"] else record["revision"]
        device = None if device == "auto" else device
        return cls(record["path"], revision, device=device, local_files_only=True, **options)

    @property
    def source(self) -> dict[str, Any]:
        """The keywords with which transformers finds the model's files."""
        return {"revision": self.revision, "local_files_only": self.local_files_only}
