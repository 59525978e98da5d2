"""The linear predictors and the likelihood, in plain NumPy, given every parameter.

    solution   P(y=1) = logistic(a (theta + gamma - b))    log t ~ N(beta - tau - lambda, 1/alpha^2)
    guess      P(y=1) = 1/options                          log t ~ N(beta0, 1/alpha0^2)
    logit P(guess) = logit pi[item] + zeta[person] + covariates within the unit @ delta

Values may carry leading axes over draws, which broadcast; results then have the same axes.
When all values are float32, so are the results.
"""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike, NDArray

from irt_rg.data.dataset import MISSING, NONE, Structure
from irt_rg.model.cells import Cells
from irt_rg.model.specification import Model, TestletEffect, Values

LOG_SQRT_2PI = 0.9189385332046727


def solution_logit(model: Model, values: Values) -> NDArray:
    """For each cell, the log odds of a right answer under solution behaviour."""
    cells = _prepared(model, values)
    index = cells.ability_index if "gamma" in values and "gamma" in cells.effects else None
    ability = _in_testlet(values["theta"], values.get("gamma"), model.cells.person, index)
    distance = ability - _at(values["b"], model.cells.item)
    return distance * _at(values["a"], model.cells.item) if "a" in values else distance


def solution_log_time(model: Model, values: Values, person: NDArray, page: NDArray) -> NDArray:
    """The expected log time of each `person` on the matching `page` under solution behaviour."""
    effect = model.testlet_effects.get("lambda")
    index = _testlet_index(effect, person, effect.page_column[page]) if effect else None
    return _expected_log_time(values, person, page, index)


def guess_logit(model: Model, values: Values) -> NDArray:
    """For each cell, the log odds of a guess before its score and time are seen."""
    cells = model.cells
    terms = []
    if model.guesses_by_item:
        terms.append(_at(logit(values["pi"]), cells.item))
    if model.guesses_by_person:
        terms.append(_at(values["zeta"], cells.person))
    if model.guess_covariates:
        # Not `@`, whose BLAS threads would compete with the chains.
        shift = np.einsum("...k,ck->...c", values["delta"], model.guess_covariates.within)
        terms.append(shift.astype(terms[0].dtype, copy=False))
    return sum(terms[1:], terms[0])


def class_log_densities(model: Model, values: Values, use_scores: bool = True) -> tuple[NDArray, NDArray]:
    """For each cell of a guessing model, log P(solution, data) and log P(guess, data).

    Without `use_scores`, the data are the times alone.
    """
    timed = _timed_class_log_densities(model, values)
    return _with_scores(model, values, *timed) if use_scores else timed


def cell_log_likelihood(model: Model, values: Values) -> tuple[NDArray, NDArray | None]:
    """For each cell, the log likelihood with the indicator summed out, and the probability of a guess."""
    if not model.guesses:
        return _score_log_density(model, values) + _own_time_log_density(model, values), None
    return _mixed(*class_log_densities(model, values))


def shared_time_log_likelihood(model: Model, values: Values) -> NDArray:
    """The log density of each log time on a page of several items."""
    if not model.settings.times:
        return np.zeros((*values["theta"].shape[:-1], 0))
    times, alpha = model.shared_times, values["alpha"]
    mean = solution_log_time(model, values, times.person, times.page)
    log_time = times.log_time.astype(mean.dtype, copy=False)
    return _normal_log_density(log_time, mean, _at(alpha, times.page), _at(np.log(alpha), times.page))


def log_likelihood(model: Model, values: Values) -> NDArray:
    """The log density of all scores and log times, given the persons' and items' parameters."""
    return _total(model, values, cell_log_likelihood(model, values)[0])


def deviance_and_guesses(model: Model, values: Values) -> tuple[float, Values]:
    """For one draw, in one pass: the deviance, and each cell's P(guess) with its score and without."""
    if not model.guesses:
        return -2 * float(log_likelihood(model, values)), {}
    solution, guess = _timed_class_log_densities(model, values)
    cells, probability = _mixed(*_with_scores(model, values, solution, guess))
    guesses = {"guess": probability, "timed_guess": logistic(guess - solution)}
    return -2 * float(_total(model, values, cells)), guesses


def softplus(x: NDArray) -> NDArray:
    """log(1 + exp(x)) without overflow; several times faster than `np.logaddexp`."""
    return np.maximum(x, 0) + _log1p(np.exp(-np.abs(x)))


def logistic(x: NDArray | float) -> NDArray:
    """SciPy's `expit`, which takes a quarter of a second to import."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-x))


def logit(p: NDArray | float) -> NDArray:
    with np.errstate(divide="ignore"):
        return np.log(p) - np.log1p(-p)


@dataclass(frozen=True, eq=False)
class _PreparedCells:
    """What depends on the data alone, in the precision of the values, worked out once and when needed."""

    cells: Cells
    test: Structure
    effects: dict[str, TestletEffect]
    dtype: DTypeLike

    @cached_property
    def page(self) -> NDArray:
        return self.test.item_page.astype(np.int32)[self.cells.item]

    @cached_property
    def ability_index(self) -> NDArray:
        effect = self.effects["gamma"]
        return _testlet_index(effect, self.cells.person, effect.item_column[self.cells.item])

    @cached_property
    def speed_index(self) -> NDArray | None:
        effect = self.effects.get("lambda")
        return _testlet_index(effect, self.cells.person, effect.page_column[self.page]) if effect else None

    @cached_property
    def scored(self) -> NDArray:
        return self.cells.score != MISSING

    @cached_property
    def wrong_way(self) -> NDArray:
        return 1 - 2 * self.cells.score

    @cached_property
    def timed(self) -> NDArray:
        return ~np.isnan(self.cells.log_time)

    @cached_property
    def log_time(self) -> NDArray:
        return np.where(self.timed, self.cells.log_time, 0).astype(self.dtype, copy=False)

    @cached_property
    def guessed_score_log_density(self) -> NDArray:
        chance = self.test.chance
        with np.errstate(divide="ignore"):  # a right answer to an open item is never a guess
            by_score = np.log([1 - chance, chance, np.ones_like(chance)])  # MISSING indexes the last row
        return by_score.astype(self.dtype)[self.cells.score, self.cells.item]


_PREPARED: WeakKeyDictionary[Model, dict[np.dtype, _PreparedCells]] = WeakKeyDictionary()


def _prepared(model: Model, values: Values) -> _PreparedCells:
    dtype = np.result_type(values["theta"], np.float32)
    fresh = _PreparedCells(model.cells, model.test, model.testlet_effects, dtype)
    return _PREPARED.setdefault(model, {}).setdefault(dtype, fresh)


def _at(values: NDArray, index: NDArray) -> NDArray:
    return np.take(values, index, axis=-1)


def _testlet_index(effect: TestletEffect, person: NDArray, column: NDArray) -> NDArray:
    """Positions in the rows that `_in_testlet` lays end to end: the trait, then its sum with each effect."""
    return person * np.intp(len(effect.testlets) + 1) + (column - NONE)


def _in_testlet(trait: NDArray, effect: NDArray | None, person: NDArray, index: NDArray | None) -> NDArray:
    if effect is None or index is None:
        return _at(trait, person)
    with_effect = np.concatenate([trait[..., None], trait[..., None] + effect], axis=-1)
    return _at(with_effect.reshape(*with_effect.shape[:-2], -1), index)


def _expected_log_time(values: Values, person: NDArray, page: NDArray, index: NDArray | None) -> NDArray:
    return _at(values["beta"], page) - _in_testlet(values["tau"], values.get("lambda"), person, index)


def _score_log_density(model: Model, values: Values) -> NDArray:
    """Under solution behaviour; 0 for a missing score."""
    cells = _prepared(model, values)
    return -softplus(solution_logit(model, values) * cells.wrong_way) * cells.scored


def _own_time_log_density(model: Model, values: Values) -> NDArray | float:
    """Under solution behaviour; 0 for a cell with no time of its own."""
    if not model.timed_items.any():
        return 0.0
    cells, alpha = _prepared(model, values), values["alpha"]
    mean = _expected_log_time(values, model.cells.person, cells.page, cells.speed_index)
    density = _normal_log_density(
        cells.log_time, mean, _at(alpha, cells.page), _at(np.log(alpha), cells.page)
    )
    return density * cells.timed


def _timed_class_log_densities(model: Model, values: Values) -> tuple[NDArray, NDArray]:
    log_odds = guess_logit(model, values)
    if model.guesses_by_person or model.guess_covariates:
        log_no_guess = -softplus(log_odds)
    else:
        log_no_guess = _at(np.log1p(-values["pi"]), model.cells.item)
    guess = log_no_guess + log_odds
    if model.has_guess_times:
        cells = _prepared(model, values)
        mean, alpha = (np.asarray(values[name])[..., None] for name in ("beta0", "alpha0"))
        guess = guess + _normal_log_density(cells.log_time, mean, alpha, np.log(alpha)) * cells.timed
    return log_no_guess + _own_time_log_density(model, values), guess


def _with_scores(model: Model, values: Values, solution: NDArray, guess: NDArray) -> tuple[NDArray, NDArray]:
    by_chance = _prepared(model, values).guessed_score_log_density
    return solution + _score_log_density(model, values), guess + by_chance


def _mixed(solution: NDArray, guess: NDArray) -> tuple[NDArray, NDArray]:
    total = np.maximum(solution, guess) + _log1p(np.exp(-np.abs(guess - solution)))
    return total, np.exp(guess - total)


def _total(model: Model, values: Values, cells: NDArray) -> NDArray:
    shared = shared_time_log_likelihood(model, values)
    return cells.sum(axis=-1, dtype=float) + shared.sum(axis=-1, dtype=float)


def _normal_log_density(x: NDArray, mean: NDArray, alpha: NDArray, log_alpha: NDArray) -> NDArray:
    residual = (x - mean) * alpha
    return log_alpha - LOG_SQRT_2PI - 0.5 * residual * residual


def _log1p(x: NDArray) -> NDArray:
    # NumPy vectorises the float32 log but not log1p: five times the speed, for an error under 1e-7.
    return np.log(1 + x) if x.dtype == np.float32 else np.log1p(x)
