import numpy as np
import pytest
from scipy.stats import skew
from study_factories import guessing_study, replicate

from irt_rg.config.model import ModelSettings
from irt_rg.data.dataset import MISSING
from irt_rg.model.likelihood import solution_times
from irt_rg.model.thresholds import own_times
from irt_rg.study.targets import true_values

PLAIN = replicate(guessing_study(persons=4000))
SOLVED = ~PLAIN.guessed[:, :6]  # on the items with a time of their own


def departed(**departures):
    return replicate(guessing_study(persons=4000, departures=departures))


def assert_rate(events, rate):
    assert abs(events.mean() - rate) <= 4 * np.sqrt(rate * (1 - rate) / events.size)


def test_skewed_times_keep_their_mean_and_sd():
    found = departed(skewed_times=1)
    person, page = np.nonzero(SOLVED)
    mean = solution_times(found.generator, found.truth, person, page).location
    residual = (np.log(found.data.seconds[person, page]) - mean) * found.truth["alpha"][page]
    # The logarithm of an exponential has a skew of -1.14. The bounds are four standard errors.
    assert (
        abs(np.array([residual.mean(), residual.std(), skew(residual)]) - [0, 1, -1.14]) < [0.03, 0.03, 0.16]
    ).all()


@pytest.mark.parametrize(("name", "low", "high"), [("breaks", 120, np.inf), ("return_visits", 0, 25)])
def test_some_solutions_get_another_time_and_keep_their_score(name, low, high):
    data = departed(**{name: 0.1}).data
    changed = (data.seconds != PLAIN.data.seconds)[:, :6]
    assert_rate(changed[SOLVED], 0.1)
    assert not changed[~SOLVED].any()
    assert low < data.seconds[:, :6][changed].min() < data.seconds[:, :6][changed].max() < high
    np.testing.assert_array_equal(data.scores, PLAIN.data.scores)


def test_the_clock_cuts_and_stops():
    seconds = departed(rounding=1, time_limit=35).data.seconds
    np.testing.assert_array_equal(np.floor(seconds), np.minimum(np.floor(PLAIN.data.seconds), 35))
    assert seconds.min() > 0


def test_guesses_can_beat_chance():
    scores = departed(guess_accuracy=0.45).data.scores
    assert_rate(scores[PLAIN.guessed], 0.45)
    np.testing.assert_array_equal(scores[~PLAIN.guessed], PLAIN.data.scores[~PLAIN.guessed])


def test_those_who_give_up_guess_to_the_end_and_count_in_the_true_rates():
    found = departed(giving_up=0.2, whole_test_guessers=0.1)
    assert (np.diff(found.certain.astype(int)) >= 0).all()
    assert_rate(found.certain[:, 0], 0.1)
    assert_rate(found.certain[:, 5], 0.1 + 0.2 * 5 / 7)
    assert_rate(found.data.scores[found.certain], 0.25)
    assert np.nanmedian(own_times(found.data)[found.certain]) == pytest.approx(np.e, rel=0.05)
    truth = true_values(found, found.model(ModelSettings(name="mtm-rg")))
    for item in (0, 5):
        assert_rate(found.guessed[:, item], truth["pi"][item])


def test_a_rapid_skip_has_a_time_and_no_score():
    found = departed(rapid_skips=0.1)
    omitted = found.data.omitted
    assert_rate(omitted[:, :6], 0.1)
    np.testing.assert_array_equal(found.data.scores == MISSING, omitted)
    assert found.guessed[omitted].all() and not found.counted[omitted].any()
    assert np.median(own_times(found.data)[omitted]) == pytest.approx(2.5, rel=0.06)
