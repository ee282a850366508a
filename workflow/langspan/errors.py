"""The one exception that users are meant to see."""


class InputError(ValueError):
    """A setting, file or model that cannot be used. The message names it and says what to change."""
