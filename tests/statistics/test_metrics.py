import polars as pl
import pytest

from langspan import InputError
from langspan.scoring import score_table
from langspan.statistics.metrics import METRICS, metric_named, metrics_in


def test_every_metric_is_made_of_columns_that_scores_have():
    scores = score_table(pl.DataFrame({"language": "de", "gold": 4, "response": "Es sind 4."}), "robust")
    for metric in METRICS.values():
        assert set(metric.value.meta.root_names()) <= set(scores.columns)


def test_scores_have_the_metrics_that_some_response_has():
    scores = pl.DataFrame(
        {"language": "de", "faithful": False, "reasoning_language": ["de", "en", None]}
    ).with_columns(correct=pl.lit(None, pl.Boolean))
    assert [metric.name for metric in metrics_in(scores, METRICS)] == ["fidelity", "reasoning_fidelity"]
    assert METRICS["reasoning_fidelity"].of(scores).to_list() == [True, False, None]
    with pytest.raises(InputError, match=r"no metric 'bleu'.*accuracy, fidelity"):
        metric_named("bleu")
