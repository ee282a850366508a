"""Is a response right, and is it in the language asked? By the `paper` rule or the `robust` one."""

from langspan.scoring.identification.scripts import check_identifiable, check_languages
from langspan.scoring.records import Score
from langspan.scoring.rules import RULES, SCORE_COLUMNS, score, score_table
