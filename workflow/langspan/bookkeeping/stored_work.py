from langspan.bookkeeping.planned import StoredWork  # noqa: F401
