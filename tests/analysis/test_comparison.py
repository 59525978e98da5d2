from dataclasses import replace

import numpy as np
import pytest
from factories import ROBUST, simulate

from irt_rg.analysis.comparison import why_not_comparable
from irt_rg.config.model import ModelSettings
from irt_rg.model.specification import build_model
from irt_rg.present.comparison_text import describe_obstacle

MODEL = simulate(20, missing=0.1).model
DATA = MODEL.data


def fit_of(name="tm-rt", **changes):
    return build_model(replace(DATA, **changes), ModelSettings(name=name))


def changed(grid, change):
    grid = grid.copy()
    cell = tuple(np.argwhere(grid >= 0)[0])
    grid[cell] = change(grid[cell])
    return grid


def test_order_page_names_units_and_empty_rows_do_not_matter():
    test = DATA.test
    backwards = replace(
        test,
        items=test.items[::-1],
        pages=tuple(f"time {k}" for k in range(len(test.pages))),
        item_page=len(test.pages) - 1 - test.item_page[::-1],
        item_testlet=test.item_testlet[::-1],
    )
    other = fit_of(
        test=backwards,
        persons=(*DATA.persons[::-1], "absent"),
        scores=np.vstack([DATA.scores[::-1, ::-1], np.full_like(DATA.scores[0], -1)]),
        seconds=np.vstack([DATA.seconds[::-1, ::-1] / 60 * 60, np.full(len(test.pages), np.nan)]),
    )
    assert why_not_comparable(MODEL, other) is None


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"scores": changed(DATA.scores, lambda score: 1 - score)}, "differ in 1 score"),
        ({"scores": changed(DATA.scores, lambda score: -1)}, "differ in 1 score"),
        ({"seconds": changed(DATA.seconds, lambda time: time * 1.001)}, "differ in 1 time"),
        ({"persons": ("new", *DATA.persons[1:])}, "2 persons"),
        ({"test": replace(DATA.test, items=("new", *DATA.test.items[1:]))}, "2 items"),
        ({"name": "no-rt"}, "one models the times"),
    ],
)
def test_any_difference_in_what_is_modelled_is_named(changes, reason):
    assert reason in describe_obstacle(why_not_comparable(MODEL, fit_of(**changes)))


def test_times_do_not_matter_to_models_without_them():
    assert why_not_comparable(fit_of("no-rt"), fit_of("rasch", seconds=None)) is None


@pytest.mark.parametrize(
    ("recorded", "first", "second", "obstacle"),
    [
        ({}, {}, {"name": "mtm-rg"}, None),
        ({}, {}, {"omissions": "wrong"}, None),
        ({"omits": True}, {}, {"name": "mtm-rg"}, "skips"),
        ({"omits": True}, {}, {"name": "mtm-rg", "skips": True}, None),
        ({"omits": True}, {}, {"omissions": "wrong"}, None),
        ({"omits": True}, {"skips": False}, {"skips": False, "omissions": "wrong"}, "omissions"),
        ({"clock": (1.0, 70)}, {}, {"name": "mtm-rg"}, "intervals"),
        ({"clock": (0.0, 70)}, {}, {"name": "mtm-rg", "intervals": True}, None),
    ],
)
def test_fits_must_take_omissions_and_the_clock_as_the_same_observations(recorded, first, second, obstacle):
    data = simulate(30, **ROBUST, **recorded).model.data
    found = why_not_comparable(*(build_model(data, ModelSettings(**each)) for each in (first, second)))
    assert (found and found.kind) == obstacle
    assert found is None or f"`model.{obstacle}`" in describe_obstacle(found)
