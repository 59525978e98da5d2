"""The likelihood of a person's data given the traits, with the testlet effects integrated out.

Loops run over LANES values of the traits at once, in rows of one flat work array, which lets them vectorise.
Testlet effects are in units of their SD, so that an effect that does not exist is one whose SD is 0.
`data` and `tables` are the `Entries` and `Tables` of tables.py.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_rg.kernels.compiler import inlined, kernel
from irt_rg.kernels.families import shaped
from irt_rg.kernels.fastmath import exp, exp_below, log, split_power
from irt_rg.model.maths import HALF, IMPOSSIBLE, ONE, ZERO, Real, maximum, softplus
from irt_rg.model.times import LogNormal, log_between

LANES = 32
TRAITS = ("theta", "tau", "zeta", "xi")
UNTIMED, POINT, INTERVAL, CENSORED = range(4)

# For each lane a testlet gets three points around its mode, a third of a turn apart, and one from its prior.
# The last bounds the weights where the mode found is not the only one.
_POINTS = 4
_WIDTH = _POINTS * LANES
_TURNS = np.radians([0, 120, 240, 180])
_COS, _SIN = np.cos(_TURNS).astype(np.float32), np.sin(_TURNS).astype(np.float32)
_LOG_POINTS_AT_MODE = np.float32(np.log(_POINTS - 1))
_LONGEST_LOGIT, _TINY = np.float32(40), np.float32(1e-30)  # these keep products finite and normal

# Rows of the work array.
_ROWS = range(0, 33 * _WIDTH, _WIDTH)
_THETA, _TAU, _ZETA, _XI = _ROWS[0:4]  # the last two as factors of the odds
_SLOPE_THETA, _SLOPE_TAU, _SLOPE_ZETA, _SLOPE_XI = _ROWS[4:8]  # of a block's log likelihood
_INFO_THETA, _INFO_TAU, _INFO_ZETA, _INFO_XI = _ROWS[8:12]
_MODE_GAMMA, _MODE_LAMBDA, _ABILITY, _SPEED = _ROWS[12:16]  # theta + gamma and tau + lambda
_AGAINST, _EXCESS, _SQUARE, _TIME = _ROWS[16:20]  # 1 / P(score), the score's moments, and log P(time)
_GUESS_PRIOR, _QUICK_PRIOR, _SLOW_PRIOR, _GUESSED, _QUICK = _ROWS[20:25]  # before the data, and after
_LOG_PART, _FACTOR, _TOTAL = _ROWS[25:28]  # a block's likelihood is exp(log part) times the factor
_BLOCK_COUNT, _BLOCK_VARIANCE, _COUNT, _VARIANCE, _SCRATCH = _ROWS[28:33]  # of the number of guesses


def work_arrays(entries: int, testlets: int) -> tuple[NDArray, ...]:
    """The rows above; for one person, two rows for each entry, and three for each testlet's points."""
    shapes = _ROWS.stop, (entries, 2 * _WIDTH), (testlets, 3 * _WIDTH)
    return tuple(np.zeros(shape, np.float32) for shape in shapes)


@kernel
def weigh(
    data: Any,
    tables: Any,
    persons: Any,
    draws: Any,
    traits: Any,
    noise: Any,
    keep: bool,
    out: Any,
    arrays: Any,
) -> None:
    """Add the log of an unbiased estimate of the likelihood to `out.log_weight`, and fill the rest of `out`.

    A set of points uses the draw in `draws` (persons x sets). `traits` is persons x sets x traits x points.
    `noise` is the same with two standard normals for each testlet, and repeats if it has fewer sets.
    With `keep`, all of a person's sets use the testlet effects that were chosen for the first.
    """
    work, shares, placed = arrays
    for p in range(len(persons)):
        first, last = data.person_start[persons[p]], data.person_start[persons[p] + 1]
        offset = data.block_start[first]
        for start in range(0, traits.shape[3], LANES):
            for s in range(draws.shape[1]):
                draw, log_weight = draws[p, s], out.log_weight[p, s, start:]
                _load_traits(tables, traits[p, s], start, work)
                for block in range(first, last):
                    testlet = data.block_testlet[block]
                    sds = tables.sd[draw, data.block_gamma[block]], tables.sd[draw, data.block_lambda[block]]
                    if out.newton.size or (testlet >= 0 and not (keep and s)):
                        _find_testlet_mode(data, tables, draw, block, sds, work)
                        if out.newton.size:
                            _add_block_slopes(sds, work, out.newton[p])
                            continue
                        normals = noise[p, s % noise.shape[1], 2 * testlet :]
                        _place_points(normals[0, start:], normals[1, start:], sds, work, placed[testlet])
                    points = _load_points(testlet, placed, sds, work)
                    entries = data.block_start[block], data.block_start[block + 1]
                    for entry in range(entries[0], entries[1]):
                        _weigh_entry(data, tables, draw, entry, points, ZERO, False, work)
                        if out.shares.size:
                            _hold_shares(data.counted[entry], points, work, shares[entry - offset])
                    _sum_points(points, work)
                    if out.shares.size:
                        _average_points(points, work, shares[entries[0] - offset : entries[1] - offset])
                for i in range(LANES):
                    work[_TOTAL + i] += log_weight[i]
                    log_weight[i] = work[_TOTAL + i]
                if out.shares.size:
                    held = shares[: data.block_start[last] - offset]
                    _average_lanes(
                        work, held, out.shares[p, s, start // LANES], out.tally[p, s, start // LANES]
                    )


@inlined
def _load_traits(tables: Any, traits: Any, start: int, work: Any) -> None:
    for i in range(LANES):
        work[_ZETA + i] = work[_XI + i] = work[_TOTAL + i] = work[_COUNT + i] = work[_VARIANCE + i] = ZERO
    for k in range(len(traits)):
        row, values = work[tables.trait_row[k] * _WIDTH :], traits[k, start:]
        for i in range(LANES):
            row[i] = values[i]
    for i in range(LANES):
        work[_ZETA + i] = exp_below(work[_ZETA + i], _LONGEST_LOGIT)
        work[_XI + i] = exp_below(work[_XI + i], _LONGEST_LOGIT)


@inlined
def _weigh_entry(
    data: Any, tables: Any, draw: int, entry: int, points: int, speed_sd: Real, moments: bool, work: Any
) -> None:
    """Multiply the block's likelihood by an entry's, and leave its behaviours' probabilities.

    `speed_sd` widens the solution times, lest an unknown lambda make them all look like guesses.
    """
    width, kind, score = points * LANES, data.kind[entry], data.score[entry]
    for i in range(width):
        work[_AGAINST + i] = ONE
        if moments:
            work[_EXCESS + i] = work[_SQUARE + i] = ZERO
    if score >= 0:
        item = data.item[entry]
        for other in range(data.max_score[entry] + 1):
            if other != score:
                apart, at_zero = np.float32(other - score), tables.scores[draw, item]
                slope, level = apart * tables.a[draw, item], at_zero[other] - at_zero[score]
                for i in range(width):
                    odds = exp(slope * work[_ABILITY + i] + level)
                    work[_AGAINST + i] += odds
                    if moments:
                        work[_EXCESS + i] += apart * odds
                        work[_SQUARE + i] += apart * apart * odds

    family, fixed = shaped(tables.family, tables.shape[draw]), tables.fixed[draw, kind, 0]
    location, alpha, log_alpha = _timing(tables.times[draw, data.page[entry]])
    if moments:
        widening = ONE + alpha * alpha * speed_sd * speed_sd
        alpha, log_alpha = alpha / np.sqrt(widening), log_alpha - HALF * log(widening)
    log_time, lower, upper = data.log_time[entry, 0], data.log_time[entry, 1], data.log_time[entry, 2]
    if data.timing[entry] == UNTIMED:
        for i in range(width):
            work[_TIME + i] = fixed
    elif data.timing[entry] == POINT:
        for i in range(width):
            r = alpha * (log_time - location + work[_SPEED + i])
            work[_TIME + i] = fixed + log_alpha + family.log_density(r)
    else:
        for i in range(width):
            shift = work[_SPEED + i] - location
            work[_TIME + i] = fixed + log_between(family, alpha * (lower + shift), alpha * (upper + shift))

    if tables.behaviours and data.cell[entry] >= 0:
        _mix_behaviours(data, tables, draw, entry, points, work)
        return
    for i in range(width):
        work[_FACTOR + i], log_rest = split_power(work[_FACTOR + i] / work[_AGAINST + i])
        work[_LOG_PART + i] += work[_TIME + i] + log_rest
        work[_GUESSED + i] = work[_QUICK + i] = ZERO


@inlined
def _mix_behaviours(data: Any, tables: Any, draw: int, entry: int, points: int, work: Any) -> None:
    kind = data.kind[entry]
    guess_odds, quick_odds = tables.odds[draw, kind, 0], tables.odds[draw, kind, 1]
    if tables.delta.size:
        shift = ZERO
        for k in range(tables.delta.shape[1]):
            shift += tables.delta[draw, k] * data.covariates[entry, k]
        guess_odds *= exp(shift)
    for i in range(LANES):
        guess, quick = guess_odds * work[_ZETA + i], quick_odds * work[_XI + i]
        solving = ONE / (ONE + guess)
        work[_SLOW_PRIOR + i] = solving / (ONE + quick)
        work[_GUESS_PRIOR + i], work[_QUICK_PRIOR + i] = guess * solving, quick * work[_SLOW_PRIOR + i]

    # The rapid behaviours' densities, as shares of the greater.
    top = tables.fixed[draw, kind, 1] + _rapid_time(data, entry, tables.rapid_times[draw, 0])
    as_guess, as_quick = ONE, ZERO
    if quick_odds > ZERO:
        guess, quick = (
            top,
            tables.fixed[draw, kind, 0] + _rapid_time(data, entry, tables.rapid_times[draw, 1]),
        )
        top = maximum(guess, quick)
        as_guess, as_quick = exp(guess - top), exp(quick - top)
    for i in range(points * LANES):
        work[_SCRATCH + i] = exp_below(-abs(work[_TIME + i] - top), ZERO)
    for point in range(points):
        for i in range(LANES):
            at = point * LANES + i
            time, lesser, likely = work[_TIME + at], work[_SCRATCH + at], ONE / work[_AGAINST + at]
            slow, rapid = (ONE, lesser) if time > top else (lesser, ONE)
            guess = rapid * as_guess * work[_GUESS_PRIOR + i]
            quick = rapid * as_quick * work[_QUICK_PRIOR + i] * likely
            total = guess + quick + slow * work[_SLOW_PRIOR + i] * likely + _TINY
            work[_GUESSED + at], work[_QUICK + at] = guess / total, quick / total
            work[_FACTOR + at], log_rest = split_power(work[_FACTOR + at] * total)
            work[_LOG_PART + at] += maximum(time, top) + log_rest


@inlined
def _timing(row: Any) -> tuple[Real, Real, Real]:
    return row[0], row[1], row[2]


@inlined
def _rapid_time(data: Any, entry: int, timing: Any) -> Real:
    (location, alpha, log_alpha), family = _timing(timing), LogNormal(ZERO)
    log_time, lower, upper = _timing(data.log_time[entry])
    if data.timing[entry] == POINT:
        return log_alpha + family.log_density(alpha * (log_time - location))
    if data.timing[entry] == UNTIMED:
        return ZERO
    return log_between(family, alpha * (lower - location), alpha * (upper - location))


@inlined
def _find_testlet_mode(data: Any, tables: Any, draw: int, block: int, sds: Any, work: Any) -> None:
    """Newton steps from 0. They leave the information, and the slopes carried back to effects of 0.

    These guide the choice of points and enter no result, so they may be rough.
    """
    sd_gamma, sd_lambda = sds
    for i in range(LANES):
        work[_MODE_GAMMA + i] = work[_MODE_LAMBDA + i] = ZERO
    for step in range(tables.newton_steps if sd_lambda > ZERO else 1):
        for i in range(LANES):
            work[_ABILITY + i] = work[_THETA + i] + sd_gamma * work[_MODE_GAMMA + i]
            work[_SPEED + i] = work[_TAU + i] + sd_lambda * work[_MODE_LAMBDA + i]
            work[_FACTOR + i] = ONE
        for row in range(_SLOPE_THETA, _INFO_XI + 1, _WIDTH):
            for i in range(LANES):
                work[np.uint32(row + i)] = ZERO
        for entry in range(data.block_start[block], data.block_start[block + 1]):
            _weigh_entry(data, tables, draw, entry, 1, sd_lambda if step == 0 else ZERO, True, work)
            _add_entry_slopes(data, tables, draw, entry, work)
        for i in range(LANES):
            work[_SLOPE_THETA + i] += work[_INFO_THETA + i] * sd_gamma * work[_MODE_GAMMA + i]
            work[_SLOPE_TAU + i] += work[_INFO_TAU + i] * sd_lambda * work[_MODE_LAMBDA + i]
            gamma_precision = ONE + sd_gamma * sd_gamma * work[_INFO_THETA + i]
            lambda_precision = ONE + sd_lambda * sd_lambda * work[_INFO_TAU + i]
            work[_MODE_GAMMA + i] = sd_gamma * work[_SLOPE_THETA + i] / gamma_precision
            work[_MODE_LAMBDA + i] = sd_lambda * work[_SLOPE_TAU + i] / lambda_precision


@inlined
def _add_entry_slopes(data: Any, tables: Any, draw: int, entry: int, work: Any) -> None:
    if data.score[entry] >= 0:
        a = tables.a[draw, data.item[entry]]
        for i in range(LANES):
            likely, solved = ONE / work[_AGAINST + i], ONE - work[_GUESSED + i]
            excess = work[_EXCESS + i] * likely
            work[_SLOPE_THETA + i] -= solved * a * excess
            work[_INFO_THETA + i] += solved * a * a * abs(work[_SQUARE + i] * likely - excess * excess)
    if data.timing[entry] != UNTIMED:
        family, censored = shaped(tables.family, tables.shape[draw]), data.timing[entry] == CENSORED
        location, alpha, _ = _timing(tables.times[draw, data.page[entry]])
        gap = data.log_time[entry, 0] - location
        for i in range(LANES):
            r = alpha * (gap + work[_SPEED + i])
            r = r if abs(r) > _TINY else _TINY
            slow = ZERO if censored and r < ZERO else abs(ONE - work[_GUESSED + i] - work[_QUICK + i])
            slope = slow * alpha * family.slopes(r)[0]
            work[_SLOPE_TAU + i] += slope
            work[_INFO_TAU + i] -= alpha * slope / r
    if tables.behaviours and data.cell[entry] >= 0:
        for i in range(LANES):
            guess, solved = work[_GUESS_PRIOR + i], ONE - work[_GUESSED + i]
            quick = work[_QUICK_PRIOR + i] / (work[_QUICK_PRIOR + i] + work[_SLOW_PRIOR + i] + _TINY)
            work[_SLOPE_ZETA + i] += work[_GUESSED + i] - guess
            work[_INFO_ZETA + i] += guess * (ONE - guess)
            work[_SLOPE_XI + i] += work[_QUICK + i] - solved * quick
            work[_INFO_XI + i] += solved * quick * (ONE - quick)


@inlined
def _add_block_slopes(sds: Any, work: Any, out: Any) -> None:
    for k in range(len(TRAITS)):
        sd = sds[k] if k < len(sds) else ZERO
        for i in range(LANES):
            information = work[_INFO_THETA + k * _WIDTH + i]
            shrink = ONE / (ONE + sd * sd * information)
            out[0, k, i] += shrink * work[_SLOPE_THETA + k * _WIDTH + i]
            out[1, k, i] += shrink * information


@inlined
def _place_points(first: Any, second: Any, sds: Any, work: Any, placed: Any) -> None:
    """From two standard normals in each lane, a testlet's gamma, lambda and log weight at each point."""
    for i in range(LANES):
        work[_SLOPE_THETA + i], work[_SLOPE_TAU + i] = first[i], second[i]
        work[_INFO_THETA + i] = np.sqrt(ONE + sds[0] * sds[0] * work[_INFO_THETA + i])
        work[_INFO_TAU + i] = np.sqrt(ONE + sds[1] * sds[1] * work[_INFO_TAU + i])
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
            at = point * LANES + i
            work[_LOG_PART + at] = work[_SCRATCH + i] + HALF * (gamma**2 + lambda_**2 - x * x - y * y)
            work[_ABILITY + at], work[_SPEED + at] = gamma, lambda_
    for i in range(_WIDTH):
        placed[i], placed[_WIDTH + i] = work[_ABILITY + i], work[_SPEED + i]
        placed[2 * _WIDTH + i] = -softplus(work[_LOG_PART + i])


@inlined
def _load_points(testlet: int, placed: Any, sds: Any, work: Any) -> int:
    """Set the ability, speed and weight of a block's points, and count them."""
    for i in range(_WIDTH):
        work[_FACTOR + i], work[_BLOCK_COUNT + i], work[_BLOCK_VARIANCE + i] = ONE, ZERO, ZERO
    if testlet < 0:
        for i in range(LANES):
            work[_ABILITY + i], work[_SPEED + i], work[_LOG_PART + i] = work[_THETA + i], work[_TAU + i], ZERO
        return 1
    own = placed[testlet]
    for i in range(_WIDTH):
        work[_ABILITY + i], work[_SPEED + i] = sds[0] * own[i], sds[1] * own[_WIDTH + i]
        work[_LOG_PART + i] = own[2 * _WIDTH + i]
    for point in range(_POINTS):
        for i in range(LANES):
            work[_ABILITY + point * LANES + i] += work[_THETA + i]
            work[_SPEED + point * LANES + i] += work[_TAU + i]
    return _POINTS


@inlined
def _sum_points(points: int, work: Any) -> None:
    """Sum a block over its points into the total. Each point's share is left as its factor."""
    for i in range(LANES):
        work[_TIME + i], work[_SCRATCH + i] = IMPOSSIBLE, ZERO
    for point in range(points):
        for i in range(LANES):
            work[_TIME + i] = maximum(work[_TIME + i], work[_LOG_PART + point * LANES + i])
    for point in range(points):
        for i in range(LANES):
            work[_FACTOR + point * LANES + i] *= exp(work[_LOG_PART + point * LANES + i] - work[_TIME + i])
            work[_SCRATCH + i] += work[_FACTOR + point * LANES + i]
    for i in range(LANES):
        work[_TOTAL + i] += work[_TIME + i] + log(work[_SCRATCH + i])
    for point in range(points):
        for i in range(LANES):
            work[_FACTOR + point * LANES + i] /= work[_SCRATCH + i]


@inlined
def _hold_shares(counted: Real, points: int, work: Any, held: Any) -> None:
    for i in range(points * LANES):
        guessed = work[_GUESSED + i]
        work[_BLOCK_COUNT + i] += counted * guessed
        work[_BLOCK_VARIANCE + i] += counted * guessed * (ONE - guessed)
    for i in range(points * LANES):
        held[i], held[_WIDTH + i] = work[_GUESSED + i], work[_QUICK + i]


@inlined
def _average_points(points: int, work: Any, held: Any) -> None:
    """Leave each held share's mean over a block's points, and add the block's guesses to the count."""
    for i in range(LANES):
        work[_SCRATCH + i] = ZERO
    for point in range(points):
        for i in range(LANES):
            at = point * LANES + i
            work[_SCRATCH + i] += work[_FACTOR + at] * work[_BLOCK_COUNT + at]
            work[_VARIANCE + i] += work[_FACTOR + at] * (
                work[_BLOCK_VARIANCE + at] + work[_BLOCK_COUNT + at] ** 2
            )
    for i in range(LANES):
        work[_COUNT + i] += work[_SCRATCH + i]
        work[_VARIANCE + i] -= work[_SCRATCH + i] ** 2
    for k in range(len(held) if points > 1 else 0):
        row = held[k]
        for i in range(LANES):
            guessed = quick = ZERO
            for point in range(_POINTS):
                at = point * LANES + i
                guessed += work[_FACTOR + at] * row[at]
                quick += work[_FACTOR + at] * row[_WIDTH + at]
            row[i], row[_WIDTH + i] = guessed, quick


@inlined
def _average_lanes(work: Any, held: Any, shares: Any, count: Any) -> None:
    top, total, first, second = IMPOSSIBLE, ZERO, ZERO, ZERO
    for i in range(LANES):
        top = maximum(top, work[_TOTAL + i])
    for i in range(LANES):
        weight = work[_SCRATCH + i] = exp(work[_TOTAL + i] - top)
        total += weight
        first += weight * work[_COUNT + i]
        second += weight * (work[_VARIANCE + i] + work[_COUNT + i] ** 2)
    count[0], count[1] = first / total, second / total
    for entry in range(len(held)):
        row, guessed, quick = held[entry], ZERO, ZERO
        for i in range(LANES):
            guessed += work[_SCRATCH + i] * row[i]
            quick += work[_SCRATCH + i] * row[_WIDTH + i]
        shares[entry, 0], shares[entry, 1] = guessed / total, quick / total
