"""The files and options that `score`, `compare` and `audit` share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from langspan.api.loading import noting
from langspan.readers.formats import LOG_FORMATS

COLUMNS_HELP = (
    "A table needs the columns id, language, gold and response; --task none and --correct-column need no "
    "gold. It may also have condition, seed, cluster, question, prompt, reasoning, reasoning_open, "
    "response_language, and finish_reason or truncated. Name your own with --id-column and the like: "
    "a.b reaches into a nested field, and a,b joins two columns into one id or condition."
)


def reads_responses(command: Callable[..., None]) -> Callable[..., None]:
    """Make an option of each field of the command's parameter `options`, and print the library's warnings."""
    own = dict(inspect.signature(command).parameters)
    kind = own.pop("options").annotation
    shared = {field.name: _parameter(field) for field in dataclasses.fields(kind) if field.metadata}

    @functools.wraps(command)
    def run(**given: Any) -> None:
        with noting(functools.partial(typer.echo, err=True)):
            command(options=kind(**{name: given.pop(name) for name in shared}), **given)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (own | shared).values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    run.__doc__ = f"{inspect.getdoc(command)}\n\n{COLUMNS_HELP}"
    return run


def _parameter(field: dataclasses.Field[Any]) -> inspect.Parameter:
    flags = [f"--{field.name}"] if field.default is False else []  # so that it gets no --no- form
    annotation = Annotated[field.type, typer.Option(*flags, **field.metadata)]  # type: ignore[name-defined]
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(field.name, kind, default=field.default, annotation=annotation)


Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="CSV, TSV, JSON Lines, JSON, Parquet or xlsx, gzipped or not; the logs of "
        f"{', '.join(LOG_FORMATS)}; or a folder of them. NAME=FILE names its condition.",
    ),
]
