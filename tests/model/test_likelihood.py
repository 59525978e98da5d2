import numpy as np
import pytest
from factories import EVERYTHING, simulate
from scipy import special, stats

from irt_rg.model.likelihood import deviance_and_guesses, log_likelihood

MODELS = [
    {},
    {"name": "tm-rt"},
    {"name": "no-rt"},
    {"name": "rasch"},
    {"name": "mm-rg", "guessing": "person"},
    EVERYTHING,
]


def by_hand(model, values):
    """The deviance and guess probabilities, one observation at a time."""
    test, cells = model.test, model.cells

    def effect(name, person, testlet):
        if (
            name not in values
            or testlet < 0
            or test.testlets[testlet] not in model.testlet_effects[name].testlets
        ):
            return 0
        return values[name][person, model.testlet_effects[name].testlets.index(test.testlets[testlet])]

    def solution_time(person, page, log_time):
        speed = values["tau"][person] + effect("lambda", person, test.page_testlet[page])
        return stats.norm.pdf(log_time, values["beta"][page] - speed, 1 / values["alpha"][page])

    total, guess, timed = 0, [], []
    for k, (i, j, y, t) in enumerate(zip(cells.person, cells.item, cells.score, cells.log_time, strict=True)):
        odds = (special.logit(values["pi"][j]) if "pi" in values else 0) + values.get("zeta", {i: 0})[i]
        odds += model.guess_covariates.within[k] @ values["delta"] if "delta" in values else 0
        pi = special.expit(odds) * model.guesses
        weights = np.array([1 - pi, pi])
        if not np.isnan(t):
            guess_time = stats.norm.pdf(t, values.get("beta0", 0), 1 / values.get("alpha0", 1))
            weights *= [solution_time(i, test.item_page[j], t), guess_time]
        timed.append(weights[1] / weights.sum())
        if y >= 0:
            distance = values["theta"][i] + effect("gamma", i, test.item_testlet[j]) - values["b"][j]
            right = special.expit(values.get("a", {j: 1})[j] * distance)
            weights *= stats.bernoulli.pmf(y, [right, 1 / test.options[j]])
        guess.append(weights[1] / weights.sum())
        total += np.log(weights.sum())
    shared = model.shared_times
    total += np.log(list(map(solution_time, shared.person, shared.page, shared.log_time))).sum()
    return -2 * total, {"guess": guess, "timed_guess": timed}


@pytest.mark.parametrize("settings", MODELS)
def test_matches_the_model_written_out_in_both_precisions(settings):
    simulated = simulate(12, missing=0.2, options=[4, np.inf, 2], **settings)
    deviance, probabilities = by_hand(simulated.model, simulated.truth)
    for dtype, tolerance in ((np.float64, 1e-11), (np.float32, 1e-5)):
        values = {name: np.asarray(value, dtype) for name, value in simulated.truth.items()}
        found, guesses = deviance_and_guesses(simulated.model, values)
        assert found == pytest.approx(deviance, rel=tolerance)
        assert set(guesses) == (set(probabilities) if simulated.model.guesses else set())
        for name, probability in guesses.items():
            assert probability.dtype == dtype
            np.testing.assert_allclose(probability, probabilities[name], atol=tolerance)


@pytest.mark.parametrize("settings", MODELS)
def test_leading_axes_run_over_draws(settings):
    simulated = simulate(12, missing=0.2, **settings)
    draws = [simulated.truth, {name: 0.9 * value for name, value in simulated.truth.items()}]
    stacked = {name: np.stack([draw[name] for draw in draws]) for name in simulated.truth}
    expected = [log_likelihood(simulated.model, draw) for draw in draws]
    np.testing.assert_allclose(log_likelihood(simulated.model, stacked), expected)


def test_well_separated_classes_do_not_overflow_in_single_precision():
    simulated = simulate(50, truth={"beta0": 0.0, "alpha0": 20.0, "alpha": 20.0})
    values = {name: np.asarray(value, np.float32) for name, value in simulated.truth.items()}
    with np.errstate(over="raise", invalid="raise"):
        deviance, guesses = deviance_and_guesses(simulated.model, values)
    timed = ~np.isnan(simulated.model.cells.log_time)
    assert np.isfinite(deviance)
    np.testing.assert_allclose(guesses["guess"][timed], simulated.guessed[timed], atol=1e-6)
