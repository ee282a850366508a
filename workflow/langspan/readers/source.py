"""The rows of one file as every reader hands them back, and the columns that a table of them has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from langspan.data.tables.columns import Row

USUAL: Mapping[str, tuple[str, ...]] = {  # the columns of a table of responses, and their other names
    "id": ("doc_id", "sample_id", "question_id", "problem_id", "custom_id"),
    "language": ("lang",),
    "gold": ("target", "gold_answer", "ground_truth", "answer_number"),
    "response": ("completion", "generation", "generated_text", "model_response"),
    "prompt": ("input",),
    "question": ("problem",),
    "reasoning": ("reasoning_content",),
    **dict.fromkeys(("condition", "seed", "response_language", "faithful"), ()),
    **dict.fromkeys(("truncated", "finish_reason", "reasoning_open", "forced_prefix"), ()),
    **dict.fromkeys(("cluster", "missing", "log_correct"), ()),
}


def advice(name: str) -> str:
    """What to tell a user whose table lacks this column."""
    otherwise = {
        "id": ", or give --pair-by order if the rows of every language and condition are in one order",
        "gold": "; or give --golds FILE, --correct-column, or --task none for prompts without an answer",
    }
    return f"Name it with --{name.replace('_', '-')}-column{otherwise.get(name, '')}."


@dataclass(frozen=True)
class Source:
    """The rows of one file or sheet. `name`, from general to particular, labels rows without a condition.

    By `kind`, the rows hold `text` to score, `scores` that were stored, or only the verdict on options that
    were `ranked` by likelihood.
    """

    path: Path
    rows: list[Row]
    name: tuple[str, ...]
    kind: Literal["text", "scores", "ranked"] = "text"
    continental: bool = False  # saved by a spreadsheet whose decimal mark may be a comma
    study: bool = False  # stored by a langspan study
    partial: bool = False  # by its format it may be one language of a condition, as a workbook's sheet is
    labels: Mapping[str, str] = field(default_factory=dict)  # such as a log's `model` and `benchmark`
    folders: tuple[str, ...] | None = None  # those that can name its condition, if not all of its path's
    task: str | None = None  # as its study records it
    seed_word: str = "seed"  # what its tool calls a problem's samples
    given: str | None = None  # the name of NAME=PATH
    in_folder: bool = False  # the user named its folder, and not the file itself
    language: str | None = None  # that its path names, for rows that record none
