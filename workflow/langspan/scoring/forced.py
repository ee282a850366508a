from langspan.scoring.records import FORCED

__all__ = ["FORCED"]
