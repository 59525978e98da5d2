"""Joint draws of every parameter, for analyses that go back to the likelihood."""

from collections.abc import Callable, Iterator
from functools import wraps
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from irt_rg.model.likelihood import class_log_densities, logistic, solution_logit
from irt_rg.model.specification import Model, Values
from irt_rg.results.result import Posterior


def once_per_fit[T](analyse: Callable[[Posterior], T]) -> Callable[[Posterior], T]:
    """Remember an analysis for as long as its posterior lives."""
    known: WeakKeyDictionary[Posterior, T] = WeakKeyDictionary()

    @wraps(analyse)
    def remembered(posterior: Posterior) -> T:
        if posterior not in known:
            known[posterior] = analyse(posterior)
        return known[posterior]

    return remembered


def joint_draws(posterior: Posterior, limit: int) -> Iterator[Values]:
    """At most `limit` draws of item, population and person parameters together, spread over the chains."""
    chains, kept = posterior.person_draws["theta"].shape[:2]
    for position in _spread(chains * kept, limit):
        chain, k = divmod(position, kept)
        draw = posterior.person_draw_index[k]
        values = {name: np.asarray(draws[chain, draw]) for name, draws in posterior.draws.items()}
        yield values | {name: draws[chain, k].astype(float) for name, draws in posterior.person_draws.items()}


def population_draws(posterior: Posterior, limit: int) -> Iterator[Values]:
    """At most `limit` draws of the item and population parameters, spread over the chains."""
    stacked = posterior.stacked()
    for position in _spread(len(stacked["b"]), limit):
        yield {name: np.asarray(draws[position], float) for name, draws in stacked.items()}


def on_cells(model: Model, chosen: NDArray[np.bool_]) -> Model:
    """`model` with only the `chosen` cells, so that the likelihood costs only as much as they do."""
    return model.on_cells(chosen)


def success_given_time(model: Model, values: Values) -> tuple[NDArray, NDArray]:
    """For each cell, with its time seen but not its score: P(guess), and P(a solution that is right)."""
    right = logistic(solution_logit(model, values))
    if not model.guesses:
        return np.zeros_like(right), right
    solution, guess = class_log_densities(model, values, use_scores=False)
    return logistic(guess - solution), logistic(solution - guess) * right


def mean_and_interval(draws: ArrayLike) -> NDArray:
    """The mean over the first axis and the ends of its 95% interval, along a new first axis."""
    draws = np.asarray(draws, float)
    return np.array([draws.mean(axis=0), *np.quantile(draws, [0.025, 0.975], axis=0)])


def _spread(available: int, limit: int) -> NDArray[np.intp]:
    return np.linspace(0, available - 1, min(limit, available)).round().astype(np.intp)
