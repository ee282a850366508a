"""The options that `score` and `compare` share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Rule(StrEnum):
    robust = "robust"
    paper = "paper"


def _reading(text: str, metavar: str | None = None) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        help=text, metavar=metavar, rich_help_panel="Reading the files"
    )
    return option


Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="CSV, TSV, JSON Lines or Parquet; logs of lm-evaluation-harness or Inspect; or a folder. "
        "NAME=FILE names its condition.",
    ),
]
RuleOption = Annotated[
    Rule, typer.Option(help="robust reads local number formats; paper is the paper's own.")
]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Processes to score with.", show_default="all cores")
]
Column = Annotated[str | None, _reading("Its name in your table.", "NAME")]
LanguageOption = Annotated[str | None, _reading("The language asked, for files that record none.", "CODE")]
Languages = Annotated[Path | None, _reading("A YAML file of further languages, or a study's config.", "FILE")]
DecimalMark = Annotated[
    str | None, _reading("'.' or ',', where a gold answer such as 8.000 can be either.", "MARK")
]
Encoding = Annotated[str, _reading("Of text files.", "NAME")]
ReasoningOpen = Annotated[
    bool,
    typer.Option(
        "--reasoning-open", help="The prompts ended inside <think>.", rich_help_panel="Reading the files"
    ),
]
