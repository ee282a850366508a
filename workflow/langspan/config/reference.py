"""The whole schema, and its settings. `python -m langspan.config.reference` lists them for the docs."""

import json
from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel, create_model
from pydantic.fields import FieldInfo

from langspan.study.arms.arm import AnyArm
from langspan.study.schema import MethodSettings, Name, Study

LISTED_ELSEWHERE = ("corpora.fit.", "models.<name>.server.", "reader.")  # as under `eval`, or a run's server


def _retyped(section: Any, name: str, annotation: Any) -> Any:
    """A section in which one setting has another type."""
    field: dict[str, Any] = {name: (annotation, section.model_fields[name])}
    return create_model(section.__name__, __base__=section, **field)


# The kinds of arm are written against a study, so their keys join it only here.
WholeStudy = _retyped(Study, "methods", _retyped(MethodSettings, "arms", dict[Name, AnyArm]) | None)


def settings(model: type[BaseModel] = WholeStudy, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every key's dotted path, sections included. `<name>` stands for a key that the user chooses."""
    for name, field in model.model_fields.items():
        yield prefix + name, field
        named = "<name>." if get_origin(field.annotation) is dict else ""
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from settings(kind, f"{prefix}{name}.{named}")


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
