"""Reading other people's responses: tables, and the logs of lm-evaluation-harness and Inspect."""

from langspan.readers.pairing import paired
from langspan.readers.responses import read_languages, read_responses
from langspan.readers.source import Layout

__all__ = ["Layout", "paired", "read_languages", "read_responses"]
