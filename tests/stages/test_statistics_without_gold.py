"""The frames of a study whose task has no right answers."""

import polars as pl

from langspan.stages.frames import (
    conditions_frame,
    grid_by_language,
    grid_counts,
    grid_frame,
    grouped,
    scorer_audit,
)
from langspan.statistics.splitting import search


def test_every_frame_has_fidelity_and_no_accuracy():
    unknown = pl.lit(None, pl.Boolean)
    scores = pl.DataFrame(
        {
            "id": [*range(10)] * 2,
            "condition": ["baseline"] * 10 + ["cell"] * 10,
            "faithful": [False] * 7 + [True] * 13,
        }
    ).with_columns(
        language=pl.lit("de"), correct=unknown, joint=unknown, truncated=False, prose_share=1.0, seed=0
    )
    schedule = pl.DataFrame(
        {"cell": "cell", "subspace": "mean_svd", "operator": "wiener", "rank": 1, "dose": 1}
    )
    grid = grid_frame(scores, schedule, "M", replicates=20)
    assert grid.select("metric", "delta", "p_exact").rows() == [
        ("fidelity", 0, None),
        ("fidelity", 0.7, 2 / 2**7),
    ]
    counts = grid_counts(grid, grid_by_language(scores, schedule, "M", replicates=20))
    assert counts["quantity"].to_list() == ["total", "truncation_flagged"] * 2 and counts["count"][0] == 1
    assert search(scores, "baseline").is_empty()

    runs = {"a": {"label": "A", "model": "M", "thinking": None}}
    scores = scores.with_columns(pl.col("condition").replace({"baseline": "native"}), run=pl.lit("a"))
    assert conditions_frame(scores, runs, replicates=20)["delta"].to_list() == [0, 0.7]
    audit = scorer_audit({"paper": grouped(scores, runs)}, replicates=20)
    assert audit.select("accuracy_delta", "fidelity_delta", "drifted").rows() == [(None, 0.7, None)]
