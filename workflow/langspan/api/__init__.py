"""From responses to a verdict: `read`, `score_table`, `compare` and `report`.

Their keywords are the commands' options, and what the commands warn of is a `LangspanWarning` here.
"""
