"""Moved to `chat`."""

from langspan.models.servers.chat import as_reasoning, cut_unmarked, starts_in_reasoning  # noqa: F401
