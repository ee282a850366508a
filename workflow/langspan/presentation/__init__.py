"""Tables, figures, claims and the report, all made from a study's statistics and nothing else."""

from langspan.presentation.context import Context

__all__ = ["Context"]
