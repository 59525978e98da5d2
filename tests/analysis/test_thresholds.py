import numpy as np
import pytest
from factories import simulate
from scipy.stats import norm

from irt_rg.analysis.thresholds import cump, effort, fidelity, find_thresholds, nt10, rapid_flags
from irt_rg.analysis.thresholds_mixture import mixture_thresholds


def lognormal(mean, sd, n):
    """Evenly spaced quantiles, so that there is no sampling error."""
    return np.exp(norm.ppf((np.arange(n) + 0.5) / n, mean, sd))


def test_nt10_is_a_tenth_of_the_mean_up_to_ten_seconds():
    assert (nt10(np.array([10.0, 20, 90])), nt10(np.array([500.0]))) == (4, 10)


def test_cump_is_where_accuracy_leaves_chance_for_good():
    scores = np.array([1, 0, 0, 0] * 5 + [1] * 40)  # above chance at first, and exactly at chance at 20 s
    assert cump(np.arange(1.0, 61), scores, 0.25) == (21, "")


@pytest.mark.parametrize(
    ("scores", "chance", "reason"),
    [
        ([1] * 40, 0.25, "above chance"),
        ([0] * 3 + [1] * 37, 0.25, "fewer than 10"),
        ([0, 0, 0, 1] * 10, 0.25, "still at chance"),
        ([0] * 40, np.nan, "options not given"),
    ],
)
def test_cump_says_why_it_has_no_threshold(scores, chance, reason):
    seconds, why = cump(np.arange(1.0, 41), np.array(scores), chance)
    assert np.isnan(seconds)
    assert reason in why


def test_the_mixture_threshold_is_the_dip_of_the_true_density():
    grid = np.linspace(1, 3.5, 5000)
    dip = grid[(0.15 * norm.pdf(grid, 1, 0.4) + 0.85 * norm.pdf(grid, 3.5, 0.6)).argmin()]
    ((seconds, _),) = mixture_thresholds([np.r_[lognormal(1, 0.4, 1500), lognormal(3.5, 0.6, 8500)]])
    assert np.log(seconds) == pytest.approx(dip, abs=0.01)  # two steps of its own grid


def test_the_mixture_says_why_it_has_no_threshold():
    samples = {
        "one component fits as well": lognormal(3, 0.5, 2000),
        "no dip between the components": np.r_[lognormal(2.5, 1, 2000), lognormal(3.5, 0.5, 8000)],
        "the fast component is the larger": np.r_[lognormal(2, 0.3, 800), np.full(200, 60.0)],
        "fewer than 30 times": lognormal(3, 0.5, 10),
    }
    assert [reason for _, reason in mixture_thresholds(list(samples.values()))] == list(samples)
    assert np.isnan(mixture_thresholds([np.full(50, 30.0)])[0][0])


def test_effort_and_fidelity_count_only_what_can_be_judged():
    times = np.array([[1, 3, 1], [9, np.nan, 1], [np.nan, np.nan, 1]])
    flags = rapid_flags(times, np.array([3, 3, np.nan]))
    np.testing.assert_array_equal(effort(flags), [0.5, 1, np.nan])
    np.testing.assert_array_equal(fidelity(flags), [0.5, 1, np.nan])


def test_items_that_share_a_page_have_no_threshold():
    data = simulate(300).model.data
    for found in find_thresholds(data).values():
        shared = ~data.test.has_own_page
        assert np.isnan(found.seconds[shared]).all()
        assert set(np.array(found.reasons)[shared]) == {"no time of its own"}
