"""What a study will cost, before anything is queued. It loads no weights."""

from langspan.cluster.plan.estimate import Plan, make_plan
from langspan.cluster.plan.gain import describe_gain
from langspan.cluster.plan.sample import describe_inputs
from langspan.cluster.plan.text import describe

__all__ = ["Plan", "describe", "describe_gain", "describe_inputs", "make_plan"]
