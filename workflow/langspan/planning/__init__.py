"""What a study will cost, before anything is queued. Uses no network and loads no weights."""

from langspan.planning.estimate import Plan, make_plan
from langspan.planning.text import describe

__all__ = ["Plan", "describe", "make_plan"]
