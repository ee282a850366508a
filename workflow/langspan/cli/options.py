"""The options that commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from langspan.errors import InputError
from langspan.readers.formats import LOG_FORMATS
from langspan.scoring.tasks import TASKS, TaskName

COLUMNS_HELP = (
    "A table needs the columns id, language, gold and response; --task none and --correct-column need no "
    "gold. It may also have condition, seed, cluster, question, prompt, reasoning, reasoning_open, "
    "response_language, and finish_reason or truncated. Name your own with --id-column and the like: "
    "a.b reaches into a nested field, and a,b joins two columns into one id or condition."
)


class Rule(StrEnum):
    robust = "robust"
    paper = "paper"


class PairBy(StrEnum):
    id = "id"
    order = "order"
    id_without_language = "id-without-language"


class Seeds(StrEnum):
    average = "average"
    apart = "apart"


def _option(text: str, metavar: str | None = None, *flags: str, **settings: Any) -> Any:
    return typer.Option(*flags, help=text, metavar=metavar, **settings)


def _column(holds: str) -> Any:
    return _option(f"Your column of {holds}.", "NAME")


@dataclasses.dataclass(frozen=True)
class Reading:
    """How to read and score responses. Each field is an option of `score`, `compare` and `audit`."""

    task: Annotated[
        TaskName | None,
        _option(
            "; ".join(f"{name}: {task.description}" for name, task in TASKS.items()) + ".",
            show_default="number",
        ),
    ] = None
    rule: Annotated[Rule, _option("robust reads local number formats; paper is the paper's own.")] = (
        Rule.robust
    )
    correct_column: Annotated[
        str | None,
        _option("Take right and wrong from this column, or from a log's metric (METRIC,FILTER).", "NAME"),
    ] = None
    id_column: Annotated[str | None, _column("problem ids, which translations share")] = None
    language_column: Annotated[str | None, _column("the language asked")] = None
    gold_column: Annotated[str | None, _column("right answers")] = None
    response_column: Annotated[str | None, _column("responses")] = None
    condition_column: Annotated[str | None, _column("methods or models")] = None
    seed_column: Annotated[str | None, _column("what tells a problem's samples apart")] = None
    cluster_column: Annotated[
        str | None,
        _option("Your column of problems that are one observation, or none.", "NAME", show_default="passage"),
    ] = None
    prompt_column: Annotated[str | None, _column("prompts")] = None
    question_column: Annotated[str | None, _column("the problems' texts")] = None
    reasoning_column: Annotated[str | None, _column("reasoning that is kept apart from the reply")] = None
    response_language_column: Annotated[str | None, _column("language labels, which replace ours")] = None
    truncated_column: Annotated[str | None, _column("finish reasons, or of true and false")] = None
    group_column: Annotated[
        str | None,
        _option(
            "Score and compare the rows of each value apart, as with model,benchmark. "
            "Logs have those two; every file has folder, file, and the name of NAME=FILE.",
            "NAME,...",
        ),
    ] = None
    task_column: Annotated[str | None, _column("each group's task")] = None
    group_task: Annotated[
        list[str] | None,
        _option("One group's task, as in belebele=choice. Repeat it for more.", "GROUP=TASK"),
    ] = None
    language: Annotated[str | None, _option("The language asked, whatever the files record.", "CODE")] = None
    languages: Annotated[
        Path | None, _option("A YAML file of further languages, or a study's config.", "FILE")
    ] = None
    golds: Annotated[
        Path | None, _option("A table of id and gold, and optionally language, for files without.", "FILE")
    ] = None
    questions: Annotated[
        list[str] | None,
        _option(
            "Take the problems' texts from a corpus: mgsm, a folder or a table. For one group: GROUP=CORPUS.",
            "CORPUS",
        ),
    ] = None
    pair_by: Annotated[
        PairBy | None,
        _option(
            "What makes two rows one problem: their id, their place among their language's rows, "
            "or their id less its language (de_7 and zh_7).",
            show_default="id, but translations and repeated questions are found",
        ),
    ] = None
    samples: Annotated[
        bool, _option("Repeated ids, and lists of responses, are samples of a problem.", None, "--samples")
    ] = False
    seeds: Annotated[
        Seeds | None,
        _option(
            "Average a problem's seeds or epochs, or make each a condition.",
            show_default="average; apart for a study's runs",
        ),
    ] = None
    reasoning_open: Annotated[
        bool | None,
        _option(
            "Whether responses start inside reasoning that the prompt opened.",
            show_default="as the file's prompts show",
        ),
    ] = None
    reasoning_marks: Annotated[
        tuple[str, str] | None, _option("What opens and closes your model's reasoning.", "OPEN CLOSE")
    ] = None
    decimal_mark: Annotated[
        str | None, _option("'.' or ',', where a gold answer such as 8.000 can be either.", "MARK")
    ] = None
    first_option: Annotated[
        int | None, _option("The number of option A, where gold choices are numbers.", "0|1", min=0, max=1)
    ] = None
    reader: Annotated[
        str | None,
        _option(
            "A chat model that settles doubtful readings, or fills the sheet of `audit`: an "
            "OpenAI-compatible API's address, or a YAML file with the keys of a config's `server`.",
            "URL|FILE",
        ),
    ] = None
    reader_model: Annotated[str | None, _option("Its name in that API.", "NAME")] = None
    reader_key_variable: Annotated[
        str | None, _option("The environment variable that holds that API's key.", "NAME")
    ] = None
    readings: Annotated[Path, _option("Where its replies are stored.", "DIR", file_okay=False)] = Path(
        ".langspan/readings"
    )
    encoding: Annotated[str, _option("Of text files.", "NAME")] = "utf-8-sig"
    workers: Annotated[int | None, _option("Processes to score with.", min=1, show_default="all cores")] = (
        None
    )


def reads_responses(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command every field of `Reading` as an option, and pass them to it as `reading`."""
    shared = inspect.signature(Reading).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(reading=Reading(**{name: given.pop(name) for name in shared}), **given)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    run.__doc__ = f"{inspect.getdoc(command)}\n\n{COLUMNS_HELP}"
    return run


Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="CSV, TSV, JSON Lines, JSON, Parquet or xlsx, gzipped or not; the logs of "
        f"{', '.join(LOG_FORMATS)}; or a folder of them. NAME=FILE names its condition.",
    ),
]
Preset = Annotated[str | None, typer.Option(help="demo (the default), granite, small or paper.")]
Configfile = Annotated[Path | None, typer.Option(help="Your own study's config.")]


def chosen_config(preset: str | None, configfile: Path | None) -> Path:
    from langspan.config import preset_path

    if preset and configfile:
        raise InputError("Give --preset or --configfile. A config can start from one with `preset: NAME`.")
    return configfile or preset_path(preset or "demo")
