"""The `methods` block of a config: a user's own arms, each set against the baseline."""

from typing import Annotated, Literal

from pydantic import PrivateAttr

from langspan.study.arms import Arm
from langspan.study.fields import (
    Count,
    Distinct,
    Generated,
    Name,
    Sampled,
    Share,
    Whole,
    derived,
    one_of,
    setting,
)


class MethodSettings(Sampled, Generated):
    model: str = derived("", "Its unedited responses are the baseline.", "the first")
    languages: Distinct[str] = derived([], "Languages to generate in.", "all", min_length=1)
    condition: str = setting("native", "The baseline's prompt condition, such as `switch-en`.")
    max_new_tokens: Count = setting(512, "The token limit.")
    held_out: Share = setting(0.5, "The share of problems that play no part in the choice.", gt=0, lt=1)
    search: Literal["all", "halving"] = setting(
        "all", "`halving` stops arms that are behind. With `all`, every arm answers every problem."
    )
    objective: str = setting("joint", "The metric that the winner is chosen by and tested on.")
    seed: Whole = setting(0, "Seeds sampling, and the split of problems that have no side yet.")
    rule: Literal["robust", "paper"] = setting("robust", "The scoring rule.")
    baselines: Annotated[Literal["all"] | Distinct[str], one_of("`all`, or a list of distinct names")] = (
        setting([], "`all` of the built-in arms, or a list of their names, beside your own.")
    )
    arms: dict[Name, Arm] = setting({}, "By name.")

    _left_out: dict[str, str] = PrivateAttr(default_factory=dict)

    @property
    def left_out(self) -> dict[str, str]:
        """Each arm of `baselines: all` that this study cannot run → why."""
        return self._left_out
