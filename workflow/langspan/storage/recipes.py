"""The former names of `output_records`, until their last callers follow."""

from langspan.storage.output_records import OutputRecord as Recipe
from langspan.storage.output_records import read_record as read_recipe
from langspan.storage.output_records import record_path as recipe_path
from langspan.storage.output_records import write_record as write_recipe

__all__ = ["Recipe", "read_recipe", "recipe_path", "write_recipe"]
