"""The search of `blocks: scan`, on made-up gains."""

from itertools import product

import numpy as np
import pytest

from langspan.methods.scanning import Place, scan

STRENGTHS = [0.5, 1, 2]


def hill(place, top):
    return -abs(place.block - top.block) - abs(np.log2(place.strength / top.strength))


def test_it_always_takes_under_a_fifth_of_the_full_grid():
    for blocks, strengths, problems in product((2, 3, 4, 7, 28, 80), (1, 3, 5), (3, 4, 6, 13, 60, 125, 999)):
        answered, random = {}, np.random.default_rng(blocks)

        def measure(places, count, answered=answered, random=random):
            assert all(answered.get(place, 0) < count for place in places)
            answered.update(dict.fromkeys(places, count))
            return [(random.random(),) for _ in places]

        tried = scan(blocks, range(1, strengths + 1), problems, measure)
        assert {one.place: one.problems for one in tried} == answered
        assert 5 * sum(answered.values()) < blocks * strengths * problems
        assert tried[0].problems == max(answered.values()) <= problems
        assert all(0 <= place.block < blocks for place in answered)


@pytest.mark.parametrize("blocks", [12, 28, 32])
def test_it_finds_the_top_of_a_hill_wherever_that_is(blocks):
    for top in (Place(*pair) for pair in product(range(blocks), STRENGTHS)):
        tried = scan(blocks, STRENGTHS, 60, lambda places, _, top=top: [(hill(p, top),) for p in places])
        assert (tried[0].place, tried[0].problems) == (top, 60)


def test_a_tie_goes_to_the_second_gain_and_then_to_the_weaker_edit():
    tried = scan(28, STRENGTHS, 60, lambda places, _: [(0, -abs(place.block - 20)) for place in places])
    assert tried[0].place == Place(20, 0.5)
    assert [one.tied for one in tried] == [False, *[True] * (len(tried) - 1)]


def test_a_place_that_lost_outright_did_not_tie():
    tried = scan(
        28, STRENGTHS, 60, lambda places, _: [(place.block + place.strength / 9,) for place in places]
    )
    assert not any(one.tied for one in tried)


def test_among_noisy_answers_it_loses_little_against_the_full_grid():
    """Joint accuracy rises from 2% to 15% about block 20, in 4 languages on 60 problems."""
    grid = [Place(*pair) for pair in product(range(28), STRENGTHS)]
    rate = {p: 0.02 + 0.13 * np.exp(-((p.block - 20) ** 2) / 18 - np.log2(p.strength) ** 2) for p in grid}
    found = []
    for seed in range(100):
        random = np.random.default_rng(seed)
        right = {place: (random.random((60, 4)) < rate[place]).mean(axis=1) for place in grid}
        ours = scan(28, STRENGTHS, 60, lambda own, n, right=right: [(right[p][:n].mean(),) for p in own])
        found.append((rate[ours[0].place], rate[max(grid, key=lambda p, right=right: right[p].mean())]))
    scanned, full = np.mean(found, axis=0)
    assert scanned > full - 0.005 > 0.13
