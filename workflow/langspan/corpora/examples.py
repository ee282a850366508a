"""The file of worked examples."""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from langspan.data.tables.files import parse_json, read_text, validated
from langspan.errors import InputError, located

_NAME = "MGSM_EXEMPLARS"


class _Example(BaseModel):
    q: str = Field(min_length=1)
    a: str = Field(min_length=1)


def read_examples(path: Path, languages: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each language, question and solution, from MGSM's `exemplars.py` or the same dict as JSON."""
    written = _literal(path) if path.suffix == ".py" else parse_json(read_text(path), str(path))
    with located(f'{path} must look like {{"de": {{"1": {{"q": "…", "a": "…"}}}}}}'):
        table = validated(dict[str, dict[Any, _Example]], written)
    most = max(len(table.get(language, {})) for language in languages)
    for language in languages:
        if len(worked := table.get(language, {})) < max(most, 1):
            raise InputError(f"{path} has {len(worked)} examples in {language}, and {most} in another.")
        yield from ((language, example.q, example.a) for example in worked.values())


def _literal(path: Path) -> Any:
    """The literal that MGSM's Python file assigns. The file is parsed, never run."""
    try:
        for node in ast.parse(read_text(path)).body:
            if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) == _NAME:
                return ast.literal_eval(node.value)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path}: {_NAME} is not a plain literal ({error}).") from None
    raise InputError(f"{path} does not assign {_NAME}.")
