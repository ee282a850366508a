from functools import cache

import pytest

import langspan
from tiny import DEVICE, save_tiny_model


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """family → the folder of its tiny model."""
    return cache(lambda family: save_tiny_model(tmp_path_factory.mktemp(family), family))


@pytest.fixture(scope="session")
def tiny_model(checkpoint):
    """On a GPU where there is one, and in float32 unless `dtype` is given."""

    @cache
    def load(family, **options):
        return langspan.Model(checkpoint(family), device=DEVICE, **options)

    return lambda family="qwen2", dtype="float32", **options: load(family, dtype=dtype, **options)
