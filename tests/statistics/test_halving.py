import pytest

from langspan import InputError
from langspan.methods.halving import Round, halving_plan, planned_problems, split_problems


@pytest.mark.parametrize("share", [0.1, 0.25, 0.3, 0.5, 0.7, 0.9])
def test_a_split_has_the_sizes_asked_for_and_a_problem_keeps_its_side(share):
    ids = [f"p{n}" for n in range(200)]
    whole = split_problems(ids, share, seed=3)
    assert sorted(whole.choosing + whole.held_out) == sorted(ids)
    assert len(whole.held_out) == round(200 * share)
    for problems in range(10, 200, 7):
        part = split_problems(ids[:problems], share, seed=3)
        assert set(part.held_out) == set(whole.held_out) & set(ids[:problems])
        assert abs(len(part.held_out) - share * problems) <= 1


def test_the_seed_decides_the_split_and_the_order():
    split = split_problems(range(100))
    assert (
        split == split_problems(range(100)) and split.held_out != split_problems(range(100), seed=1).held_out
    )
    assert max(split.choosing[:10]) > 50 and {n % 2 for n in split.held_out} == {0, 1}


@pytest.mark.parametrize(
    ("ids", "share", "message"), [([1], 0.5, "leaves none"), ([1, 1], 0.5, "once"), ([1, 2], 1, "between")]
)
def test_an_impossible_split_is_refused(ids, share, message):
    with pytest.raises(InputError, match=message):
        split_problems(ids, share)


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5, 0.8])
def test_37_cells_cost_at_most_a_quarter_of_the_grid(share):
    for problems in [*range(10, 60), 200, 250, 1000]:
        split = split_problems(range(problems), share)
        choosing, held_out = len(split.choosing), len(split.held_out)
        plan = halving_plan(37, choosing, held_out)
        assert planned_problems(plan, held_out) <= 38 * problems / 4
        assert (plan[0].arms, plan[-1].problems) == (37, choosing)


def test_few_arms_halve_down_to_two():
    assert halving_plan(2, 100, 100) == [Round(100, 2)]
    assert halving_plan(6, 100, 50) == [Round(25, 6), Round(50, 3), Round(100, 2)]
    assert planned_problems(halving_plan(6, 100, 50), 50) == 7 * 25 + 4 * 25 + 3 * 50 + 2 * 50
