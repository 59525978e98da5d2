import numpy as np
import pandas as pd
import pytest
from data_files import round_trip

from irt_rg.config.load import load_config
from irt_rg.config.model import ModelSettings
from irt_rg.data.load import load_dataset, load_new_persons
from irt_rg.data.times import find_limits
from irt_rg.errors import InputError


def simulated(seed, persons=500, median=20.0, guess_seconds=1.0):
    rng = np.random.default_rng(seed)
    shape = (persons, 10)
    guessed = rng.random(shape) < 0.08
    solving = rng.lognormal(np.log(median) + rng.normal(0, 0.3, 10), 0.6, shape)
    seconds = np.where(guessed, rng.lognormal(np.log(guess_seconds), 0.5, shape), solving)
    return (rng.random(shape) < np.where(guessed, 0.25, 0.65)).astype(float), seconds


def frame(grid):
    return pd.DataFrame(grid).add_prefix("q").rename_axis("id")


def load(scores, seconds, **data):
    config = load_config({"data": {"time_unit": "s"} | data, "test": {"options": 4}})
    return load_dataset(config, {"responses": frame(scores), "times": frame(seconds)})


@pytest.mark.parametrize("seed", range(3))
def test_zeros_among_whole_seconds_are_rapid_answers(tmp_path, seed):
    scores, seconds = simulated(seed)
    data = round_trip(load(scores, np.floor(seconds)), tmp_path)
    assert (data.clock.step, data.clock.nearest, data.clock.limits) == (1, False, None)
    lower, upper = data.clock.bounds(data.seconds, np.arange(10))
    assert ((lower <= seconds) & (seconds < upper) & (upper - lower == 1)).all()


def test_rounding_to_the_nearest_and_a_coarser_step(tmp_path):
    scores, seconds = simulated(0, guess_seconds=3)
    data = load(
        scores, 5000 * np.round(seconds / 5), time_rounding="nearest", time_unit="ms", zero_times="rounded"
    )
    lower, upper = round_trip(data, tmp_path).clock.bounds(data.seconds, np.arange(10))
    assert data.clock.step == 5
    assert ((lower <= seconds) & (seconds <= upper)).all()


@pytest.mark.parametrize("record", [np.floor, lambda seconds: seconds.round(2)])
def test_zeros_with_ordinary_scores_and_no_times_near_them_are_unknown(record):
    scores, seconds = simulated(1, guess_seconds=8)
    seconds = record(seconds)
    seconds[::7, ::2] = 0
    np.testing.assert_array_equal(np.isnan(load(scores, seconds).seconds), seconds == 0)


def test_the_run_asks_where_zeros_are_of_both_kinds():
    scores, seconds = simulated(2)
    seconds = np.floor(seconds)
    seconds[::7, ::2] = 0
    with pytest.raises(InputError, match=r"data\.zero_times: rounded"):
        load(scores, seconds)
    assert np.isfinite(load(scores, seconds, zero_times="rounded").seconds).all()
    assert np.isnan(load(scores, seconds, zero_times="missing").seconds).sum() == (seconds == 0).sum()


def test_a_zero_on_an_item_that_was_not_given_is_no_skip():
    scores, seconds = simulated(3)
    scores[:200, 5:], seconds[:200, 5:] = np.nan, 0
    data = load(scores, np.floor(seconds))
    assert data.omitted is None
    assert np.isnan(data.seconds).sum() == 1000


@pytest.mark.parametrize("step", [0, 1])
@pytest.mark.parametrize("median", [2, 5, 20, 90])
def test_no_limit_is_found_where_there_is_none(step, median):
    for seed, persons in enumerate([40, 100, 300, 2000] * 5):
        seconds = simulated(seed, persons, median)[1]
        assert np.isinf(find_limits(np.ceil(seconds) if step else seconds, step)).all()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("step", "overshoot"), [(0, 0), (0, 0.02), (0, 0.25), (1, 0)])
def test_limits_are_found_for_each_page(seed, step, overshoot):
    seconds = simulated(seed)[1]
    limits = np.repeat([30.0, 45.0], 5)
    late = np.random.default_rng(seed).exponential(overshoot, seconds.shape)
    recorded = np.where(seconds < limits, seconds, limits + late)
    found = find_limits(np.floor(recorded) if step else recorded, step)
    np.testing.assert_allclose(found, limits, atol=0.2)
    assert ((recorded >= found) != (seconds >= limits)).mean() < 0.005


def test_a_code_is_not_a_limit():
    seconds = simulated(0)[1]
    seconds[:50] = 9999
    assert np.isinf(find_limits(seconds, 0)).all()


def test_limits_can_be_stated_or_denied_and_a_folder_keeps_that(tmp_path):
    scores, seconds = simulated(0)
    seconds = np.minimum(seconds, 35)
    assert round_trip(load(scores, seconds), tmp_path).clock.limits.tolist() == [35] * 10
    assert round_trip(load(scores, seconds, time_limit="none"), tmp_path).clock.limits is None
    limits = round_trip(load(scores, seconds, time_limit={"q1": 34}), tmp_path).clock.limits
    assert limits.tolist() == [np.inf, 34, *[np.inf] * 8]
    with pytest.raises(InputError, match="no item or page has the time 'q77'"):
        load(scores, seconds, time_limit={"q77": 34})


def test_one_new_person_takes_the_calibrations_clock():
    scores, seconds = simulated(0)
    calibration = load(scores, np.floor(np.minimum(seconds, 35)))
    new = load_new_persons(calibration, ModelSettings(), frame(scores[:1]), frame([[0, 35, *[9] * 8]]))
    assert (new.clock.step, new.clock.limits.tolist(), new.seconds[0, 0]) == (1, [35] * 10, 0.5)
    assert load_new_persons(calibration, ModelSettings(), frame(scores), frame(seconds)).clock.step == 0


def test_real_limits(real_data, request):
    def limits(name):
        return load_dataset(load_config(request.config.rootpath / f"configs/real/{name}.yaml")).clock.limits

    assert limits("chess").tolist() == [30] * 40
    assert [limits(name) for name in ("ravens", "mars_ib", "timss2019", "pisa2018_wide")] == [None] * 4
