import numpy as np
import pytest
from factories import EVERYTHING, simulate
from known_posterior import known_posterior

from irt_rg.analysis.score_effect import ability_estimates, score_effect
from irt_rg.model.likelihood import behaviour_probabilities, logistic, solution_logit
from irt_rg.model.population import trait_means


@pytest.mark.parametrize("settings", [{}, {"name": "mm-rg"}, EVERYTHING])
def test_quadrature_matches_importance_sampling(settings):
    simulated = simulate(12, missing=0.2, options=[4, np.inf], **settings)
    model, truth, rng = simulated.model, simulated.truth, np.random.default_rng(0)
    guess = behaviour_probabilities(model, truth, False)["guess"]
    theta = trait_means(model, truth)[:, 0] + rng.normal(size=(20_000, 12))
    persons = {"theta": theta}
    if "gamma" in truth:
        persons["gamma"] = rng.normal(size=(20_000, *truth["gamma"].shape)) * np.sqrt(truth["var_gamma"])
    scored = model.cells.score >= 0
    cells, share = model.on_cells(scored).cells, guess[scored]
    right = logistic(solution_logit(model.on_cells(scored), truth | persons))
    right = share * model.test.chance[cells.item] + (1 - share) * right
    weight = np.exp(np.log(np.where(cells.score == 1, right, 1 - right)) @ np.eye(12)[cells.person])
    weight /= weight.sum(axis=0)
    expected = (weight * theta).sum(axis=0)
    error = np.sqrt((weight**2 * (theta - expected) ** 2).sum(axis=0))
    assert (np.abs(ability_estimates(model, truth, guess) - expected) < 4 * error).all()


def test_guesses_taken_as_answers_bias_ability_and_set_aside_do_not():
    simulated = simulate(3000, truth={"b": -1.0, "pi": 0.3})
    effect, theta = score_effect(known_posterior(simulated.model, simulated.truth)), simulated.truth["theta"]
    error = effect["theta_guesses_aside"] - theta
    assert error.mean() == pytest.approx(0, abs=4 * error.sem())
    assert effect["shift"].mean() < -10 * error.sem()


def test_with_no_guessing_nothing_moves():
    simulated = simulate(50, truth={"pi": 1e-12})
    assert score_effect(known_posterior(simulated.model, simulated.truth))["shift"].abs().max() < 1e-3
