"""The types and helpers that the config's sections are written with."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, WrapValidator

from langspan.errors import InputError

Item = TypeVar("Item")


def distinct(values: list[Item]) -> list[Item]:
    if repeated := [value for index, value in enumerate(values) if value in values[:index]]:
        raise InputError(f"{repeated[0]} is listed twice")
    return values


def one_of(forms: str) -> WrapValidator:
    """For a setting of several forms: one message that names them, where pydantic would fault each."""

    def validate(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"give {forms}") from None

    return WrapValidator(validate)


Distinct = Annotated[list[Item], AfterValidator(distinct)]
Some = Annotated[Distinct[Item], Field(min_length=1)]
Count = Annotated[int, Field(ge=1, strict=True)]
Whole = Annotated[int, Field(ge=0, strict=True)]
Share = Annotated[float, Field(ge=0, le=1)]


def setting(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


def derived(empty: Any, description: str, default: str, **limits: Any) -> Any:
    """A setting whose default follows from others. `empty` stands in until then."""
    return Field(empty, description=description, json_schema_extra={"derived": default}, **limits)


def require(holds: object, key: str, problem: str) -> None:
    if not holds:
        raise InputError(f"{key}: {problem}")


class Section(BaseModel):
    """A block of the config. It refuses keys that it does not have."""

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    def given(self, key: str) -> bool:
        """Whether the key has been set, by the user or from other settings."""
        return key in self.model_fields_set

    def default(self, **values: object) -> None:
        """Set the keys that have not been set."""
        for key, value in values.items():
            if not self.given(key):
                setattr(self, key, value)
