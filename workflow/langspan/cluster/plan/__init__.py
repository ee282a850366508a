"""What a study will cost, before anything is queued. It loads no weights."""

from langspan.cluster.plan.estimate import CpuThroughput, Plan
from langspan.cluster.plan.sample import describe_gain, describe_inputs
from langspan.cluster.plan.text import describe

__all__ = ["CpuThroughput", "Plan", "describe", "describe_gain", "describe_inputs"]
