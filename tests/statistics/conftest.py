import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def as_scores():
    """Scores from boolean arrays (conditions, languages, problems). The conditions are c0, c1 and so on."""

    def build(correct, faithful=True, truncated=False):
        correct = np.asarray(correct, dtype=bool)
        condition, language, problem = np.indices(correct.shape).reshape(3, -1)
        flags = {"correct": correct, "faithful": faithful, "truncated": truncated}
        frame = pl.DataFrame(
            {"id": problem, "language": language, "condition": condition}
            | {name: np.broadcast_to(values, correct.shape).ravel() for name, values in flags.items()}
        )
        return frame.with_columns(
            language=pl.format("l{}", "language"),
            condition=pl.format("c{}", "condition"),
            joint=pl.col("correct") & pl.col("faithful"),
        )

    return build


@pytest.fixture(scope="session")
def useless_grid():
    """A baseline and 37 cells that are all equally good. Problems differ in difficulty, in every language."""

    def draw(rng, languages=3, problems=250):
        difficulty = rng.beta(1, 1, problems)
        common = rng.random((languages, problems)) < difficulty
        own = rng.random((38, languages, problems)) < difficulty
        return np.where(rng.random(own.shape) < 0.4, own, common)

    return draw
