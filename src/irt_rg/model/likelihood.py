"""The likelihood in plain NumPy, given every parameter: the families, put together by the behaviours.

Values may carry leading axes over draws, which broadcast; results then have the same axes.
When all values are float32, so are the results.
"""

from dataclasses import replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from irt_rg.data.dataset import NONE
from irt_rg.model.behaviours import GUESS, QUICK, Behaviour
from irt_rg.model.cells import PageTimes
from irt_rg.model.maths import IMPOSSIBLE, log_add, logistic, logit, softplus
from irt_rg.model.parameters import SHAPES
from irt_rg.model.scores import Binary, Chance, PartialCredit, Scores
from irt_rg.model.specification import Model, Values
from irt_rg.model.times import LogNormal, TimeFamily, Times

SOLUTION = "solution"


def solution_scores(model: Model, values: Values) -> Scores:
    """For each cell, the distribution of a solution's score, quick or not."""
    cells, effect = model.cells, model.testlet_effects.get("gamma")
    column = effect.item_column[cells.item] if effect else None
    distance = _trait_at(values, "theta", "gamma", cells.person, column) - _at(values["b"], cells.item)
    odds = distance * _at(values["a"], cells.item) if "a" in values else distance
    if "step" not in values:
        return Binary(odds)
    steps = np.arange(model.test.max_score.max() + 1)
    hurdles = np.zeros((*values["b"].shape, len(steps)), odds.dtype)
    hurdles[..., 1:][..., model.has_step] = values["step"]
    hurdles = hurdles.cumsum(axis=-1) * (values["a"][..., None] if "a" in values else 1)
    hurdles[..., steps > model.test.max_score[:, None]] = -IMPOSSIBLE
    return PartialCredit(odds, np.take(hurdles, cells.item, axis=-2))


def chance_scores(model: Model) -> Scores:
    """For each cell, the distribution of a guess's score."""
    return Chance(model.test.chance[model.cells.item], model.test.max_score[model.cells.item])


def time_family(model: Model, values: Values) -> TimeFamily:
    """That of solutions. Its shape broadcasts along one last axis."""
    shape = (SHAPES[name].support.to_free(np.asarray(values[name]))[..., None] for name in model.time_shape)
    return model.time_family(*shape)


def solution_times(model: Model, values: Values, person: NDArray, page: NDArray) -> Times:
    """The distribution of a solution's log time, for each `person` on the matching `page`."""
    effect = model.testlet_effects.get("lambda")
    speed = _trait_at(values, "tau", "lambda", person, effect.page_column[page] if effect else None)
    return Times(time_family(model, values), _at(values["beta"], page) - speed, _at(values["alpha"], page))


def rapid_times(values: Values) -> Times:
    """The distribution of a rapid response's log time."""
    return Times(LogNormal(), *(np.asarray(values[name])[..., None] for name in ("beta0", "alpha0")))


def propensity(model: Model, values: Values, behaviour: Behaviour = GUESS) -> NDArray:
    """For each cell, the log odds of a rapid response or, for QUICK, of a quick solution among them."""
    cells, terms = model.cells, []
    if behaviour.rate in values:
        terms.append(_at(logit(values[behaviour.rate]), cells.item))
    if behaviour.trait in values:
        terms.append(_at(values[behaviour.trait], cells.person))
    if behaviour is GUESS and model.guess_covariates:
        # Not `@`, whose BLAS threads would compete with the chains.
        shift = np.einsum("...k,ck->...c", values["delta"], model.guess_covariates.within)
        terms.append(shift.astype(terms[0].dtype, copy=False))
    return sum(terms[1:], terms[0])


def behaviour_log_priors(model: Model, values: Values) -> Values:
    """For each cell, the log probability of each behaviour before its time and score are seen."""
    if not model.guesses:
        return {SOLUTION: np.zeros(len(model.cells.item), np.result_type(values["theta"], np.float32))}
    odds = propensity(model, values)
    slow = -softplus(odds)
    if not model.has_quick_solutions:
        return {SOLUTION: slow, GUESS.name: slow + odds}
    quick = np.where(model.cells.omitted & model.may_be_skipped, IMPOSSIBLE, propensity(model, values, QUICK))
    guess = slow + odds - softplus(quick)
    return {SOLUTION: slow, GUESS.name: guess, QUICK.name: guess + quick}


def omission_rate(model: Model, values: Values, rapid: bool) -> NDArray:
    """For each cell of a model with skips, P(blank): of a rapid response, or of a solution at risk of it."""
    return _at(values["p_skip" if rapid else "p_omit"], model.cells.item)


def omission_log_probability(model: Model, values: Values, rapid: bool) -> NDArray:
    """That of each cell's being blank, or not, as it was."""
    rate = omission_rate(model, values, rapid)
    at_risk = model.may_be_skipped if rapid else model.may_be_omitted
    return np.log(np.where(model.cells.omitted & model.may_be_skipped, rate, 1 - rate * at_risk))


def behaviour_log_densities(model: Model, values: Values) -> tuple[Values, Values]:
    """For each cell and behaviour, log P(behaviour, data): with the cell's score left out, and with it."""
    cells, priors = model.cells, behaviour_log_priors(model, values)
    slow, *rapid = (
        _unscored_log_density(model, values, rapid) for rapid in (False, True)[: 1 + model.guesses]
    )
    solved = solution_scores(model, values).log_probability(cells.score)
    unscored = {SOLUTION: priors[SOLUTION] + slow} | {
        b.name: priors[b.name] + rapid[0] for b in model.behaviours
    }
    scored = {SOLUTION: unscored[SOLUTION] + solved}
    for b in model.behaviours:
        scored[b.name] = unscored[b.name] + (solved if b.solves else model.log_chance.astype(solved.dtype))
    return unscored, scored


def behaviour_probabilities(model: Model, values: Values, use_scores: bool = True) -> Values:
    """For each cell, the probability of each behaviour, given its time and, with `use_scores`, its score."""
    return _mixed(behaviour_log_densities(model, values)[use_scores])[1]


def cell_log_likelihood(model: Model, values: Values) -> tuple[NDArray, NDArray | None]:
    """For each cell, the log likelihood with the behaviour summed out, and the probability of a guess."""
    total, probabilities = _mixed(behaviour_log_densities(model, values)[1])
    return total, probabilities.get(GUESS.name)


def shared_time_log_likelihood(model: Model, values: Values) -> NDArray:
    """That of each time on a page of several items."""
    times = model.shared_times
    if not len(times.page):
        return np.zeros((*values["theta"].shape[:-1], 0))
    return _time_log_density(solution_times(model, values, times.person, times.page), times)


def log_likelihood(model: Model, values: Values) -> NDArray:
    """The log density of all scores and log times, given the persons' and items' parameters."""
    return _total(model, values, cell_log_likelihood(model, values)[0])


def deviance_and_guesses(model: Model, values: Values) -> tuple[float, Values]:
    """For one draw, in one pass: the deviance, and each cell's probability of each rapid behaviour.

    `timed_guess` is that of a guess with the cell's score left out.
    """
    unscored, scored = behaviour_log_densities(model, values)
    cells, probabilities = _mixed(scored)
    del probabilities[SOLUTION]
    if model.guesses:
        guess = unscored.pop(GUESS.name)
        probabilities["timed_guess"] = logistic(guess - reduce(log_add, unscored.values()))
    return -2 * float(_total(model, values, cells)), probabilities


def _at(values: NDArray, index: NDArray) -> NDArray:
    return np.take(values, index, axis=-1)


def _trait_at(values: Values, trait: str, effect: str, person: NDArray, column: NDArray | None) -> NDArray:
    """The persons' trait, with its testlet effect where `values` has one."""
    if column is None or effect not in values:
        return _at(values[trait], person)
    alone = values[trait][..., None]
    rows = np.concatenate([alone, alone + values[effect]], axis=-1)
    return _at(rows.reshape(*rows.shape[:-2], -1), person * np.intp(rows.shape[-1]) + (column - NONE))


def _unscored_log_density(model: Model, values: Values, rapid: bool) -> NDArray | float:
    """For each cell, that of its time and of its being blank or not, for a rapid response or a solution."""
    cells = model.cells
    if not model.timed_items.any():
        return 0.0
    times = rapid_times(values) if rapid else solution_times(model, values, cells.person, cells.page)
    density = _time_log_density(times, cells)
    if model.has_skips:
        density += omission_log_probability(model, values, rapid)
    return density


def _time_log_density(times: Times, seen: PageTimes) -> NDArray:
    """The log density of a point, the log probability of an interval, and 0 where there is no time."""
    dtype, timed = np.result_type(times.location, np.float32), seen.timed
    density = times.log_density(np.where(timed, seen.log_time, 0).astype(dtype)) * timed
    if seen.bounds is not None:
        wide = seen.is_interval
        location, alpha = (
            np.broadcast_to(x, density.shape)[..., wide] for x in (times.location, times.alpha)
        )
        within = replace(times, location=location, alpha=alpha)
        density[..., wide] = within.log_probability(*seen.bounds[wide].T.astype(dtype))
    return density


def _mixed(densities: Values) -> tuple[NDArray, Values]:
    total = reduce(log_add, densities.values())
    return total, {name: np.exp(density - total) for name, density in densities.items()}


def _total(model: Model, values: Values, cells: NDArray) -> NDArray:
    shared = shared_time_log_likelihood(model, values)
    return cells.sum(axis=-1, dtype=float) + shared.sum(axis=-1, dtype=float)
