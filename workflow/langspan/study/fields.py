"""The types and helpers that the config's sections are written with."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, WrapValidator

from langspan.data.generation import Decoding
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
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
Code = Annotated[str, Field(pattern=r"^[a-z]{2,3}$")]
Count = Annotated[int, Field(ge=1, strict=True)]
Whole = Annotated[int, Field(ge=0, strict=True)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Cells = Annotated[Literal["all"] | Some[str], one_of("`all`, or a list of distinct cells' names")]
Condition = Literal["native", "switch", "translate_test", "cue", "instruction"]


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


class Generated(Section):
    problems: Count = derived(0, "The first so many problems of the `eval` corpus.", "all", ge=2)
    languages: Some[str] = derived([], "Languages to generate in.", "all")
    examples: Whole = derived(
        0, "Worked examples in a prompt.", "8, or all if there are fewer; 0 without a `cue`"
    )


class Sampled(Section):
    temperature: float = setting(0.0, "0 is greedy.", ge=0)
    top_p: Share = setting(1.0, "Nucleus sampling.", gt=0)
    top_k: Whole = setting(0, "0 keeps all tokens.")

    def check_sampling(self, key: str, field: str, responses: int) -> None:
        """Refuse what greedy decoding would ignore. `field` asks for so many `responses` to a problem."""
        if not self.temperature:
            require(responses == 1, f"{key}.{field}", "greedy ones are all alike: set a `temperature`")
            require(
                self.top_p == 1 and not self.top_k, f"{key}.temperature", "top_p and top_k need one above 0"
            )

    def decoding(self, max_new_tokens: int) -> Decoding:
        return Decoding(max_new_tokens, self.temperature, self.top_p, self.top_k)
