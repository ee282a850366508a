"""Paired statistics over scored responses. Every result is a table of proportions."""

from langspan.statistics.bootstrap import compare
from langspan.statistics.splitting import search, selection

__all__ = ["compare", "search", "selection"]
