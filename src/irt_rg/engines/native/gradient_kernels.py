"""The gradient of the log likelihood in the values: where nearly all the time goes.

Exponentials cost most, so odds are products where they can be: exp(b - ability) is exp(b), once for a row,
times exp(-ability), once for a block. Loops are short, so that their numbers stay in registers.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.blocks import (
    ODDS_WRONG,
    OFFSET,
    PRIOR_ODDS,
    RESULT,
    SLOPES,
    TIMED_ODDS,
    add_covariates,
    rate_varies,
    read,
)
from irt_rg.engines.native.graph import CONTIGUOUS
from irt_rg.engines.native.layout import ABILITY, MIXED_SCORE_AND_TIME, SCORE, SPEED, TIME, ZETA, Layout
from irt_rg.kernels.cell import by_score, score_probability
from irt_rg.kernels.compiler import inlined, viewer
from irt_rg.kernels.fastmath import HALF, ONE, ZERO, Real, exp
from irt_rg.kernels.vectors import clear, dot, scatter_add


@inlined
def add_gradient(data: Layout, values: NDArray, slopes: NDArray, scratch: NDArray) -> None:
    for k in range(scratch.shape[1]):
        scratch[PRIOR_ODDS, k] = ONE
    for block in data.blocks:
        ability = read(data, block, ABILITY, values, scratch)
        speed = read(data, block, SPEED, values, scratch)
        zeta = read(data, block, ZETA, values, scratch)
        by_ability = _open_slopes(block, ABILITY, slopes, scratch)
        by_speed = _open_slopes(block, SPEED, slopes, scratch)
        by_zeta = _open_slopes(block, ZETA, slopes, scratch)
        odds_wrong, prior_odds = scratch[ODDS_WRONG][: block.size], scratch[PRIOR_ODDS][: block.size]
        guessed = scratch[RESULT][: block.size]
        if not data.has_a:
            _exponentiate(odds_wrong, -ONE, ability, ZERO)
        if data.has_zeta:
            _exponentiate(prior_odds, ONE, zeta, ZERO)

        for r in range(block.first_row, block.last_row):
            row = data.rows[r]
            if row.kind == TIME:
                _time_gradient(data, row, values, slopes, speed, by_speed)
                continue
            if data.has_a:
                _exponentiate(odds_wrong, -exp(values[row.log_a]), ability, values[row.b])
            if row.kind == SCORE:
                _score_gradient(data, row, values, slopes, ability, by_ability, odds_wrong)
                continue
            if len(data.within):
                add_covariates(data, row, values, zeta, scratch[OFFSET][: block.size])
                _exponentiate(prior_odds, ONE, scratch[OFFSET], ZERO)
            odds = prior_odds
            if row.kind == MIXED_SCORE_AND_TIME:
                odds = scratch[TIMED_ODDS][: block.size]
                _weigh_times(data, row, values, speed, prior_odds, odds)
            _mixed_score_gradient(data, row, values, slopes, ability, by_ability, odds_wrong, odds, guessed)
            if row.kind == MIXED_SCORE_AND_TIME:
                _mixed_time_gradient(data, row, values, slopes, speed, by_speed, guessed)
            _guess_rate_gradient(data, row, values, slopes, prior_odds, guessed, by_zeta)

        for role in range(SLOPES):
            if block.gather[role] != CONTIGUOUS:
                collected = scratch[SLOPES + role][: block.n_persons]
                scatter_add(slopes, data.indices[block.gather[role] :], ONE, collected)


@inlined
def _exponentiate(out: NDArray, factor: Real, source: NDArray, origin: Real) -> None:
    for k in range(len(out)):
        out[k] = exp(factor * (source[k] - origin))


@inlined
def _score_gradient(
    data: Layout,
    row: Any,
    values: NDArray,
    slopes: NDArray,
    ability: NDArray,
    by_ability: NDArray,
    odds: NDArray,
) -> None:
    signs = data.sign[row.start :]
    b = values[row.b]
    a, item_odds = (exp(values[row.log_a]), ONE) if data.has_a else (ONE, exp(b))
    total = moment = ZERO
    for k in range(len(ability)):
        sign = np.float32(signs[k])
        slope = a * sign * (ONE - score_probability(sign, item_odds * odds[k]))
        by_ability[k] += slope
        total += slope
        moment += slope * ability[k]
    slopes[row.b] -= total
    slopes[row.log_a] += moment - b * total


@inlined
def _time_gradient(
    data: Layout, row: Any, values: NDArray, slopes: NDArray, speed: NDArray, by_speed: NDArray
) -> None:
    timed, log_time = data.timed[row.start :], data.log_time[row.start :]
    beta, precision = values[row.beta], exp(values[row.log_alpha]) ** 2
    total = by_log_alpha = ZERO
    for k in range(len(speed)):
        weight, residual = np.float32(timed[k]), log_time[k] - beta + speed[k]
        slope = weight * precision * residual
        by_speed[k] -= slope
        total += slope
        by_log_alpha += weight - slope * residual
    slopes[row.beta] += total
    slopes[row.log_alpha] += by_log_alpha


@inlined
def _weigh_times(
    data: Layout, row: Any, values: NDArray, speed: NDArray, prior: NDArray, out: NDArray
) -> None:
    """Multiply the odds of a guess by each time's likelihood ratio."""
    timed, log_time = data.timed[row.start :], data.log_time[row.start :]
    beta, log_alpha = values[row.beta], values[row.log_alpha]
    beta0, log_alpha0 = values[data.beta0], values[data.log_alpha0]
    weight, weight0 = HALF * exp(log_alpha) ** 2, HALF * exp(log_alpha0) ** 2
    for k in range(len(out)):
        residual, residual0 = log_time[k] - beta + speed[k], log_time[k] - beta0
        out[k] = np.float32(timed[k]) * (
            log_alpha0 - log_alpha + weight * residual**2 - weight0 * residual0**2
        )
    for k in range(len(out)):
        out[k] = prior[k] * exp(out[k])


@inlined
def _mixed_score_gradient(
    data: Layout,
    row: Any,
    values: NDArray,
    slopes: NDArray,
    ability: NDArray,
    by_ability: NDArray,
    odds_wrong: NDArray,
    odds_guess: NDArray,
    guessed: NDArray,
) -> None:
    """The gradient of a solution's score, weighted by its probability; `guessed` gets the rest of that."""
    signs = data.sign[row.start :]
    b, unscored = values[row.b], exp(values[row.logit_pi])
    a, item_odds = (exp(values[row.log_a]), ONE) if data.has_a else (ONE, exp(b))
    right, wrong = unscored * row.chance, unscored * (ONE - row.chance)
    total = moment = ZERO
    for k in range(len(ability)):
        sign = np.float32(signs[k])
        solution = score_probability(sign, item_odds * odds_wrong[k])
        solved = solution / (solution + odds_guess[k] * by_score(sign, right, wrong, unscored))
        guessed[k] = ONE - solved
        slope = a * sign * (ONE - solution) * solved
        by_ability[k] += slope
        total += slope
        moment += slope * ability[k]
    slopes[row.b] -= total
    slopes[row.log_a] += moment - b * total


@inlined
def _mixed_time_gradient(
    data: Layout,
    row: Any,
    values: NDArray,
    slopes: NDArray,
    speed: NDArray,
    by_speed: NDArray,
    guessed: NDArray,
) -> None:
    timed, log_time = data.timed[row.start :], data.log_time[row.start :]
    beta, precision = values[row.beta], exp(values[row.log_alpha]) ** 2
    beta0, precision0 = values[data.beta0], exp(values[data.log_alpha0]) ** 2
    total = by_log_alpha = total0 = by_log_alpha0 = ZERO
    for k in range(len(speed)):
        residual, residual0 = log_time[k] - beta + speed[k], log_time[k] - beta0
        guess = np.float32(timed[k]) * guessed[k]
        solution = np.float32(timed[k]) - guess
        slope, slope0 = solution * precision * residual, guess * precision0 * residual0
        by_speed[k] -= slope
        total += slope
        total0 += slope0
        by_log_alpha += solution - slope * residual
        by_log_alpha0 += guess - slope0 * residual0
    slopes[row.beta] += total
    slopes[data.beta0] += total0
    slopes[row.log_alpha] += by_log_alpha
    slopes[data.log_alpha0] += by_log_alpha0


@inlined
def _guess_rate_gradient(
    data: Layout,
    row: Any,
    values: NDArray,
    slopes: NDArray,
    prior: NDArray,
    guessed: NDArray,
    by_zeta: NDArray,
) -> None:
    """Posterior less prior probability of a guess, which is 0 of itself in an empty slot."""
    item_odds = exp(values[row.logit_pi])
    total = ZERO
    if rate_varies(data):
        for k in range(len(guessed)):
            guessed[k] -= item_odds * prior[k] / (ONE + item_odds * prior[k])
            by_zeta[k] += guessed[k]
            total += guessed[k]
        for c in range(len(data.within)):
            slopes[data.delta + c] += dot(guessed, data.within[c][row.start :])
    else:
        rate = item_odds / (ONE + item_odds)
        for k in range(len(guessed)):
            total += guessed[k] - rate
    slopes[row.logit_pi] += total


@viewer
def _open_slopes(block: Any, role: int, slopes: NDArray, scratch: NDArray) -> NDArray:
    if block.gather[role] == CONTIGUOUS:
        return slopes[block.source[role] : block.source[role] + block.size]
    clear(scratch[SLOPES + role][: block.size])
    return scratch[SLOPES + role][: block.size]
