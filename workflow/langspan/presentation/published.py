"""The numbers that the paper prints, from resources/published.csv."""

from functools import cache

import polars as pl

from langspan.project import RESOURCES

# Hub id → the name under which the paper imports the result of Zhao et al., and whether that run thinks.
_IMPORTED = {
    "qwen/qwen2.5-7b-instruct": ("Qwen2.5", False),
    "qwen/qwen3-8b": ("Qwen3 thinking", True),
    "deepseek-ai/deepseek-r1-distill-qwen-7b": ("R1-Distill", True),
    "zai-org/glm-z1-9b-0414": ("GLM-Z1", True),
}


@cache
def published() -> pl.DataFrame:
    """source, model, setting, quantity, value. Unlike the frames, it has percent and percentage points."""
    return pl.read_csv(RESOURCES / "published.csv", schema_overrides={"value": pl.Float64}, glob=False)


def imported_change(hub_id: str, thinking: bool | None, metric: str) -> float | None:
    """The change that Zhao et al. published, as a proportion; None for another model or thinking mode.

    `thinking` None is the template's default, which is the published mode of all four models.
    """
    name, thinks = _IMPORTED.get(hub_id.lower(), (None, None))
    if name is None or thinking not in (None, thinks):
        return None
    value = published().filter(source="table2", model=name, quantity=f"{metric}_change")["value"].item()
    return round(value / 100, 10)
