from langspan.stages.frames import grid_frame  # noqa: F401
