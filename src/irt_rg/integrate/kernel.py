"""The likelihood of a person's data given the traits, with the testlet effects integrated out.

Loops run over LANES values of the traits at once, in rows of one flat work array, which lets them vectorise.
Testlet effects are in units of their SD, so that an effect that does not exist is one whose SD is 0.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_rg.kernels.cell import IMPOSSIBLE, score_probability, time_log_density
from irt_rg.kernels.compiler import inlined, kernel
from irt_rg.kernels.fastmath import exp, exp_below, log
from irt_rg.model.maths import HALF, ONE, ZERO, Real, logistic, softplus

LANES = 32

# For each lane a testlet gets three points around its mode, a third of a turn apart, and one from its prior.
# The last bounds the weights where the mode found is not the only one.
_POINTS = 4
_WIDTH = _POINTS * LANES
_TURNS = np.radians([0, 120, 240, 180])
_COS, _SIN = np.cos(_TURNS).astype(np.float32), np.sin(_TURNS).astype(np.float32)
_LOG_POINTS_AT_MODE = np.float32(np.log(_POINTS - 1))

# A logit beyond this is certain in float32. Holding it there keeps the product of five cells normal.
_SURE, _FACTORS_IN_A_LOG = np.float32(17), 5

# Rows of the work array.
_ROWS = range(0, 17 * _WIDTH, _WIDTH)
_THETA, _TAU, _ZETA = _ROWS[0:3]
_SLOPE_THETA, _SLOPE_TAU, _SLOPE_ZETA = _ROWS[3:6]  # of a block's log likelihood
_INFO_THETA, _INFO_TAU, _INFO_ZETA = _ROWS[6:9]
_MODE_GAMMA, _MODE_LAMBDA = _ROWS[9:11]
_ABILITY, _SPEED = _ROWS[11:13]  # theta + gamma and tau + lambda
_BLOCK_TOTAL, _PRODUCT, _TOTAL, _SCRATCH = _ROWS[13:17]


def work_arrays(most_entries: int) -> tuple[NDArray, NDArray]:
    """The rows above, and a row for each entry of one person."""
    work = np.zeros(_ROWS.stop, np.float32)
    work[_PRODUCT : _PRODUCT + _WIDTH] = 1
    return work, np.zeros((most_entries, _WIDTH), np.float32)


@kernel
def weigh(
    data: Any,
    items: Any,
    persons: Any,
    draws: Any,
    traits: Any,
    noise: Any,
    log_weight: Any,
    guess: Any,
    arrays: Any,
) -> None:
    """Add the log of an unbiased estimate of the likelihood to `log_weight` (persons x sets x points).

    A set of points uses the draw in `draws` (persons x sets). `traits` is persons x sets x traits x points.
    `noise` is the same with two standard normals for each testlet, and repeats if it has fewer sets.
    Unless it is empty, `guess` (persons x sets x groups x entries) gets each entry's probability of being
    a guess, as the weighted mean over each group of LANES points.
    """
    work, by_entry = arrays
    for p in range(len(persons)):
        first, last = data.person_start[persons[p]], data.person_start[persons[p] + 1]
        offset = data.block_start[first]
        for s in range(draws.shape[1]):
            normals = noise[p, s % noise.shape[1]]
            for group in range(traits.shape[3] // LANES):
                start = group * LANES
                _load_traits(items, traits[p, s], start, work)
                for i in range(LANES):
                    work[_TOTAL + i] = log_weight[p, s, start + i]
                for block in range(first, last):
                    rows = by_entry[data.block_start[block] - offset : data.block_start[block + 1] - offset]
                    points = _place_points(data, items, draws[p, s], block, normals, start, work)
                    _add_block(data, items, draws[p, s], block, points, work, rows)
                    _sum_points(points, work, rows[: len(rows) if guess.size else 0])
                for i in range(LANES):
                    log_weight[p, s, start + i] = work[_TOTAL + i]
                if guess.size:
                    _average_guesses(data.block_start[last] - offset, work, by_entry, guess[p, s, group])


@kernel
def slopes(data: Any, items: Any, persons: Any, draw: int, traits: Any, out: Any, work: Any) -> None:
    """Add the approximate slope and information of the traits (persons x traits x LANES) to `out`.

    `out` is persons x 2 x 3 x LANES, for theta, tau and zeta. These guide proposals, and enter no result.
    """
    for p in range(len(persons)):
        _load_traits(items, traits[p], 0, work)
        for block in range(data.person_start[persons[p]], data.person_start[persons[p] + 1]):
            sd_gamma, sd_lambda = _testlet_sds(data, items, draw, block)
            _find_testlet_mode(data, items, draw, block, work)
            for k in range(3):
                sd = sd_gamma if k == 0 else (sd_lambda if k == 1 else ZERO)
                for i in range(LANES):
                    information = work[_INFO_THETA + k * _WIDTH + i]
                    shrink = ONE / (ONE + sd * sd * information)
                    out[p, 0, k, i] += shrink * work[_SLOPE_THETA + k * _WIDTH + i]
                    out[p, 1, k, i] += shrink * information


@inlined
def _load_traits(items: Any, traits: Any, start: int, work: Any) -> None:
    for k in range(len(traits)):
        row = work[items.trait_kind[k] * _WIDTH :]
        values = traits[k, start:]
        for point in range(_POINTS):
            for i in range(LANES):
                row[point * LANES + i] = values[i]


@inlined
def _testlet_sds(data: Any, items: Any, draw: int, block: int) -> tuple[Real, Real]:
    return items.sd_gamma[draw, data.block_gamma[block]], items.sd_lambda[draw, data.block_lambda[block]]


@inlined
def _entry(data: Any, items: Any, draw: int, entry: int) -> tuple[Real, ...]:
    """a, b, the speed that the time implies, alpha, the peak log density of the time, the prior log odds
    of a guess without zeta, and the log density of a guess times those odds."""
    item, page, log_time = data.item[entry], data.page[entry], data.log_time[entry]
    odds = items.guess_logit[draw, item]
    for k in range(items.delta.shape[1]):
        odds += items.delta[draw, k] * data.covariates[entry, k]
    guess = odds + data.log_chance[entry]
    alpha = peak = ZERO
    if data.timed[entry]:
        alpha, peak = items.alpha[draw, page], time_log_density(ZERO, items.log_alpha[draw, page])
        residual = (log_time - items.beta0[draw]) * items.alpha0[draw]
        guess += time_log_density(residual, items.log_alpha0[draw])
    speed = items.beta[draw, page] - log_time
    return items.a[draw, item], items.b[draw, item], speed, alpha, peak, odds, guess


@inlined
def _find_testlet_mode(data: Any, items: Any, draw: int, block: int, work: Any) -> None:
    """Newton steps from 0. They leave the information, and the slopes carried back to effects of 0."""
    sd_gamma, sd_lambda = _testlet_sds(data, items, draw, block)
    for i in range(LANES):
        work[_MODE_GAMMA + i] = work[_MODE_LAMBDA + i] = ZERO
    for step in range(2 if sd_lambda > ZERO and items.guesses else 1):
        for i in range(LANES):
            work[_ABILITY + i] = work[_THETA + i] + sd_gamma * work[_MODE_GAMMA + i]
            work[_SPEED + i] = work[_TAU + i] + sd_lambda * work[_MODE_LAMBDA + i]
            work[_SLOPE_THETA + i] = work[_SLOPE_TAU + i] = work[_SLOPE_ZETA + i] = ZERO
            work[_INFO_THETA + i] = work[_INFO_TAU + i] = work[_INFO_ZETA + i] = ZERO
        for entry in range(data.block_start[block], data.block_start[block + 1]):
            _add_slopes(data, items, draw, entry, sd_lambda if step == 0 else ZERO, work)
        for i in range(LANES):
            work[_SLOPE_THETA + i] += work[_INFO_THETA + i] * sd_gamma * work[_MODE_GAMMA + i]
            work[_SLOPE_TAU + i] += work[_INFO_TAU + i] * sd_lambda * work[_MODE_LAMBDA + i]
            gamma_precision = ONE + sd_gamma * sd_gamma * work[_INFO_THETA + i]
            lambda_precision = ONE + sd_lambda * sd_lambda * work[_INFO_TAU + i]
            work[_MODE_GAMMA + i] = sd_gamma * work[_SLOPE_THETA + i] / gamma_precision
            work[_MODE_LAMBDA + i] = sd_lambda * work[_SLOPE_TAU + i] / lambda_precision


@inlined
def _add_slopes(data: Any, items: Any, draw: int, entry: int, speed_sd: Real, work: Any) -> None:
    """`speed_sd` widens the solution times, lest an unknown lambda make them all look like guesses."""
    a, b, speed, alpha, peak, odds, guess = _entry(data, items, draw, entry)
    sign, precision = data.sign[entry], alpha * alpha
    widening = ONE + precision * speed_sd * speed_sd
    evidence, sharpness = guess - peak + HALF * log(widening), HALF * precision / widening
    for i in range(LANES):
        gap = speed - work[_SPEED + i]
        likely = _score_probability(sign, a * (work[_ABILITY + i] - b))
        solved = likely / (likely + exp(evidence + work[_ZETA + i] + sharpness * gap * gap))
        work[_SLOPE_THETA + i] += solved * a * sign * (ONE - likely)
        work[_INFO_THETA + i] += solved * a * a * likely * (ONE - likely)
        work[_SLOPE_TAU + i] += solved * precision * gap
        work[_INFO_TAU + i] += solved * precision
        work[_SLOPE_ZETA + i] += ONE - solved
    if items.guesses_by_person:
        for i in range(LANES):
            rate = logistic(odds + work[_ZETA + i])
            work[_SLOPE_ZETA + i] -= rate
            work[_INFO_ZETA + i] += rate * (ONE - rate)


@inlined
def _place_points(data: Any, items: Any, draw: int, block: int, noise: Any, start: int, work: Any) -> int:
    """Set the ability, speed and log weight of a block's points, and count them."""
    if data.block_noise[block] < 0:
        for i in range(LANES):
            work[_ABILITY + i], work[_SPEED + i] = work[_THETA + i], work[_TAU + i]
            work[_BLOCK_TOTAL + i] = ZERO
        return 1
    _find_testlet_mode(data, items, draw, block, work)
    sd_gamma, sd_lambda = _testlet_sds(data, items, draw, block)
    first, second = noise[data.block_noise[block], start:], noise[data.block_noise[block] + 1, start:]
    for i in range(LANES):
        work[_SLOPE_THETA + i], work[_SLOPE_TAU + i] = first[i], second[i]
        work[_INFO_THETA + i] = np.sqrt(ONE + sd_gamma * sd_gamma * work[_INFO_THETA + i])
        work[_INFO_TAU + i] = np.sqrt(ONE + sd_lambda * sd_lambda * work[_INFO_TAU + i])
        work[_SCRATCH + i] = _LOG_POINTS_AT_MODE + log(work[_INFO_THETA + i] * work[_INFO_TAU + i])
    for point in range(_POINTS):
        cos, sin, at_mode = _COS[point], _SIN[point], point < _POINTS - 1
        for i in range(LANES):
            x = cos * work[_SLOPE_THETA + i] - sin * work[_SLOPE_TAU + i]
            y = sin * work[_SLOPE_THETA + i] + cos * work[_SLOPE_TAU + i]
            gamma = work[_MODE_GAMMA + i] + x / work[_INFO_THETA + i] if at_mode else x
            lambda_ = work[_MODE_LAMBDA + i] + y / work[_INFO_TAU + i] if at_mode else y
            x = (gamma - work[_MODE_GAMMA + i]) * work[_INFO_THETA + i]
            y = (lambda_ - work[_MODE_LAMBDA + i]) * work[_INFO_TAU + i]
            over_prior = work[_SCRATCH + i] + HALF * (gamma * gamma + lambda_ * lambda_ - x * x - y * y)
            work[_BLOCK_TOTAL + point * LANES + i] = -softplus(over_prior)
            work[_ABILITY + point * LANES + i] = work[_THETA + i] + sd_gamma * gamma
            work[_SPEED + point * LANES + i] = work[_TAU + i] + sd_lambda * lambda_
    return _POINTS


@inlined
def _add_block(data: Any, items: Any, draw: int, block: int, points: int, work: Any, guessed: Any) -> None:
    """Add a block's log likelihood to its total, and leave each entry's P(guess) in a row of `guessed`.

    Each cell is exp(a log part) times a factor. One log serves several factors, which halves the time.
    """
    first, count = data.block_start[block], data.block_start[block + 1] - data.block_start[block]
    for k in range(count):
        a, b, speed, alpha, peak, odds, guess = _entry(data, items, draw, first + k)
        sign, row, mixed = data.sign[first + k], guessed[k], guess > HALF * IMPOSSIBLE
        for i in range(points * LANES):
            work[_SCRATCH + i] = _score_probability(sign, a * (work[_ABILITY + i] - b))
        for i in range(points * LANES):
            residual = alpha * (speed - work[_SPEED + i])
            log_part, factor, share = peak - HALF * residual * residual, work[_SCRATCH + i], ZERO
            if mixed:
                log_part, factor, share = _mix(log_part, factor, guess + work[_ZETA + i])
            work[_BLOCK_TOTAL + i] += log_part
            work[_PRODUCT + i] *= factor
            row[i] = share
        if k % _FACTORS_IN_A_LOG == _FACTORS_IN_A_LOG - 1 or k == count - 1:
            for i in range(points * LANES):
                work[_BLOCK_TOTAL + i] += log(work[_PRODUCT + i])
                work[_PRODUCT + i] = ONE
        if items.guesses_by_person:
            for i in range(LANES):
                work[_TOTAL + i] -= softplus(odds + work[_ZETA + i])
        elif items.guesses:
            log_no_guess = -softplus(odds)
            for i in range(LANES):
                work[_TOTAL + i] += log_no_guess


@inlined
def _score_probability(sign: Real, logit: Real) -> Real:
    against = -logit if logit < _SURE else -_SURE
    return score_probability(sign, exp_below(against, _SURE))


@inlined
def _mix(solution: Real, likely: Real, guess: Real) -> tuple[Real, Real, Real]:
    """exp(solution) likely + exp(guess) as a log part and a factor, and the share of the guess in it."""
    lesser = exp_below(-abs(solution - guess), ZERO)
    solved, guessed = (likely, lesser) if solution > guess else (likely * lesser, ONE)
    return solution if solution > guess else guess, solved + guessed, guessed / (solved + guessed)


@inlined
def _sum_points(points: int, work: Any, guessed: Any) -> None:
    """Sum a block over its points into the total, and average each row of `guessed` over them."""
    if points == 1:
        for i in range(LANES):
            work[_TOTAL + i] += work[_BLOCK_TOTAL + i]
        return
    for i in range(LANES):
        top = IMPOSSIBLE
        for point in range(_POINTS):
            value = work[_BLOCK_TOTAL + point * LANES + i]
            top = value if value > top else top
        work[_SCRATCH + i] = top
    for point in range(_POINTS):
        for i in range(LANES):
            work[_BLOCK_TOTAL + point * LANES + i] = exp(
                work[_BLOCK_TOTAL + point * LANES + i] - work[_SCRATCH + i]
            )
    for i in range(LANES):
        total = ZERO
        for point in range(_POINTS):
            total += work[_BLOCK_TOTAL + point * LANES + i]
        work[_TOTAL + i] += work[_SCRATCH + i] + log(total)
        work[_SCRATCH + i] = ONE / total
    for k in range(len(guessed)):
        row = guessed[k]
        for i in range(LANES):
            total = ZERO
            for point in range(_POINTS):
                total += row[point * LANES + i] * work[_BLOCK_TOTAL + point * LANES + i]
            row[i] = total * work[_SCRATCH + i]


@inlined
def _average_guesses(entries: int, work: Any, by_entry: Any, out: Any) -> None:
    top, total = IMPOSSIBLE, ZERO
    for i in range(LANES):
        top = work[_TOTAL + i] if work[_TOTAL + i] > top else top
    for i in range(LANES):
        work[_SCRATCH + i] = exp(work[_TOTAL + i] - top)
        total += work[_SCRATCH + i]
    for entry in range(entries):
        weighted = ZERO
        for i in range(LANES):
            weighted += work[_SCRATCH + i] * by_entry[entry, i]
        out[entry] = weighted / total
