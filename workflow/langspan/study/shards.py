"""Until its last importers have followed."""

from langspan.study.experiment import grid
from langspan.study.schema import Study
from langspan.study.settings import Shard

cells = Study.cells


def shards(study: Study) -> list[Shard]:
    return grid(study).shards
