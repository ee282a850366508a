import pytest

from langspan.methods.experiment import halving_plan, planned_problems
from langspan.methods.sides import split_numbers


@pytest.mark.parametrize("share", [0.1, 0.25, 0.3, 0.5, 0.7, 0.9])
def test_a_split_has_the_sizes_asked_for_and_a_problem_keeps_its_side(share):
    whole = split_numbers(200, share, seed=3)
    assert sorted(whole["choosing"] + whole["held_out"]) == list(range(200))
    assert len(whole["held_out"]) == round(200 * share)
    for problems in range(10, 200, 7):
        held = split_numbers(problems, share, seed=3)["held_out"]
        assert held == [n for n in whole["held_out"] if n < problems]
        assert abs(len(held) - share * problems) <= 1


def test_the_seed_decides_the_split_and_the_order():
    split, same, other = (split_numbers(100, 0.5, seed) for seed in (0, 0, 1))
    assert split == same and split["held_out"] != other["held_out"]
    assert max(split["choosing"][:10]) > 50 and {n % 2 for n in split["held_out"]} == {0, 1}


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5, 0.8])
def test_37_cells_cost_at_most_a_quarter_of_the_grid(share):
    for problems in [*range(10, 60), 200, 250, 1000]:
        split = split_numbers(problems, share, seed=0)
        plan = halving_plan(37, **split)
        assert planned_problems(plan) <= 38 * problems / 4 and plan[0].arms == 37
        assert [n for step in plan for n in step.problems] == split["choosing"] + split["held_out"]


def test_few_arms_halve_down_to_two():
    two, six = (halving_plan(arms, range(100), range(100, 150)) for arms in (2, 6))
    assert [(len(step.problems), step.arms) for step in two] == [(100, 2), (50, 1)]
    assert [(len(step.problems), step.arms) for step in six] == [(25, 6), (25, 3), (50, 2), (50, 1)]
    assert planned_problems(six) == 7 * 25 + 4 * 25 + 3 * 50 + 2 * 50
