"""The one value that says which model is meant, and how it is to run. Needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langspan.errors import InputError
from langspan.storage import PathLike

ENGINES = ("auto", "fast", "plain", "vllm")


@dataclass(frozen=True)
class ModelOptions:
    """The arguments of `langspan.Model`. With `every_block`, vLLM starts ready for edits not yet known."""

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

    def __post_init__(self) -> None:
        if self.engine not in ENGINES:
            raise InputError(f"engine {self.engine!r} is unknown: choose one of {', '.join(ENGINES)}.")
        if self.dtype not in (None, "float32", "bfloat16"):
            raise InputError(f"dtype must be float32 or bfloat16 (float16 overflows), not {self.dtype!r}.")
        for name, count in (("batch_tokens", self.batch_tokens), ("gpus", self.gpus)):
            if count is not None and count < 1:
                raise InputError(f"{name} must be at least 1, not {count}.")

    @property
    def source(self) -> dict[str, Any]:
        """The keywords with which transformers finds the model's files."""
        return {"revision": self.revision, "local_files_only": self.local_files_only}
