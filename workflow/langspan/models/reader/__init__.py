"""A chat model as a reader of responses: it settles doubts, grades replies, or fills an audit's sheet."""

from langspan.models.reader.settling import settled, settled_note
from langspan.models.reader.stored import Reader

__all__ = ["Reader", "settled", "settled_note"]
