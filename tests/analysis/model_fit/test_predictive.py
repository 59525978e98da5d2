"""Each check stays quiet on the true model, and fires on the misfit that it is for."""

import numpy as np
import pytest
from factories import ALL_KINDS, EVERYTHING, simulate
from known_posterior import known_posterior, with_data, with_switches
from scipy.stats import binom

from irt_rg.analysis.model_fit.predictive import FALSE_ALARM, predictive_checks
from irt_rg.analysis.model_fit.statistics import dependence, group_quantiles, rest_correlation

LAYOUT = [(1,)] * 6 + [(1, 1, 1, 1), (4,)]


def flags(model, truth, **changes):
    checks = predictive_checks(known_posterior(model, truth, 80, **changes))
    return {name: list(check.table["label"][check.table["flagged"]]) for name, check in checks.items()}


@pytest.fixture(scope="module")
def simulated():
    return simulate(1200, LAYOUT, truth={"b": np.linspace(-1, 1, 14)})


def test_true_models_raise_no_more_alarms_than_promised():
    cases = [{}, {"name": "tm-rt"}, {"name": "no-rt"}, {"guessing": "person"}, EVERYTHING, {"missing": 0.6}]
    fired = []
    for seed, settings in enumerate([*cases * 2, ALL_KINDS, ALL_KINDS | {"omissions": "wrong"}]):
        true = simulate(300, seed=seed, **settings)
        fired += map(bool, flags(true.model, true.truth).values())
    assert len(fired) > 100
    assert sum(fired) <= binom.ppf(0.999, len(fired), FALSE_ALARM)


def test_a_wrong_difficulty(simulated):
    assert flags(simulated.model, simulated.truth, b=simulated.truth["b"] + np.eye(14)[3])["accuracy"] == [
        "i04"
    ]


def test_an_item_that_does_not_discriminate(simulated):
    scores = simulated.model.data.scores.copy()
    scores[:, 2] = np.random.default_rng(0).permutation(scores[:, 2])
    found = flags(with_data(simulated.model, scores=scores), simulated.truth)
    assert "i03" in found["discrimination"] and not found["accuracy"]


def test_a_wrong_spread_of_ability(simulated):
    assert flags(simulated.model, simulated.truth, var_theta=0.3)["score_distribution"]


def test_ignored_testlets():
    strong = simulate(1200, LAYOUT, truth={"var_gamma": 2.0, "var_lambda": 0.3})
    found = flags(with_switches(strong.model, testlets=False), strong.truth)
    assert (found["score_dependence"], found["time_dependence"]) == (["T1", "T2"], ["T1"])


def test_ignored_guesses(simulated):
    found = flags(with_switches(simulated.model, guessing="none"), simulated.truth)
    assert "i01" in found["fast_times"] and found["accuracy_by_speed"]


def test_times_cut_off_by_a_limit_and_times_that_are_too_long(simulated):
    seconds = simulated.model.data.seconds.copy()
    seconds[:, 0] = np.minimum(seconds[:, 0], np.quantile(seconds[:, 0], 0.7))
    seconds[:, 1] *= 1.4
    found = flags(with_data(simulated.model, seconds=seconds), simulated.truth)
    assert "i01" in found["slow_times"] and found["median_times"] == ["i02"]


def test_guesses_that_gather_in_some_persons():
    by_person = simulate(1200, LAYOUT, guessing="person", truth={"sd_pi": 2.0})
    pi = np.full(14, by_person.guessed.mean())
    assert flags(with_switches(by_person.model, guessing="item"), by_person.truth, pi=pi)["fast_persons"]


def test_statistics_match_their_plain_definitions():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(41, 5)) + rng.normal(size=(41, 1))
    x -= x.mean(axis=0)
    person, item = np.indices(x.shape).reshape(2, -1)
    plain = [np.corrcoef(x[:, j], x.sum(axis=1) - x[:, j])[0, 1] for j in range(5)]
    assert rest_correlation(x.ravel(), person, item, 5) == pytest.approx(plain)
    quantiles = group_quantiles(item, x.ravel(), 6, [0.05, 0.5])
    assert quantiles[:, :5] == pytest.approx(np.quantile(x, [0.05, 0.5], axis=0))
    assert np.isnan(quantiles[:, 5]).all()
    first, second = (x - x.mean(axis=1, keepdims=True))[:, :2].T
    pooled = 2 * first @ second / (first @ first + second @ second)
    assert dependence(x.ravel(), person, np.where(item < 2, 0, -1), 1) == pytest.approx([pooled])


def test_omissions_scored_wrong_are_wrong_answers_to_the_checks():
    simulated = simulate(200, name="rasch")
    scores = simulated.model.data.scores
    omitted = (scores == 0) & (np.random.default_rng(0).random(scores.shape) < 0.5)
    blanks = with_data(simulated.model, scores=np.where(omitted, np.int8(-1), scores), omitted=omitted)
    assert flags(with_switches(blanks, omissions="wrong"), simulated.truth) == flags(
        simulated.model, simulated.truth
    )
    assert flags(blanks, simulated.truth)["accuracy"]


def test_items_chosen_to_suit_the_persons_raise_no_false_alarm():
    true = simulate(400, [(1,)] * 20, name="rasch", truth={"b": np.linspace(-2, 2, 20)})
    suited = np.abs(true.truth["theta"][:, None] - true.truth["b"]) < 1.2
    model = with_data(true.model, scores=np.where(suited, true.model.data.scores, np.int8(-1)))
    assert flags(model, true.truth) == {"accuracy": []}
    assert flags(model, true.truth, b=true.truth["b"] + np.eye(20)[9])["accuracy"] == ["i10"]
