from langspan.models.core.devices import release_memory  # noqa: F401
