import numpy as np
import pytest

from langspan import InputError, fit_edit, fit_subspace
from langspan.config import load_study
from langspan.geometry.operators import operators
from langspan.geometry.subspaces import estimator, estimators
from langspan.stages.edits import layer_edits
from manual import code_blocks

MINE = {"study": "mine", "models": {"m": {"path": "org/model"}}}


@pytest.fixture(autouse=True)
def restored():
    before = [(registry, dict(registry)) for registry in (estimators, operators)]
    yield
    for registry, entries in before:
        registry.clear()
        registry.update(entries)


def test_an_unknown_name_is_an_error_everywhere(layer):
    with pytest.raises(InputError, match="Unknown subspace 'lda'; choose from mean_svd, diffpca"):
        fit_subspace(layer, "lda", 2)
    with pytest.raises(InputError, match="Unknown operator 'reflection'; choose from projection"):
        fit_edit(layer, "diffpca", "reflection", 2)
    with pytest.raises(InputError, match=r"grid\.cells: Unknown subspace 'lda'"):
        load_study(MINE | {"grid": {"cells": ["lda-projection-r2-d1"]}})


def test_the_docs_estimator_and_operator_can_be_picked_and_leave_the_papers_grid_alone(layer):
    for block in code_blocks("contributing", "python")[-2:]:
        exec(block, {})
    assert len(load_study(MINE).cells()) == 37
    picked = load_study(MINE | {"grid": {"cells": ["median_svd-reflection-r2-d1.0"]}}).cells()
    assert [cell.name for cell in picked] == ["median_svd-reflection-r2-d1"]
    (edit,) = layer_edits(layer, picked, 0.1).values()
    np.testing.assert_allclose(edit(edit(layer)), layer, atol=1e-8)  # a reflection undoes itself
    assert not np.allclose(edit(layer), layer)


def test_an_estimator_that_gives_no_orthonormal_basis_is_caught(layer):
    estimator("careless")(lambda layer, rank, seed: layer.mean(axis=1).T[:, :rank])
    with pytest.raises(InputError, match="must give 2 orthonormal columns"):
        fit_subspace(layer, "careless", 2)


def test_the_random_control_follows_its_seed(layer):
    cell = load_study(MINE | {"grid": {"cells": ["random-projection-r2-d1"]}}).cells()
    np.testing.assert_array_equal(
        layer_edits(layer, cell, 0.1, seed=7)["random-projection-r2"].a,
        fit_subspace(layer, "random", 2, seed=7),
    )
