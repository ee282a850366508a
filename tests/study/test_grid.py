import math
from collections import Counter

import polars as pl
import pytest

from langspan import InputError
from langspan.config import load_study
from langspan.stages.capture import designated_layers, minima
from langspan.stages.edits import ENERGIES, calibrate, fit_schedule, match_energy
from langspan.study.cells import Cell, band_blocks
from langspan.study.experiment import search
from workflow.tiny_study import shards

PAPER = load_study({"preset": "paper"})


def energies(by_edit):
    """edit → language → E under the reference schedule, spread over two layers."""
    rows = [
        (edit, language, layer, energy / 0.3**2 / 2)
        for edit, by_language in by_edit.items()
        for language, energy in by_language.items()
        for layer in (10, 20)
    ]
    return pl.DataFrame(rows, schema=ENERGIES, orient="row")


def test_the_papers_37_cells():
    assert list(Counter((cell.subspace, cell.operator) for cell in PAPER.cells()).values()) == [
        6,
        6,
        4,
        7,
        7,
        7,
    ]
    assert len({cell.name for cell in PAPER.cells()}) == 37


def test_the_papers_generations_are_each_in_one_job():
    asked = Counter(
        (s.family, s.run, s.seed, arm, condition, language, problem)
        for s in shards(PAPER)
        for arm in s.arms
        for condition in s.conditions
        for language in s.languages
        for problem in s.problems
    )
    assert set(asked.values()) == {1}
    families = Counter(key[0] for key in asked)
    assert (families["grid"], families["conditions"]) == (104_500, (5 * 7 + 2 + 5) * 9 * 250)


def test_bands_scale_with_the_model():
    assert band_blocks(28, (10, 20, 28)) == (range(10, 20), range(20, 28))
    assert band_blocks(30, (10, 20, 28)) == (range(11, 21), range(21, 30))
    with pytest.raises(InputError, match="empty"):
        band_blocks(2, (10, 20, 28))


def test_calibration_gives_the_known_strength_and_leaves_dose_one_alone():
    measured = energies({"diffpca-oblique-r10": {"bn": 0.29593, "de": 0.34431**2 / 0.29593}})
    rows = calibrate([Cell("diffpca", "oblique", 10, dose) for dose in (0.5, 1)], measured, 0.3)
    half = rows.filter(dose=0.5, language="bn").row(0, named=True)
    assert (round(half["middle"], 4), round(half["upper"], 4), half["held"]) == (0.2288, -0.2288, False)
    assert rows.filter(dose=0.5)["achieved_dose"].to_list() == pytest.approx([0.5, 0.5])
    assert rows.filter(dose=1).select("middle", "upper").rows() == [(0.3, -0.3)] * 2


def test_a_strength_out_of_range_is_held_and_flagged():
    measured = energies({"diffpca-oblique-r10": {"bn": 1e-3, "de": 1, "en": 1e3}})
    rows = calibrate([Cell("diffpca", "oblique", 10, 2)], measured, 0.3)
    assert rows.select("alpha", "held").rows() == [
        (3, True),
        (pytest.approx(math.sqrt(2)), False),
        (0.3, True),
    ]


def test_controls_match_their_cells_energy_or_say_that_they_cannot():
    matches = PAPER.controls
    by_subspace = {"mean_svd": 0.4, "activation_pca": 0.1, "random": 0.001}
    measured = energies(
        {f"{s}-projection-r{r}": {"de": e * r} for s, e in by_subspace.items() for r in (1, 10)}
    )
    rows = match_energy(matches, measured, 0.3)
    assert rows.select("cell", "matched_to", pl.col("middle", "achieved_dose").round(9), "held").rows() == [
        ("activation_pca-r10", "mean_svd-projection-r10-d1", 0.6, 1, False),
        ("random-r10", "mean_svd-projection-r10-d1", 0.9, 0.0225, True),
        ("activation_pca-r1", "mean_svd-projection-r1-d1", 0.6, 1, False),
        ("random-r1", "mean_svd-projection-r1-d1", 0.9, 0.0225, True),
    ]
    wider = match_energy(matches, measured, 0.3, most=25).filter(subspace="random")
    assert wider.select(pl.col("middle", "achieved_dose").round(9), "held").rows() == [(6, 1, False)] * 2


def test_the_search_tries_24_edited_pairs():
    pairs = set(fit_schedule(search(PAPER).schedule, []).select("middle", "upper").rows())
    assert pairs == {(m / 10, -u / 10) for m in range(5) for u in range(5)} - {(0, 0)}


def test_the_minimum_is_sought_in_the_interior_and_designated_by_the_held_out_split():
    profiles = {"cross_corpus": [0.1, 0.3, 0.6, 0.7, 0.2], "held_out": [0.1, 0.6, 0.5, 0.4, 0.2]}
    rows = [
        {"position": "last", "split": split, "rank": rank, "layer": layer, "depth": layer / 4}
        | {"subspace": subspace, "capture": value if (subspace, rank) == ("mean_svd", 10) else 1 - value}
        for split, profile in profiles.items()
        for layer, value in enumerate(profile)
        for subspace in ("mean_svd", "diffpca")
        for rank in (1, 10)
    ]
    found = minima(pl.DataFrame(rows), 10, (0.15, 0.95))
    assert found.select("split", "layer", "mean_svd").rows() == [
        ("held_out", 3, 0.4),
        ("cross_corpus", 1, 0.3),
    ]
    assert found["pearson"].to_list() == pytest.approx([-1, -1])
    assert designated_layers(found) == {"last": 3}
