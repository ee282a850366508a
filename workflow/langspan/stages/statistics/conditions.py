from langspan.stages.frames import conditions_frame, grouped  # noqa: F401
