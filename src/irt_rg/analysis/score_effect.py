"""What guessing does to ability estimates, with no refit.

Each person is scored twice on the fitted items, by quadrature at the posterior means: once allowing for each
response's probability of being a guess, and once taking every response as an answer. Speed informs neither,
so the two differ by the guesses alone.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING, NONE
from irt_rg.model.likelihood import logistic, solution_logit
from irt_rg.model.population import trait_means
from irt_rg.model.specification import Model, Values
from irt_rg.results.result import Posterior

NODES, REACH = 61, 5.5  # the grid spans this many SDs of theta + gamma on each side


def score_effect(posterior: Posterior) -> pd.DataFrame:
    """For each person, ability with guesses set aside and with guesses as answers, and the shift between."""
    model, values = posterior.model, posterior.means()
    assert posterior.timed_guess_probability is not None
    aside = ability_estimates(model, values, posterior.timed_guess_probability)
    answers = ability_estimates(model, values, np.zeros(len(model.cells.item)))
    columns = {"theta_guesses_aside": aside, "theta_guesses_as_answers": answers, "shift": answers - aside}
    return pd.DataFrame({"person": model.data.persons} | columns)


def ability_estimates(model: Model, values: Values, guess: NDArray) -> NDArray:
    """Posterior means of theta from the scores, where each cell is a guess with the probability given."""
    effect = model.testlet_effects.get("gamma")
    variance, testlet_variance = float(values.get("var_theta", 1.0)), values.get("var_gamma", np.zeros(0))
    grid = np.linspace(-REACH, REACH, NODES) * np.sqrt(variance + testlet_variance.max(initial=0))
    centre = trait_means(model, values)[:, 0]
    values = {name: values[name] for name in ("a", "b") if name in values}
    column = effect.item_column[model.cells.item] if effect else np.full(len(guess), NONE)

    log_density = np.tile(-0.5 * grid**2 / variance, (model.n_persons, 1))
    for testlet in np.unique(column):
        chosen = (column == testlet) & (model.cells.score != MISSING)
        persons, part = _log_likelihood(model.on_cells(chosen), values, guess[chosen], centre, grid)
        if testlet != NONE:
            part = _spread_over_testlet(part, grid, testlet_variance[testlet])
        log_density[persons] += part
    density = np.exp(log_density - log_density.max(axis=1, keepdims=True))
    return centre + density @ grid / density.sum(axis=1)


def _log_likelihood(
    model: Model, values: Values, guess: NDArray, centre: NDArray, grid: NDArray
) -> tuple[NDArray, NDArray]:
    """The persons of `model.cells`, and their log likelihoods at each ability on the grid."""
    cells = model.cells
    persons, row = np.unique(cells.person, return_inverse=True)
    sign, chance = 2.0 * cells.score - 1, model.test.chance[cells.item]
    by_guess = guess * np.where(cells.score == 1, chance, 1 - chance) + 1e-30
    solving = np.maximum(1 - guess, 1e-7)  # a right answer to an open item is a solution, however fast
    at_centre = sign * solution_logit(model, values | {"theta": centre})
    slope = sign * values["a"][cells.item] if "a" in values else sign
    columns = [np.bincount(row, np.log(by_guess + solving * logistic(at_centre + slope * u))) for u in grid]
    return persons, np.column_stack(columns)


def _spread_over_testlet(log_likelihood: NDArray, grid: NDArray, variance: float) -> NDArray:
    """From a function of theta + gamma to one of theta, up to a constant for each person."""
    kernel = np.exp(-0.5 * np.subtract.outer(grid, grid) ** 2 / variance)
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
    return np.log(likelihood @ (kernel / kernel.sum(axis=0)) + 1e-300)
