from langspan.models.gpus import driver_version  # noqa: F401
