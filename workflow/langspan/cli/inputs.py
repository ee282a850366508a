"""Where `printing` finds `Loaded` until it follows the move."""

from langspan.api.loading import Loaded

__all__ = ["Loaded"]
