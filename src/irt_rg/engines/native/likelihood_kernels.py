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
    EXCESS,
    ODDS_WRONG,
    OF_GUESS,
    OF_SOLUTION,
    ONES,
    PRIOR_ODDS,
    QUICK,
    QUICK_PRIOR,
    RAPID,
    SOLUTION,
    close_block,
    guess_offset,
    open_block,
)
from irt_rg.engines.native.factors import by_score
from irt_rg.engines.native.layout import OMITTED, Layout
from irt_rg.kernels.compiler import inlined, kernel, viewer
from irt_rg.kernels.fastmath import exp, exp_below
from irt_rg.kernels.vectors import clear, dot
from irt_rg.model.maths import IMPOSSIBLE, ONE, ZERO, Real, log_add, softplus

_FACTOR_LIMIT = np.float32(40)  # on the log of one of two factors, whose product must stay finite
_QUICK_LIMIT = np.float32(30)  # the same, beside a factor of up to e^50


@kernel
def log_likelihood(data: Layout, values: NDArray, scratch: NDArray, out: NDArray) -> None:
    """Set `out` to that of each slot of each block, in order."""
    for block in data.blocks:
        persons = open_block(data, block, values, values, scratch)
        total = out[block.start : block.start + block.size]
        solution, guess = scratch[SOLUTION][: block.size], scratch[RAPID][: block.size]
        for k in range(len(total)):
            total[k] = 0.0
        for r in range(block.first_row, block.last_row):
            row = data.rows[r]
            if row.has_times:
                _weigh_unscored(data, row, values, persons.speed, solution, guess, scratch)
            else:
                clear(solution)
                clear(guess)
            if row.mixed:
                offset = guess_offset(data, row, values, persons.zeta, scratch)
                _weigh_propensity(values[row.logit_pi], offset, _rate_varies(data), solution, guess)
                if data.has_quick:
                    _weigh_quick(_quick_logits(data, row, values, persons.xi, scratch), solution, guess)
            if row.steps == 1:
                _weigh_binary(data, row, values, persons.ability, solution, guess)
            elif row.steps > 1:
                factors.weigh_partial_credit(data, row, values, persons.ability, solution, guess, scratch)
            for k in range(len(total) * row.mixed):
                solution[k] = log_add(solution[k], guess[k])
            for k in range(len(total)):
                total[k] += np.float64(solution[k])


@inlined
def _weigh_unscored(
    data: Layout, row: Any, values: NDArray, speed: NDArray, solution: Any, rapid: NDArray, scratch: NDArray
) -> None:
    factors.weigh_times(data, row, values, speed, solution, rapid, scratch)
    if data.has_skips:
        factors.weigh_omissions(data, row, values, solution, rapid)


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
def _weigh_propensity(level: Real, offset: NDArray, varies: bool, solution: NDArray, rapid: NDArray) -> None:
    common = np.float32(np.log1p(np.exp(np.float64(level))))
    for k in range(len(solution)):
        total = softplus(level + offset[k]) if varies else common
        solution[k] -= total
        rapid[k] += (level + offset[k]) - total


@viewer
def _quick_logits(data: Layout, row: Any, values: NDArray, xi: NDArray, scratch: NDArray) -> NDArray:
    _set_quick_logits(data, row, values[row.logit_quick], xi, scratch[QUICK_PRIOR])
    return scratch[QUICK_PRIOR][: len(xi)]


@inlined
def _set_quick_logits(data: Layout, row: Any, level: Real, xi: NDArray, out: NDArray) -> None:
    for k in range(len(xi)):
        out[k] = level + xi[k]
    if data.has_skips:
        attempts = data.attempt[row.start :]
        for k in range(len(xi)):
            out[k] = IMPOSSIBLE if np.float32(attempts[k]) == OMITTED else out[k]


@inlined
def _weigh_quick(logits: NDArray, solution: NDArray, rapid: NDArray) -> None:
    """Move the quick solutions from the rapid responses to those that are scored as solutions."""
    for k in range(len(logits)):
        rapid[k] -= softplus(logits[k])
    for k in range(len(logits)):
        solution[k] = log_add(solution[k], rapid[k] + logits[k])


@inlined
def add_gradient(data: Layout, values: NDArray, slopes: NDArray, scratch: NDArray) -> None:
    for block in data.blocks:
        persons = open_block(data, block, values, slopes, scratch)
        odds_wrong, prior_odds = scratch[ODDS_WRONG][: block.size], scratch[PRIOR_ODDS][: block.size]
        rapid = scratch[RAPID][: block.size]
        if not data.has_a:
            _exponentiate(odds_wrong, -ONE, persons.ability, ZERO)
        if data.has_zeta:
            _exponentiate(prior_odds, ONE, persons.zeta, ZERO)
        for r in range(block.first_row, block.last_row):
            row = data.rows[r]
            solved = scratch[SOLUTION if row.mixed else ONES][: block.size]
            if data.has_a and row.steps == 1:
                _exponentiate(odds_wrong, -exp(values[row.log_a]), persons.ability, values[row.b])
            if row.mixed:
                _set_rapid_odds(data, row, values, persons, scratch)
                if data.has_quick:
                    _split_quick(_quick_logits(data, row, values, persons.xi, scratch), rapid, scratch[QUICK])
            if row.steps > 1:
                _weigh_steps(data, row, values, persons.ability, scratch)
            if row.mixed:
                _mixed_gradient(data, row, values, persons, slopes, scratch)
            elif row.steps == 1:
                _binary_gradient(data, row, values, persons, odds_wrong, slopes)
            if row.steps > 1:
                factors.partial_credit_gradient(data, row, values, persons, solved, slopes, scratch)
            if row.mixed:
                if data.has_quick:
                    _quick_gradient(row, solved, persons.by_xi, slopes, scratch)
                _propensity_gradient(data, row, values, solved, persons.by_zeta, slopes, scratch)
            if row.has_times:
                factors.time_gradient(data, row, values, persons, solved, slopes, scratch)
                if data.has_skips:
                    factors.omission_gradient(data, row, values, solved, slopes)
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
def _set_rapid_odds(data: Layout, row: Any, values: NDArray, persons: Any, scratch: NDArray) -> None:
    """RAPID gets the odds of a rapid response, given all but the score."""
    size = len(persons.zeta)
    rapid, prior = scratch[RAPID][:size], scratch[PRIOR_ODDS][:size]
    level, offset = values[row.logit_pi], guess_offset(data, row, values, persons.zeta, scratch)
    if len(data.within):
        _exponentiate(prior, ONE, offset, ZERO)
    if row.has_times:
        _weigh_unscored(data, row, values, persons.speed, None, rapid, scratch)
        for k in range(size):
            rapid[k] = exp(rapid[k] + (level + offset[k]))
    else:
        item_odds = exp_below(level, _FACTOR_LIMIT)
        for k in range(size):
            rapid[k] = item_odds * prior[k]


@inlined
def _split_quick(prior: NDArray, odds: NDArray, quick: NDArray) -> None:
    """`prior` turns from a logit to a share, and `odds` to those of a guess against any solution.

    `quick` gets the share of solutions that are quick.
    """
    for k in range(len(prior)):
        prior[k] = exp_below(prior[k], _QUICK_LIMIT)
    for k in range(len(prior)):
        per_guess = prior[k]
        guesses = odds[k] / (ONE + per_guess + odds[k] * per_guess)
        odds[k], quick[k], prior[k] = guesses, guesses * per_guess, per_guess / (ONE + per_guess)


@inlined
def _weigh_steps(data: Layout, row: Any, values: NDArray, ability: NDArray, scratch: NDArray) -> None:
    """Multiply the odds of a guess by a partial-credit score's likelihood ratio."""
    solution, guess = scratch[OF_SOLUTION][: len(ability)], scratch[OF_GUESS][: len(ability)]
    odds = scratch[RAPID]
    clear(solution)
    clear(guess)
    factors.weigh_partial_credit(data, row, values, ability, solution, guess, scratch)
    for k in range(len(ability) * row.mixed):
        odds[k] *= exp_below(guess[k] - solution[k], _QUICK_LIMIT) if guess[k] > IMPOSSIBLE else ZERO


@inlined
def _mixed_gradient(
    data: Layout, row: Any, values: NDArray, persons: Any, slopes: NDArray, scratch: NDArray
) -> None:
    """That of a binary score. From the odds of a guess in RAPID, it leaves P(no guess) in SOLUTION."""
    ability, by_ability = persons.ability, persons.by_ability
    solved, guessed = scratch[SOLUTION], scratch[RAPID]
    signs, odds_wrong, is_binary = data.sign[row.start :], scratch[ODDS_WRONG], np.float32(row.steps == 1)
    a, item_odds = _slope_and_odds(data, row, values)
    right, wrong = row.chance, ONE - row.chance
    total = moment = ZERO
    for k in range(len(ability)):
        sign = is_binary * np.float32(signs[k])
        likely = _binary_probability(sign, item_odds * odds_wrong[k])
        solved[k] = share = likely / (likely + guessed[k] * by_score(sign, right, wrong, ONE))
        slope = a * sign * (ONE - likely) * share
        by_ability[k] += slope
        total += slope
        moment += slope * ability[k]
    slopes[row.b] -= total
    slopes[row.log_a] += moment - values[row.b] * total


@inlined
def _quick_gradient(row: Any, solved: NDArray, by_xi: NDArray, slopes: NDArray, scratch: NDArray) -> None:
    """That of their propensity. The quick solutions' probability is taken out of `solved`."""
    share, prior, total = scratch[QUICK], scratch[QUICK_PRIOR], ZERO
    for k in range(len(solved)):
        quick = solved[k] * share[k]
        slow = solved[k] - quick
        excess = quick - prior[k] * (ONE - slow)
        solved[k] = slow
        by_xi[k] += excess
        total += excess
    slopes[row.logit_quick] += total


@inlined
def _propensity_gradient(
    data: Layout,
    row: Any,
    values: NDArray,
    solved: NDArray,
    by_zeta: NDArray,
    slopes: NDArray,
    scratch: NDArray,
) -> None:
    """Posterior less prior probability of a rapid response, which is 0 of itself in an empty slot."""
    item_odds, prior, total = exp_below(values[row.logit_pi], _FACTOR_LIMIT), scratch[PRIOR_ODDS], ZERO
    if _rate_varies(data):
        excess = scratch[EXCESS][: len(solved)]
        for k in range(len(solved)):
            excess[k] = ONE / (ONE + item_odds * prior[k]) - solved[k]
            by_zeta[k] += excess[k]
            total += excess[k]
        for c in range(len(data.within)):
            slopes[data.delta + c] += dot(excess, data.within[c][row.start :])
    else:
        slow = ONE / (ONE + item_odds)
        for k in range(len(solved)):
            total += slow - solved[k]
    slopes[row.logit_pi] += total
