"""A study's config: one typed model, checked and completed before the DAG is built."""

from langspan.config.files import load_study
from langspan.study.files import PRESETS, preset_path, read_config
from langspan.study.schema import Study
