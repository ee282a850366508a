"""Is a response right, and is it in the language asked? By the `paper` rule or the `robust` one."""

from langspan.scoring.rules import MAX_CHARACTERS, RULES, Score, score
from langspan.scoring.scripts import check_languages
from langspan.scoring.table import score_table

__all__ = ["MAX_CHARACTERS", "RULES", "Score", "check_languages", "score", "score_table"]
