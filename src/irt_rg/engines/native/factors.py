"""Each factor of a row's likelihood as a pass over its slots, with the pass for its gradient beside it.

A factor gives its log for a solution and for a rapid response. Its gradient is weighted by the probability
of each, which `solved` holds.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.blocks import INTERVAL_SPEED, INTERVAL_VALUE, NORMALISER, SURVIVAL
from irt_rg.engines.native.layout import AT_RISK, OMITTED, Layout, whole_vectors
from irt_rg.kernels.compiler import inlined, viewer
from irt_rg.kernels.families import interval_slopes, shaped
from irt_rg.kernels.fastmath import exp
from irt_rg.kernels.vectors import clear, gather, scatter_add
from irt_rg.model.maths import IMPOSSIBLE, ONE, ZERO, Real, log_add, logistic, softplus
from irt_rg.model.times import LogNormal, log_between


@inlined
def weigh_times(
    data: Layout, row: Any, values: NDArray, speed: NDArray, solution: Any, rapid: NDArray, scratch: NDArray
) -> None:
    """Set the log densities of the times. With no row for `solution`, `rapid` gets their difference."""
    timed, log_time = data.timed[row.start :], data.log_time[row.start :]
    family, normal = shaped(data.family, values[data.shape :]), LogNormal(ZERO)
    beta, log_alpha, beta0, log_alpha0 = (
        values[row.beta],
        values[row.log_alpha],
        values[data.beta0],
        values[data.log_alpha0],
    )
    alpha, alpha0 = exp(log_alpha), exp(log_alpha0)
    for k in range(len(rapid)):
        weight = np.float32(timed[k])
        slow = log_alpha + family.log_density(alpha * (log_time[k] - beta + speed[k]))
        fast = log_alpha0 + normal.log_density(alpha0 * (log_time[k] - beta0))
        if solution is None:
            rapid[k] = weight * (fast - slow)
        else:
            solution[k], rapid[k] = weight * slow, weight * fast
    if row.n_intervals:
        slots, lower, upper, own = _intervals(data, row, speed, scratch)
        found = scratch[INTERVAL_VALUE]
        for k in range(whole_vectors(row.n_intervals)):
            found[k] = log_between(
                family, alpha * (lower[k] - beta + own[k]), alpha * (upper[k] - beta + own[k])
            )
        if solution is None:
            scatter_add(rapid, slots, -ONE, found[: row.n_intervals])
        else:
            scatter_add(solution, slots, ONE, found[: row.n_intervals])
        for k in range(whole_vectors(row.n_intervals)):
            found[k] = log_between(normal, alpha0 * (lower[k] - beta0), alpha0 * (upper[k] - beta0))
        scatter_add(rapid, slots, ONE, found[: row.n_intervals])


@inlined
def time_gradient(
    data: Layout, row: Any, values: NDArray, persons: Any, solved: NDArray, slopes: NDArray, scratch: NDArray
) -> None:
    timed, log_time = data.timed[row.start :], data.log_time[row.start :]
    speed, by_speed = persons.speed, persons.by_speed
    family, normal = shaped(data.family, values[data.shape :]), LogNormal(ZERO)
    beta, beta0 = values[row.beta], values[data.beta0]
    alpha, alpha0 = exp(values[row.log_alpha]), exp(values[data.log_alpha0])
    by_shift = by_scale = by_shift0 = by_scale0 = first = second = ZERO
    for k in range(len(solved)):
        r, r0 = alpha * (log_time[k] - beta + speed[k]), alpha0 * (log_time[k] - beta0)
        weight = np.float32(timed[k]) * solved[k]
        weight0 = np.float32(timed[k]) - weight
        by_r, by_shape = family.slopes(r)
        slope, slope0 = weight * by_r, weight0 * normal.slopes(r0)[0]
        by_speed[k] += alpha * slope
        by_shift, by_scale = by_shift + slope, by_scale + (weight + slope * r)
        by_shift0, by_scale0 = by_shift0 + slope0, by_scale0 + (weight0 + slope0 * r0)
        first, second = first + weight * by_shape[0], second + weight * by_shape[1]
    if row.n_intervals:
        slots, lower, upper, own = _intervals(data, row, speed, scratch)
        weights = scratch[INTERVAL_VALUE]
        _gather_intervals(weights, row.n_intervals, solved, slots)
        for k in range(whole_vectors(row.n_intervals)):
            ends = alpha * (lower[k] - beta + own[k]), alpha * (upper[k] - beta + own[k])
            by_r, by_width, by_shape = interval_slopes(family, ends[0], ends[1])
            own[k] = weights[k] * by_r
            by_shift, by_scale = by_shift + own[k], by_scale + weights[k] * by_width
            first, second = first + weights[k] * by_shape[0], second + weights[k] * by_shape[1]
        scatter_add(by_speed, slots, alpha, own[: row.n_intervals])
        for k in range(whole_vectors(row.n_intervals)):
            by_r, by_width, _ = interval_slopes(
                normal, alpha0 * (lower[k] - beta0), alpha0 * (upper[k] - beta0)
            )
            weight0 = ONE - weights[k] if k < row.n_intervals else ZERO
            by_shift0, by_scale0 = by_shift0 + weight0 * by_r, by_scale0 + weight0 * by_width
    slopes[row.beta] -= alpha * by_shift
    slopes[row.log_alpha] += by_scale
    slopes[data.beta0] -= alpha0 * by_shift0
    slopes[data.log_alpha0] += by_scale0
    slopes[data.shape] += first
    slopes[data.shape + 1] += second


@viewer
def _intervals(data: Layout, row: Any, speed: NDArray, scratch: NDArray) -> tuple[NDArray, ...]:
    """For a row's times that are intervals: their slots, their two bounds and their persons' speeds."""
    slots, own = data.interval_slot[row.intervals :], scratch[INTERVAL_SPEED]
    _gather_intervals(own, row.n_intervals, speed, slots)
    return slots, data.bounds[0][row.intervals :], data.bounds[1][row.intervals :], own


@inlined
def _gather_intervals(out: NDArray, count: int, source: NDArray, slots: NDArray) -> None:
    clear(out[: whole_vectors(count)])
    gather(out[:count], source, slots)


@inlined
def weigh_partial_credit(
    data: Layout,
    row: Any,
    values: NDArray,
    ability: NDArray,
    solution: NDArray,
    guess: NDArray,
    scratch: NDArray,
) -> None:
    codes = data.sign[row.start :]
    normaliser, a, hurdle = scratch[NORMALISER][: len(ability)], exp(values[row.log_a]), ZERO
    clear(normaliser)
    for step in range(row.steps):
        hurdle += values[row.b] + values[row.step + step]
        score = np.float32(step + 1)
        for k in range(len(ability)):
            exponent = a * (score * ability[k] - hurdle)
            normaliser[k] = log_add(normaliser[k], exponent)
            solution[k] += exponent if np.float32(codes[k]) == score else ZERO
    top, log_right, log_wrong = np.float32(row.steps), row.log_right, row.log_wrong
    for k in range(len(ability)):
        code = np.float32(codes[k])
        solution[k] -= normaliser[k] if code != ZERO else ZERO
        guess[k] += by_score(code, log_right if code == top else IMPOSSIBLE, log_wrong, ZERO)


@inlined
def partial_credit_gradient(
    data: Layout, row: Any, values: NDArray, persons: Any, solved: NDArray, slopes: NDArray, scratch: NDArray
) -> None:
    """Each step pulls by whether it was passed, less the probability of that."""
    codes, ability, by_ability = data.sign[row.start :], persons.ability, persons.by_ability
    normaliser, survival = scratch[NORMALISER], scratch[SURVIVAL][: len(ability)]
    a, hurdle = exp(values[row.log_a]), np.float32(row.steps) * values[row.b]  # the steps sum to 0
    clear(survival)
    for step in range(row.steps - 1, -1, -1):
        score, difficulty = np.float32(step + 1), values[row.b] + values[row.step + step]
        for k in range(len(ability)):
            survival[k] += exp(a * (score * ability[k] - hurdle) - normaliser[k])
        total = moment = ZERO
        for k in range(len(ability)):
            code = np.float32(codes[k])
            slope = (
                a * solved[k] * ((ONE if code >= score else ZERO) - (survival[k] if code != ZERO else ZERO))
            )
            by_ability[k] += slope
            total += slope
            moment += slope * ability[k]
        slopes[row.b] -= total
        slopes[row.step + step] -= total
        slopes[row.log_a] += moment - difficulty * total
        hurdle -= difficulty


@inlined
def weigh_omissions(data: Layout, row: Any, values: NDArray, solution: Any, rapid: NDArray) -> None:
    attempts, skip, omit = data.attempt[row.start :], values[row.logit_skip], values[row.logit_omit]
    log_guessed, log_answered = -softplus(skip), -softplus(omit)
    # A skip has no score, so the chance of the 0 that an omission may be given is taken back.
    log_skipped = log_guessed + skip - (row.log_wrong if data.omitted_wrong else ZERO)
    log_omitted = log_answered + omit
    for k in range(len(rapid)):
        attempt = np.float32(attempts[k])
        slow = log_omitted if attempt == OMITTED else (log_answered if attempt == AT_RISK else ZERO)
        rapid[k] += by_score(attempt, log_guessed, log_skipped, ZERO)
        if solution is None:
            rapid[k] -= slow
        else:
            solution[k] += slow


@inlined
def omission_gradient(data: Layout, row: Any, values: NDArray, solved: NDArray, slopes: NDArray) -> None:
    attempts = data.attempt[row.start :]
    skip, omit = logistic(values[row.logit_skip]), logistic(values[row.logit_omit])
    by_skip = by_omit = ZERO
    for k in range(len(solved)):
        attempt = np.float32(attempts[k])
        by_skip += (ONE - solved[k]) * by_score(attempt, -skip, ONE - skip, ZERO)
        by_omit += solved[k] * (ONE - omit if attempt == OMITTED else (-omit if attempt == AT_RISK else ZERO))
    slopes[row.logit_skip] += by_skip
    slopes[row.logit_omit] += by_omit


@inlined
def by_score(sign: Real, right: Real, wrong: Real, missing: Real) -> Real:
    return right if sign > ZERO else (wrong if sign < ZERO else missing)
