"""Item and person fit, from residuals at each joint draw of the parameters.

At a draw, unlike at an estimate, residuals keep their full variance: mean squares centre on 1. A p is the
mean of a tail probability over the draws, which makes it a posterior predictive one, and conservative.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc, ndtri

from irt_rg.analysis.draws import joint_draws, success_given_time
from irt_rg.data.dataset import MISSING
from irt_rg.model.grouped import group_mean, ratio
from irt_rg.model.likelihood import logit, solution_log_time
from irt_rg.model.specification import Model, Values
from irt_rg.results.result import Posterior

DRAWS = 60
INFIT_RANGE = (0.9, 1.1)
ITEM_FALSE_ALARM = 0.05  # for the whole test
PERSON_LEVEL = 0.05


def item_and_person_fit(posterior: Posterior) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Items: infit, outfit, z and a flag. Persons: lz and p for scores, and a mean square and p for times."""
    model = posterior.model
    scored = model.cells.score != MISSING
    person, item, score = (x[scored] for x in (model.cells.person, model.cells.item, model.cells.score))
    items, persons = [], []
    for values in joint_draws(posterior, DRAWS):
        chance = model.test.chance[model.cells.item]
        guess, solved = success_given_time(model, values)
        success = (solved + (guess * chance if model.guesses else 0))[scored].clip(1e-4, 1 - 1e-4)
        items.append(mean_squares(score, success, item, len(model.test.items)))
        of_scores = standardised_likelihood(score, success, person, model.n_persons)
        of_times = _time_fit(model, values, guess) if model.settings.times else ()
        persons.append(np.array([*of_scores, *of_times], np.float32))

    infit, outfit, z = np.mean(items, axis=0)
    beyond = (infit < INFIT_RANGE[0]) | (infit > INFIT_RANGE[1])
    flagged = beyond & (np.abs(z) > -ndtri(ITEM_FALSE_ALARM / (2 * len(z))))
    item_fit = {"item": model.test.items, "infit": infit, "outfit": outfit, "z": z, "flagged": flagged}
    names = ("lz", "score_p", "time_mean_square", "time_p")
    person_fit = dict(zip(names, np.mean(persons, axis=0, dtype=float), strict=False))
    return pd.DataFrame(item_fit), pd.DataFrame({"person": model.data.persons} | person_fit)


def mean_squares(score: NDArray, success: NDArray, item: NDArray, n_items: int) -> NDArray:
    """Rows for infit, outfit and the z of infit; a column for each item."""
    squared, variance = (score - success) ** 2, success * (1 - success)
    observed, expected, spread = (
        np.bincount(item, x, n_items) for x in (squared, variance, variance * (1 - 4 * variance))
    )
    outfit = group_mean(item, squared / variance, n_items)
    return np.array([ratio(observed, expected), outfit, ratio(observed - expected, np.sqrt(spread))])


def standardised_likelihood(score: NDArray, success: NDArray, person: NDArray, n_persons: int) -> NDArray:
    """Rows for lz, each person's log likelihood in SDs from its expectation, and for its lower tail.

    lz is skewed, and a normal tail flags too many; this one is of a chi-square with the same skewness.
    """
    odds = logit(success)
    second = success * (1 - success) * odds**2
    centred, variance, third = (
        np.bincount(person, x, n_persons)
        for x in ((score - success) * odds, second, second * odds * (1 - 2 * success))
    )
    lz, df = ratio(centred, np.sqrt(variance)), ratio(8 * variance**3, third**2)
    return np.array([lz, chdtrc(df, np.maximum(df - lz * np.sqrt(2 * df), 0))])


def _time_fit(model: Model, values: Values, guess: NDArray) -> tuple[NDArray, NDArray]:
    """Each person's mean squared time residual under solution behaviour, and its chi-square tail."""
    cells, shared = model.cells, model.shared_times
    own = ~np.isnan(cells.log_time)
    person = np.concatenate([cells.person[own], shared.person])
    page = np.concatenate([model.test.item_page[cells.item[own]], shared.page])
    log_time = np.concatenate([cells.log_time[own], shared.log_time])
    weight = np.concatenate([1 - guess[own], np.ones(len(shared.page))])
    residual = (log_time - solution_log_time(model, values, person, page)) * values["alpha"][page]
    total, count = (np.bincount(person, x, model.n_persons) for x in (weight * residual**2, weight))
    tail = chdtrc(np.maximum(count, 1), total)  # who guessed throughout has no solution times to misfit
    has_times = np.bincount(person, minlength=model.n_persons) > 0
    return np.where(has_times, total / np.maximum(count, 1), np.nan), np.where(has_times, tail, np.nan)
