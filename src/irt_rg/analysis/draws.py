"""Joint draws of every parameter, for analyses that go back to the likelihood."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import wraps
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from irt_rg.model.behaviours import GUESS
from irt_rg.model.likelihood import behaviour_log_densities
from irt_rg.model.specification import Model, Values
from irt_rg.results.result import Posterior
from irt_rg.results.tables import scored_cells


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


def with_each_score(model: Model) -> list[Model]:
    """`model` with every given score set to 0, then to 1, and so on to the test's highest."""
    cells, given = model.cells, scored_cells(model)
    scores = (np.where(given, np.int8(k), cells.score) for k in range(model.test.max_score.max() + 1))
    return [replace(model, cells=replace(cells, score=score)) for score in scores]


def scores_given_time(variants: list[Model], values: Values) -> tuple[NDArray, NDArray]:
    """Scores x cells, with each cell's time seen but not its score: P(guess, score) and P(no guess, score).

    `variants` is from `with_each_score`.
    """
    densities = [behaviour_log_densities(model, values)[1] for model in variants]
    joint = np.array([list(by_behaviour.values()) for by_behaviour in densities])
    joint = np.exp(joint - joint.max(axis=(0, 1)))
    joint /= joint.sum(axis=(0, 1))
    is_guess = np.array([name == GUESS.name for name in densities[0]])
    return joint[:, is_guess].sum(axis=1), joint[:, ~is_guess].sum(axis=1)


def recorded_seconds(model: Model) -> NDArray:
    """The times as the model sees them, and simulates them: where it has limits, none is past its own."""
    seconds, limits = np.asarray(model.data.seconds), model.data.clock.limits
    return np.minimum(seconds, limits) if model.settings.intervals and limits is not None else seconds


def mean_and_interval(draws: ArrayLike) -> NDArray:
    """The mean over the first axis and the ends of its 95% interval, along a new first axis."""
    draws = np.asarray(draws, float)
    return np.array([draws.mean(axis=0), *np.quantile(draws, [0.025, 0.975], axis=0)])


def _spread(available: int, limit: int) -> NDArray[np.intp]:
    return np.linspace(0, available - 1, min(limit, available)).round().astype(np.intp)
