from langspan.models.keeper import cause_of_death  # noqa: F401
