"""Paired statistics over scored responses. Every result is a table of proportions.

`paired_bootstrap` is the paper's method, for the paper's tables. `langspan.compare` is the exact test.
"""

from langspan.statistics.analysis import Analysis, Grouped, analyse, analyse_groups
from langspan.statistics.bootstrap import paired_bootstrap
from langspan.statistics.choice import arms_table, confirmation, survivors, winner
from langspan.statistics.comparison import Group
from langspan.statistics.finding import confirmation_sentence
from langspan.statistics.halving import Round, Split, halving_plan, planned_problems, split_problems
from langspan.statistics.splitting import search, selection

__all__ = [
    "Analysis",
    "Group",
    "Grouped",
    "Round",
    "Split",
    "analyse",
    "analyse_groups",
    "arms_table",
    "confirmation",
    "confirmation_sentence",
    "halving_plan",
    "paired_bootstrap",
    "planned_problems",
    "search",
    "selection",
    "split_problems",
    "survivors",
    "winner",
]
