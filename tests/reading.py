"""Reading files as the commands do, for tests that look at the rows."""

from langspan.api.given import listed
from langspan.api.loading import load, read_given
from langspan.readers.options import Options


def read_responses(files, columns=None, **options):
    """The rows of all files as one group. `columns` maps our names to the files'."""
    named = {f"{name}_column": written for name, written in (columns or {}).items()}
    (group,), _ = read_given(listed(files), Options(group_column="none", **named, **options))
    return group.scores


def load_scores(files, common=False, **options):
    return load(listed(files), Options(**options), common=common)
