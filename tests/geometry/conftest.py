import numpy as np
import pytest

from langspan.geometry import moments


@pytest.fixture
def layer(monkeypatch):
    """6 languages, 30 problems, width 24; one coordinate 1,000 times the rest. Read in several chunks."""
    monkeypatch.setattr(moments, "CHUNK_VALUES", 1000)
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(6, 30, 24)) * np.linspace(0.2, 1, 24)
    return 2 * rng.normal(size=(6, 1, 24)) + rng.normal(size=(1, 30, 24)) + noise + 1000 * np.eye(24)[0]
