"""The target `methods`: a user's own arms answer, one is chosen, and it is tested on held-out problems."""
