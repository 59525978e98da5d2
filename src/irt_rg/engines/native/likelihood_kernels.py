"""The log likelihood of packed data, and its gradient in the values, where nearly all the time goes.

Both mix the behaviours over the factors. The likelihood decides acceptance, so it works in logs and sums in
float64. In the gradient, exponentials cost most, so odds are products where they can be: exp(b - ability) is
exp(b), once for a row, times exp(-ability), once for a block. A binary score is fused into the mixing.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native import factors
from irt_rg.engines.native.blocks import (
    GUESS,
    GUESS_EXCESS,
    ODDS_WRONG,
    ONES,
    PRIOR_ODDS,
    SOLUTION,
    close_block,
    guess_offset,
    open_block,
)
from irt_rg.engines.native.factors import by_score
from irt_rg.engines.native.layout import Layout
from irt_rg.kernels.compiler import inlined, kernel
from irt_rg.kernels.families import shaped
from irt_rg.kernels.fastmath import exp, exp_below
from irt_rg.kernels.vectors import dot
from irt_rg.model.maths import ONE, ZERO, Real, log_add, softplus
from irt_rg.model.times import LogNormal

_FACTOR_LIMIT = np.float32(40)  # on the log of one of two factors, whose product must stay finite


@kernel
def log_likelihood(data: Layout, values: NDArray, scratch: NDArray, out: NDArray) -> None:
    """Set `out` to that of each slot of each block, in order."""
    for block in data.blocks:
        persons = open_block(data, block, values, values, scratch)
        total = out[block.start : block.start + block.size]
        solution, guess = scratch[SOLUTION][: block.size], scratch[GUESS][: block.size]
        for k in range(len(total)):
            total[k] = 0.0
        for r in range(block.first_row, block.last_row):
            row = data.rows[r]
            factors.weigh_factors(data, row, values, persons, scratch)
            if row.steps == 1:
                _weigh_binary(data, row, values, persons.ability, solution, guess)
            if row.mixed:
                level, offset = values[row.logit_pi], guess_offset(data, row, values, persons.zeta, scratch)
                _mix(level, offset, _rate_varies(data), solution, guess)
            for k in range(len(total)):
                total[k] += np.float64(solution[k])


@inlined
def _weigh_binary(
    data: Layout, row: Any, values: NDArray, ability: NDArray, solution: NDArray, guess: NDArray
) -> None:
    signs, a, b = data.sign[row.start :], exp(values[row.log_a]), values[row.b]
    log_right, log_wrong = row.log_right, row.log_wrong
    for k in range(len(ability)):
        sign = np.float32(signs[k])
        solution[k] -= abs(sign) * softplus(sign * a * (b - ability[k]))
        guess[k] += by_score(sign, log_right, log_wrong, ZERO)


@inlined
def _mix(level: Real, offset: NDArray, varies: bool, solution: NDArray, guess: NDArray) -> None:
    common = ZERO if varies else np.float32(np.log1p(np.exp(np.float64(level))))
    for k in range(len(solution)):
        solution[k] = log_add(solution[k], guess[k] + (level + offset[k])) - common
    if varies:
        for k in range(len(solution)):
            solution[k] -= softplus(level + offset[k])


@inlined
def add_gradient(data: Layout, values: NDArray, slopes: NDArray, scratch: NDArray) -> None:
    family = shaped(data.family, values[data.shape :])
    for block in data.blocks:
        persons = open_block(data, block, values, slopes, scratch)
        odds_wrong, prior_odds = scratch[ODDS_WRONG][: block.size], scratch[PRIOR_ODDS][: block.size]
        if not data.has_a:
            _exponentiate(odds_wrong, -ONE, persons.ability, ZERO)
        if data.has_zeta:
            _exponentiate(prior_odds, ONE, persons.zeta, ZERO)
        for r in range(block.first_row, block.last_row):
            row = data.rows[r]
            solved = scratch[SOLUTION if row.mixed else ONES][: block.size]
            has_factors = row.steps > 1 or (row.mixed and (row.has_times or data.has_skips))
            if has_factors:
                factors.weigh_factors(data, row, values, persons, scratch)
            if data.has_a and row.steps == 1:
                _exponentiate(odds_wrong, -exp(values[row.log_a]), persons.ability, values[row.b])
            if row.mixed:
                _mixed_gradient(data, row, values, persons, has_factors, slopes, scratch)
            elif row.steps == 1:
                _binary_gradient(data, row, values, persons, odds_wrong, slopes)
            if row.steps > 1:
                factors.partial_credit_gradient(data, row, values, persons, solved, slopes, scratch)
            if row.mixed and data.has_skips:
                factors.omission_gradient(data, row, values, solved, slopes)
            if not row.has_times:
                continue
            if row.mixed and data.n_rapid > 1:
                factors.quick_gradient(row, solved, slopes, persons.by_xi, scratch)
            factors.time_gradient(
                data,
                row,
                family,
                values,
                row.timing,
                persons.speed,
                solved,
                slopes,
                persons.by_speed,
                scratch,
            )
            for k in range(data.n_rapid * row.mixed):
                weights = scratch[GUESS + k][: block.size]
                factors.time_gradient(
                    data, row, LogNormal(ZERO), values, data.rapid[k], None, weights, slopes, None, scratch
                )
        close_block(data, block, slopes, scratch)


@inlined
def _rate_varies(data: Layout) -> bool:
    """Whether the prior probability of a guess differs along a row."""
    return data.has_zeta or len(data.within) > 0


@inlined
def _exponentiate(out: NDArray, factor: Real, source: NDArray, origin: Real) -> None:
    for k in range(len(out)):
        out[k] = exp_below(factor * (source[k] - origin), _FACTOR_LIMIT)


@inlined
def _binary_probability(sign: Real, odds_wrong: Real) -> Real:
    """P(score | solution); 1 for a missing score."""
    right = ONE / (ONE + odds_wrong)
    return by_score(sign, right, right * odds_wrong, ONE)


@inlined
def _slope_and_odds(data: Layout, row: Any, values: NDArray) -> tuple[Real, Real]:
    """a, and the item's factor in the odds of a wrong answer."""
    return (exp(values[row.log_a]), ONE) if data.has_a else (ONE, exp_below(values[row.b], _FACTOR_LIMIT))


@inlined
def _binary_gradient(
    data: Layout, row: Any, values: NDArray, persons: Any, odds: NDArray, slopes: NDArray
) -> None:
    signs, ability, by_ability = data.sign[row.start :], persons.ability, persons.by_ability
    a, item_odds = _slope_and_odds(data, row, values)
    total = moment = ZERO
    for k in range(len(ability)):
        sign = np.float32(signs[k])
        slope = a * sign * (ONE - _binary_probability(sign, item_odds * odds[k]))
        by_ability[k] += slope
        total += slope
        moment += slope * ability[k]
    slopes[row.b] -= total
    slopes[row.log_a] += moment - values[row.b] * total


@inlined
def _mixed_gradient(
    data: Layout,
    row: Any,
    values: NDArray,
    persons: Any,
    has_factors: bool,
    slopes: NDArray,
    scratch: NDArray,
) -> None:
    """That of a binary score and of the rate. It leaves each behaviour's probability in its row."""
    ability, by_ability, by_zeta = persons.ability, persons.by_ability, persons.by_zeta
    solved, guessed, prior = scratch[SOLUTION], scratch[GUESS][: len(ability)], scratch[PRIOR_ODDS]
    level, offset = values[row.logit_pi], guess_offset(data, row, values, persons.zeta, scratch)
    rate_odds = exp_below(level, _FACTOR_LIMIT)
    if len(data.within):
        _exponentiate(prior[: len(ability)], ONE, offset, ZERO)
    if has_factors:
        for k in range(len(guessed)):
            guessed[k] = exp(guessed[k] - solved[k] + (level + offset[k]))
    else:
        for k in range(len(guessed)):
            guessed[k] = rate_odds * prior[k]

    signs, odds_wrong, is_binary = data.sign[row.start :], scratch[ODDS_WRONG], np.float32(row.steps == 1)
    a, item_odds = _slope_and_odds(data, row, values)
    right, wrong = row.chance, ONE - row.chance
    total = moment = ZERO
    for k in range(len(ability)):
        sign = is_binary * np.float32(signs[k])
        likely = _binary_probability(sign, item_odds * odds_wrong[k])
        share = likely / (likely + guessed[k] * by_score(sign, right, wrong, ONE))
        solved[k], guessed[k] = share, ONE - share
        slope = a * sign * (ONE - likely) * share
        by_ability[k] += slope
        total += slope
        moment += slope * ability[k]
    slopes[row.b] -= total
    slopes[row.log_a] += moment - values[row.b] * total

    # Posterior less prior probability of a guess, which is 0 of itself in an empty slot.
    total = ZERO
    if _rate_varies(data):
        excess = scratch[GUESS_EXCESS]
        for k in range(len(guessed)):
            excess[k] = ONE / (ONE + rate_odds * prior[k]) - solved[k]
            by_zeta[k] += excess[k]
            total += excess[k]
        for c in range(len(data.within)):
            slopes[data.delta + c] += dot(excess[: len(guessed)], data.within[c][row.start :])
    else:
        rate = rate_odds / (ONE + rate_odds)
        for k in range(len(guessed)):
            total += guessed[k] - rate
    slopes[row.logit_pi] += total
