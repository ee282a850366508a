"""The file of worked examples."""

import ast
from pathlib import Path
from typing import Any

from langspan.corpora.problems import HALF_CHARACTER
from langspan.data.tables import parse_json, read_text
from langspan.errors import InputError


def read_examples(path: Path) -> dict[str, list[tuple[str, str]]]:
    """Language → (question, solution) pairs, from MGSM's `exemplars.py` or the same dict as JSON."""
    table = (
        _literal(path, "MGSM_EXEMPLARS") if path.suffix == ".py" else parse_json(read_text(path), str(path))
    )
    if not isinstance(table, dict) or not all(isinstance(worked, dict) for worked in table.values()):
        raise InputError(f'{path} must look like {{"de": {{"1": {{"q": "…", "a": "…"}}}}}}.')
    for language, worked in table.items():
        for key, example in worked.items():
            if not (
                isinstance(example, dict)
                and all(isinstance(example.get(k), str) and example[k] for k in "qa")
            ):
                raise InputError(
                    f"{path}: example {key} of {language} needs a question `q` and a solution `a`."
                )
            if HALF_CHARACTER.search(example["q"] + example["a"]):
                raise InputError(f"{path}: example {key} of {language} holds half of a character.")
    return {language: [(e["q"], e["a"]) for e in worked.values()] for language, worked in table.items()}


def _literal(path: Path, name: str) -> Any:
    """The literal that a Python file assigns to `name`. The file is parsed, never run."""
    try:
        for node in ast.parse(read_text(path)).body:
            if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) == name:
                return ast.literal_eval(node.value)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path}: {name} is not a plain literal ({error}).") from None
    raise InputError(f"{path} does not assign {name}.")
