"""The whole schema. The kinds of arm are written against a study, so their keys join it only here."""

from typing import Any

from pydantic import create_model

from langspan.study.arms import KINDS
from langspan.study.fields import Name
from langspan.study.schema import Arm, MethodSettings, Study


def _retyped(section: Any, name: str, annotation: Any) -> Any:
    """A section in which one setting has another type."""
    field: dict[str, Any] = {name: (annotation, section.model_fields[name])}
    return create_model(section.__name__, __base__=section, **field)


_KEYS: dict[str, Any] = {
    name: (field.annotation, field) for kind in KINDS for name, field in kind.model_fields.items()
}
AnyArm: Any = create_model("Arm", __base__=Arm, **_KEYS)
_Methods = _retyped(MethodSettings, "arms", dict[Name, AnyArm])
WholeStudy = _retyped(Study, "methods", _Methods | None)
