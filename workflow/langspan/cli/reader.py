"""The chat model that `--reader` names."""

from pathlib import Path
from typing import TYPE_CHECKING

from langspan.cli.options import Reading
from langspan.errors import InputError

if TYPE_CHECKING:
    from langspan.models.reader import Reader


def chosen_reader(reading: Reading) -> "Reader | None":
    """The reader of the options, if they name one. Nothing is sent to it yet."""
    address, named = (
        reading.reader,
        {"model": reading.reader_model, "api_key_variable": reading.reader_key_variable},
    )
    if address is None:
        if any(named.values()):
            raise InputError("--reader-model and --reader-key-variable go only with --reader.")
        return None
    from pydantic import ValidationError

    from langspan.config import read_config
    from langspan.models.reader import Reader
    from langspan.study.server import ServerSettings

    if "://" not in address and not Path(address).is_file():
        raise InputError(f"--reader {address} is no file, and no address such as http://localhost:8000/v1.")
    keys = {"url": address} if "://" in address else read_config(address)
    keys |= {key: value for key, value in named.items() if value}
    if not keys.get("model"):
        raise InputError("--reader needs the model's name in that API: give --reader-model.")
    try:
        return Reader(ServerSettings.model_validate(keys | {"kind": "chat"}), reading.readings)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(": ".join(map(str, [f"--reader {address}", *fault["loc"], fault["msg"]]))) from None
