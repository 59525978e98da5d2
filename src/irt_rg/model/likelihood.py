"""The linear predictors and the likelihood, in plain NumPy, given every parameter.

    solution   P(y=1) = logistic(a (theta + gamma - b))    log t ~ N(beta - tau - lambda, 1/alpha^2)
    guess      P(y=1) = 1/options                          log t ~ N(beta0, 1/alpha0^2)
    logit P(guess) = logit pi[item] + zeta[person] + covariates within the unit @ delta

Values may carry leading axes over draws, which broadcast; results then have the same axes.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from irt_rg.data.dataset import MISSING, NONE
from irt_rg.model.cells import PageTimes
from irt_rg.model.specification import Model, Values

LOG_SQRT_2PI = 0.9189385332046727


def solution_logit(model: Model, values: Values) -> NDArray:
    """For each cell, the log odds of a right answer under solution behaviour."""
    cells = model.cells
    effect = model.testlet_effects.get("gamma")
    column = effect.item_column[cells.item] if effect else None
    ability = _in_testlet(values["theta"], values.get("gamma"), cells.person, column)
    distance = ability - _at(values["b"], cells.item)
    return distance * _at(values["a"], cells.item) if "a" in values else distance


def solution_log_time(model: Model, values: Values, person: NDArray, page: NDArray) -> NDArray:
    """The expected log time of each `person` on the matching `page` under solution behaviour."""
    effect = model.testlet_effects.get("lambda")
    column = effect.page_column[page] if effect else None
    return _at(values["beta"], page) - _in_testlet(values["tau"], values.get("lambda"), person, column)


def guess_logit(model: Model, values: Values) -> NDArray:
    """For each cell, the log odds of a guess before its score and time are seen."""
    cells = model.cells
    terms = []
    if model.guesses_by_item:
        terms.append(_at(logit(values["pi"]), cells.item))
    if model.guesses_by_person:
        terms.append(_at(values["zeta"], cells.person))
    if model.guess_covariates:
        terms.append(values["delta"] @ model.guess_covariates.within.T)
    return sum(terms[1:], terms[0])


def class_log_densities(model: Model, values: Values, use_scores: bool = True) -> tuple[NDArray, NDArray]:
    """For each cell of a guessing model, log P(solution, data) and log P(guess, data).

    Without `use_scores`, the data are the times alone.
    """
    cells = model.cells
    log_odds = guess_logit(model, values)
    log_no_guess = -softplus(log_odds)
    solution = log_no_guess + _solution_log_density(model, values, use_scores)
    guess = log_no_guess + log_odds
    if use_scores:
        chance = model.test.chance
        with np.errstate(divide="ignore"):  # a right answer to an open item is never a guess
            by_score = np.log([1 - chance, chance, np.ones_like(chance)])  # MISSING indexes the last row
        guess = guess + by_score.astype(guess.dtype)[cells.score, cells.item]
    if model.has_guess_times:
        mean, alpha = (np.asarray(values[name])[..., None] for name in ("beta0", "alpha0"))
        guess = guess + _time_log_density(cells.log_time, mean, alpha, np.log(alpha))
    return solution, guess


def cell_log_likelihood(model: Model, values: Values) -> tuple[NDArray, NDArray | None]:
    """For each cell, the log likelihood with the indicator summed out, and the probability of a guess."""
    if not model.guesses:
        return _solution_log_density(model, values, use_scores=True), None
    solution, guess = class_log_densities(model, values)
    total = np.maximum(solution, guess) + np.log1p(np.exp(-np.abs(guess - solution)))
    return total, np.exp(guess - total)


def shared_time_log_likelihood(model: Model, values: Values) -> NDArray:
    """The log density of each log time on a page of several items."""
    if not model.settings.times:
        return np.zeros((*values["theta"].shape[:-1], 0))
    return _solution_time_log_density(model, values, model.shared_times)


def log_likelihood(model: Model, values: Values) -> NDArray:
    """The log density of all scores and log times, given the persons' and items' parameters."""
    cells, _ = cell_log_likelihood(model, values)
    return cells.sum(axis=-1, dtype=float) + shared_time_log_likelihood(model, values).sum(
        axis=-1, dtype=float
    )


def deviance_and_guesses(model: Model, values: Values) -> tuple[float, Values]:
    """For one draw: the deviance, and each cell's probability of a guess, with its score and without."""
    cells, probability = cell_log_likelihood(model, values)
    total = cells.sum(dtype=float) + shared_time_log_likelihood(model, values).sum(dtype=float)
    if probability is None:
        return -2 * total, {}
    solution, guess = class_log_densities(model, values, use_scores=False)
    return -2 * total, {"guess": probability, "timed_guess": 0.5 + 0.5 * np.tanh((guess - solution) / 2)}


def softplus(x: NDArray) -> NDArray:
    """log(1 + exp(x)) without overflow; several times faster than `np.logaddexp`."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def _at(values: NDArray, index: NDArray) -> NDArray:
    return np.take(values, index, axis=-1)


def _in_testlet(trait: NDArray, effect: NDArray | None, person: NDArray, column: NDArray | None) -> NDArray:
    if effect is None or column is None:
        return _at(trait, person)
    with_effect = np.concatenate([trait[..., None], trait[..., None] + effect], axis=-1)
    width = with_effect.shape[-1]
    return _at(with_effect.reshape(*with_effect.shape[:-2], -1), person * width + (column - NONE))


def _solution_log_density(model: Model, values: Values, use_scores: bool) -> NDArray:
    cells = model.cells
    density = np.zeros(len(cells.item), values["theta"].dtype)
    if use_scores:
        wrong_way = solution_logit(model, values) * (1 - 2 * cells.score)
        density = -softplus(wrong_way) * (cells.score != MISSING)
    if model.timed_items.any():
        own_times = PageTimes(cells.person, model.test.item_page[cells.item], cells.log_time)
        density = density + _solution_time_log_density(model, values, own_times)
    return density


def _solution_time_log_density(model: Model, values: Values, times: PageTimes) -> NDArray:
    mean, alpha = solution_log_time(model, values, times.person, times.page), values["alpha"]
    return _time_log_density(times.log_time, mean, _at(alpha, times.page), _at(np.log(alpha), times.page))


def _time_log_density(log_time: NDArray, mean: NDArray, alpha: NDArray, log_alpha: NDArray) -> NDArray:
    """The normal log density, and 0 for a missing time."""
    known = ~np.isnan(log_time)
    residual = (np.where(known, log_time, 0).astype(mean.dtype) - mean) * alpha
    return (log_alpha - LOG_SQRT_2PI - 0.5 * residual * residual) * known
