"""Stored results: rows as Parquet, arrays as safetensors, each with a format version and what made it."""

from langspan.storage.files import PathLike, atomic, write_bytes, write_text
from langspan.storage.stamps import Arrays, read_rows, read_stamp, stamp, versions, write_arrays, write_rows
