"""Being removed: import from `work`."""

from langspan.models.core.work import Arm, checked_arm  # noqa: F401
