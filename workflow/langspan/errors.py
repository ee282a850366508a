"""The exceptions, the warning and the log that users are meant to see."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("langspan")


class InputError(ValueError):
    """A setting, file or model that cannot be used. The message names it and says what to change."""


class SettingError(InputError):
    """A gold answer has a `fault` that a `setting` mends, with this `value` if only one fits.

    The message names the setting as a command's option.
    """

    def __init__(self, fault: str, setting: str = "", value: str = "") -> None:
        option = f"--{setting.replace('_', '-')} {value}".strip()
        super().__init__(f"{fault}; give {option}" if setting else fault)
        self.fault, self.setting, self.value = fault, setting, value


class LangspanWarning(UserWarning):
    """How the responses were read, or what a reader must know before trusting a result."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Begin the message of any `InputError` with where it was found. It keeps its type and its fields."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {str(error).removesuffix('.')}.",)
        raise
