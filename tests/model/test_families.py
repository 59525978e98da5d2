import numpy as np
import pytest
from scipy import integrate, special, stats

from irt_rg.model.maths import log_normal_tail
from irt_rg.model.scores import Binary, Chance, PartialCredit
from irt_rg.model.times import HeavyTailed, LogNormal, Times

FAMILIES = [LogNormal(), HeavyTailed(-0.4, np.log(0.7)), HeavyTailed(0.3, np.log(0.02))]


def times(family):
    return Times(family, np.array(3.0), np.array(2.0))


def test_the_normal_tail_is_exact_far_out():
    z = np.linspace(-25, 25, 1001)
    np.testing.assert_allclose(log_normal_tail(z), special.log_ndtr(-np.abs(z)), rtol=0, atol=2e-7)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("bounds", [(-60, 0), (0, 0.7), (2.5, 3.2), (3.5, 400), (6, 6.5), (-60, 400)])
def test_an_intervals_probability_is_the_integral_of_the_density(family, bounds):
    corners = [x for x in (0, 3, 6, 20) if bounds[0] < x < bounds[1]] or None
    area = integrate.quad(lambda x: np.exp(times(family).log_density(x)), *bounds, points=corners, epsabs=0)
    assert times(family).log_probability(*np.array(bounds)) == pytest.approx(np.log(area[0]), abs=2e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_draws_follow_the_distribution_function(family):
    z = np.linspace(-4, 4, 81)
    np.testing.assert_allclose(times(family).cdf(times(family).from_normal(z)), stats.norm.cdf(z), atol=1e-6)


def test_partial_credit_has_the_odds_of_its_steps():
    scores = PartialCredit(np.array([0.4]), np.array([[0, -0.9, -0.6, 0]]))
    [probabilities] = scores.probabilities()
    np.testing.assert_allclose(np.diff(np.log(probabilities)), 0.4 - np.array([-0.9, 0.3, 0.6]))
    mean, variance = stats.rv_discrete(values=(range(4), probabilities)).stats()
    np.testing.assert_allclose(np.ravel(scores.moments()), [mean, variance])


def test_one_step_is_binary():
    logit, score = np.array([-2.0, 0.3, 1.0]), np.array([1, 0, -1], np.int8)
    expected = [np.log(special.expit(-2.0)), np.log(special.expit(-0.3)), 0]
    for scores in (Binary(logit), PartialCredit(logit, np.zeros((3, 2)))):
        np.testing.assert_allclose(scores.log_probability(score), expected, atol=1e-12)


def test_a_guess_gets_full_credit_or_none():
    guesses = Chance(np.array([0.25, 0.2, 0.0]), np.array([1, 2, 2]))
    np.testing.assert_allclose(guesses.probabilities(), [[0.75, 0.25, 0], [0.8, 0, 0.2], [1, 0, 0]])
