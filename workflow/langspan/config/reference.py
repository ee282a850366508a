"""The list of settings, read off the schema. `python -m langspan.config.reference` prints it for the docs."""

import json
from collections.abc import Iterator
from typing import get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from langspan.config.whole import WholeStudy

LISTED_ELSEWHERE = ("corpora.fit.", "models.<name>.server.", "reader.")  # as under `eval`, or a run's server


def _section(field: FieldInfo) -> type[BaseModel] | None:
    kinds = (field.annotation, *get_args(field.annotation))
    return next(
        (k for k in kinds if not get_origin(k) and isinstance(k, type) and issubclass(k, BaseModel)), None
    )


def settings(model: type[BaseModel] = WholeStudy, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every key's dotted path, sections included. `<name>` stands for a key that the user chooses."""
    for name, field in model.model_fields.items():
        yield prefix + name, field
        if section := _section(field):
            named = "<name>." if get_origin(field.annotation) is dict else ""
            yield from settings(section, f"{prefix}{name}.{named}")


def _default(field: FieldInfo) -> str:
    if isinstance(field.json_schema_extra, dict):
        return str(field.json_schema_extra["derived"])
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_unset=True)
    return f"`{json.dumps(value, ensure_ascii=False)}`"


def markdown() -> str:
    rows = [
        f"| `{path}` | {_default(field)} | {field.description} |"
        for path, field in settings()
        if field.description and not path.startswith(LISTED_ELSEWHERE)
    ]
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows])


if __name__ == "__main__":
    print(markdown())
