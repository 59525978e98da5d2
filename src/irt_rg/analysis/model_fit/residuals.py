"""Item and person fit, from residuals at each joint draw of the parameters.

At a draw, unlike at an estimate, residuals keep their full variance: mean squares centre on 1. A p is the
mean of a tail probability over the draws, which makes it a posterior predictive one, and conservative.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc, ndtri

from irt_rg.analysis.draws import joint_draws, scores_given_time, with_each_score
from irt_rg.model.grouped import group_mean, ratio
from irt_rg.model.likelihood import SOLUTION, behaviour_probabilities, solution_times
from irt_rg.model.specification import Model, Values
from irt_rg.results.result import Posterior
from irt_rg.results.tables import scored_cells

DRAWS = 60
INFIT_RANGE = (0.9, 1.1)
ITEM_FALSE_ALARM = 0.05  # for the whole test
PERSON_LEVEL = 0.05


def item_and_person_fit(posterior: Posterior) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Items: infit, outfit, z and a flag. Persons: lz and p for scores, and a mean square and p for times."""
    model = posterior.model
    answered, rng = model.on_cells(scored_cells(model)), np.random.default_rng(0)
    variants, cells, items, persons = with_each_score(answered), answered.cells, [], []
    for values in joint_draws(posterior, DRAWS):
        single = {name: np.asarray(x, np.float32) for name, x in values.items()}  # for half the memory
        probabilities = np.add(*scores_given_time(variants, single))
        possible = np.arange(len(variants))[:, None] <= model.test.max_score[cells.item]
        probabilities = np.maximum(probabilities, 1e-4) * possible
        items.append(mean_squares(cells.score, probabilities, cells.item, len(model.test.items)))
        of_scores = standardised_likelihood(cells.score, probabilities, cells.person, model.n_persons)
        of_times = _time_fit(model, values, rng) if model.settings.times else ()
        persons.append(np.array([*of_scores, *of_times], np.float32))

    infit, outfit, z = np.mean(items, axis=0)
    beyond = (infit < INFIT_RANGE[0]) | (infit > INFIT_RANGE[1])
    flagged = beyond & (np.abs(z) > -ndtri(ITEM_FALSE_ALARM / (2 * len(z))))
    item_fit = {"item": model.test.items, "infit": infit, "outfit": outfit, "z": z, "flagged": flagged}
    names = ("lz", "score_p", "time_mean_square", "time_p")
    person_fit = dict(zip(names, np.mean(persons, axis=0, dtype=float), strict=False))
    return pd.DataFrame(item_fit), pd.DataFrame({"person": model.data.persons} | person_fit)


def mean_squares(score: NDArray, probabilities: NDArray, item: NDArray, n_items: int) -> NDArray:
    """Rows for infit, outfit and the z of infit, by item. `probabilities` is scores x cells."""
    deviation, variance, fourth = _centred(np.arange(len(probabilities))[:, None], score, probabilities, 4)
    observed, expected, spread = (
        np.bincount(item, x, n_items) for x in (deviation**2, variance, fourth - variance**2)
    )
    outfit = group_mean(item, deviation**2 / variance, n_items)
    return np.array([ratio(observed, expected), outfit, ratio(observed - expected, np.sqrt(spread.clip(0)))])


def standardised_likelihood(
    score: NDArray, probabilities: NDArray, person: NDArray, n_persons: int
) -> NDArray:
    """Rows for lz, each person's log likelihood in SDs from its expectation, and for its lower tail.

    lz is skewed, and a normal tail flags too many; this one is of a chi-square with the same skewness.
    """
    by_cell = _centred(np.log(probabilities + 1e-30), score, probabilities, 3)
    centred, variance, third = (np.bincount(person, x, n_persons) for x in by_cell)
    lz, df = ratio(centred, np.sqrt(variance)), ratio(8 * variance**3, third**2)
    return np.array([lz, chdtrc(df, np.maximum(df - lz * np.sqrt(2 * df), 0))])


def _centred(value: NDArray, score: NDArray, probabilities: NDArray, order: int) -> tuple[NDArray, ...]:
    """Of a value for each score: the observed one less its mean, its variance, and a higher moment."""
    centred = value - (probabilities * value).sum(axis=0)
    second = probabilities * centred * centred
    higher = second * centred * (centred if order == 4 else 1)
    return centred[score, np.arange(len(score))], second.sum(axis=0), higher.sum(axis=0)


def _time_fit(model: Model, values: Values, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """Each person's mean square of their solution times' normal scores, and its chi-square tail."""
    solving = behaviour_probabilities(model, values)[SOLUTION] * model.cells.timed
    total, count = np.zeros((2, model.n_persons))
    for seen, weight in ((model.cells, solving), (model.shared_times, np.ones(len(model.shared_times.page)))):
        times = solution_times(model, values, seen.person, seen.page)
        place = times.cdf(np.nan_to_num(seen.log_time))
        if seen.bounds is not None:  # a random place within an interval keeps the scores normal
            lower, upper = times.cdf(np.nan_to_num(seen.bounds.T))
            place = np.where(seen.is_interval, lower + (upper - lower) * rng.random(len(place)), place)
        total += np.bincount(seen.person, weight * ndtri(place.clip(1e-15, 1 - 1e-15)) ** 2, model.n_persons)
        count += np.bincount(seen.person, weight, model.n_persons)
    count = np.maximum(count, 1)  # who guessed throughout has no solution times to misfit
    has_times = np.isfinite(np.asarray(model.data.seconds)).any(axis=1)
    return np.where(has_times, total / count, np.nan), np.where(has_times, chdtrc(count, total), np.nan)
