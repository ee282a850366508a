"""The types and helpers that the config's sections are written with."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    WrapValidator,
)

from langspan.data.generation import Decoding
from langspan.errors import InputError

Item = TypeVar("Item")


def _distinct(values: list) -> list:
    if repeated := [value for index, value in enumerate(values) if value in values[:index]]:
        raise ValueError(f"{repeated[0]!r} is listed twice")
    return values


Distinct = Annotated[list[Item], AfterValidator(_distinct)]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
Code = Annotated[str, StringConstraints(pattern=r"^[a-z]{2,3}$")]
Count = Annotated[int, Field(ge=1, strict=True)]
Whole = Annotated[int, Field(ge=0, strict=True)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Cells = Literal["all"] | Annotated[Distinct[str], Field(min_length=1)]
Condition = Literal["native", "switch", "translate_test", "cue", "instruction"]


def setting(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


def derived(empty: Any, description: str, default: str, **limits: Any) -> Any:
    """A setting whose default follows from others. `empty` stands in until then."""
    return Field(empty, description=description, json_schema_extra={"derived": default}, **limits)


def one_of(forms: str) -> WrapValidator:
    """For a setting of several forms: one message that names them, where pydantic would fault each."""

    def validate(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"give {forms}") from None

    return WrapValidator(validate)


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


class Generated(Section):
    problems: Count = derived(0, "The first so many problems of the `eval` corpus.", "all")
    examples: Whole = derived(
        0, "Worked examples in a prompt.", "8, or all if there are fewer; 0 without a `cue`"
    )


class Sampled(Section):
    temperature: float = setting(0.0, "0 is greedy.", ge=0)
    top_p: Share = setting(1.0, "Nucleus sampling.", gt=0)
    top_k: Whole = setting(0, "0 keeps all tokens.")

    def decoding(self, max_new_tokens: int) -> Decoding:
        return Decoding(max_new_tokens, self.temperature, self.top_p, self.top_k)
