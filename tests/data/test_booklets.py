from itertools import combinations

import numpy as np
import pytest

from irt_rg.data.booklets import OWN_SETS, find_booklets


def design(booklets, blocks, each=80, block_size=10):
    rows = np.array([np.isin(np.arange(blocks), booklet) for booklet in booklets])
    return rows.repeat(block_size, axis=1).repeat(each, axis=0)


def assert_found(met, planned):
    booklets = find_booklets(met)
    assert len(booklets) == len(np.unique(planned, axis=0))
    assert sorted(np.concatenate([booklet.persons for booklet in booklets])) == list(range(len(met)))
    for booklet in booklets:
        assert (planned[booklet.persons] == booklet.pages).all()


@pytest.mark.parametrize(
    ("booklets", "blocks"),
    [
        ([(0, 1, 2)], 3),
        (list(combinations(range(4), 2)), 4),
        ([(0, 1), (0, 2)], 3),  # an anchor block
        ([(0, 1), (1, 2), (0,), (2,)], 3),  # short booklets within long ones
    ],
)
@pytest.mark.parametrize("omitted", [0, 0.1])
def test_booklets_are_found_despite_omissions(booklets, blocks, omitted):
    planned = design(booklets, blocks)
    assert_found(planned & (np.random.default_rng(0).random(planned.shape) >= omitted), planned)


def test_blocks_that_mostly_appear_together_are_not_merged_into_a_booklet_that_nobody_took():
    planned = design(list(combinations(range(5), 4)), 5)
    assert_found(planned, planned)


@pytest.mark.parametrize("finishing", [0.8, 0.3, 0.15])
def test_who_ran_out_of_time_belongs_to_the_whole_booklet(finishing):
    planned = design([(0, 1, 2)], 3, each=1000)
    reached = 30 - np.random.default_rng(0).geometric(finishing, 1000) + 1
    assert_found(np.arange(30) < np.maximum(reached, 1)[:, None], planned)


def test_own_item_sets_stay_each_persons_own():
    met = np.random.default_rng(0).random((300, 200)) < 0.1
    met[7] = False
    [booklet] = find_booklets(met)
    assert booklet.name == OWN_SETS and 7 not in booklet.persons
    assert (booklet.pages == met[booklet.persons]).all()
