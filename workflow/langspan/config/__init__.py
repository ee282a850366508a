"""A study's config: one typed model, checked and completed before the DAG is built."""

from langspan.config.files import PRESETS, load_study, preset_path, read_config
from langspan.study.schema import Study

__all__ = ["PRESETS", "Study", "load_study", "preset_path", "read_config"]
