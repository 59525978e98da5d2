"""Each factor of a row's likelihood as a pass over its slots, with the pass for its gradient beside it.

A factor adds its log to the scratch rows of the behaviours. Its gradient is weighted by their probabilities.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.blocks import INTERVAL_SPEED, INTERVAL_VALUE, NORMALISER, SURVIVAL
from irt_rg.engines.native.layout import AT_RISK, OMITTED, Layout, whole_vectors
from irt_rg.kernels.compiler import inlined
from irt_rg.kernels.families import interval_slopes, shaped
from irt_rg.kernels.fastmath import exp
from irt_rg.kernels.vectors import clear, gather, scatter_add
from irt_rg.model.maths import IMPOSSIBLE, ONE, ZERO, Real, log_add, logistic, softplus
from irt_rg.model.times import LogNormal, log_between


@inlined
def weigh_unscored(
    data: Layout,
    row: Any,
    values: NDArray,
    speed: NDArray,
    solution: NDArray,
    rapid: NDArray,
    scratch: NDArray,
) -> None:
    """Set the log densities of the times and of being blank or not, for a solution and a rapid response."""
    if row.has_times:
        _weigh_times(
            data, row, shaped(data.family, values[data.shape :]), values, row.timing, speed, solution, scratch
        )
    else:
        clear(solution)
    if row.has_times and row.mixed:
        _weigh_times(data, row, LogNormal(ZERO), values, data.rapid, None, rapid, scratch)
        if data.has_skips:
            _weigh_omissions(data, row, values, solution, rapid)
    else:
        clear(rapid)


@inlined
def _residual(log_time: Real, location: Real, speed: Any, k: int) -> Real:
    if speed is None:
        return log_time - location
    return log_time - location + speed[k]


@inlined
def _weigh_times(
    data: Layout, row: Any, family: Any, values: NDArray, at: Any, speed: Any, out: NDArray, scratch: NDArray
) -> None:
    """`at` has the places of the location and of log alpha. A rapid behaviour has no `speed`."""
    timed, log_time = data.timed[row.start :], data.log_time[row.start :]
    location, log_alpha = values[at[0]], values[at[1]]
    alpha = exp(log_alpha)
    for k in range(len(out)):
        density = family.log_density(alpha * _residual(log_time[k], location, speed, k))
        out[k] = np.float32(timed[k]) * (log_alpha + density)
    if row.n_intervals:
        slots, own, found = (
            data.interval_slot[row.intervals :],
            scratch[INTERVAL_SPEED],
            scratch[INTERVAL_VALUE],
        )
        lower, upper = data.bounds[0][row.intervals :], data.bounds[1][row.intervals :]
        _gather_speeds(own, row.n_intervals, speed, slots)
        for k in range(whole_vectors(row.n_intervals)):
            shift = own[k] - location
            found[k] = log_between(family, alpha * (lower[k] + shift), alpha * (upper[k] + shift))
        scatter_add(out, slots, ONE, found[: row.n_intervals])


@inlined
def time_gradient(
    data: Layout,
    row: Any,
    family: Any,
    values: NDArray,
    at: Any,
    speed: Any,
    weights: NDArray,
    slopes: NDArray,
    by_speed: Any,
    scratch: NDArray,
) -> None:
    timed, log_time = data.timed[row.start :], data.log_time[row.start :]
    location, alpha = values[at[0]], exp(values[at[1]])
    by_shift = by_log_alpha = first = second = ZERO
    for k in range(len(weights)):
        weight, r = np.float32(timed[k]) * weights[k], alpha * _residual(log_time[k], location, speed, k)
        by_r, by_shape = family.slopes(r)
        if speed is not None:
            by_speed[k] += alpha * (weight * by_r)
        by_shift += weight * by_r
        by_log_alpha += weight + weight * by_r * r
        first, second = first + weight * by_shape[0], second + weight * by_shape[1]
    if row.n_intervals:
        slots, own, found = (
            data.interval_slot[row.intervals :],
            scratch[INTERVAL_SPEED],
            scratch[INTERVAL_VALUE],
        )
        lower, upper = data.bounds[0][row.intervals :], data.bounds[1][row.intervals :]
        _gather_speeds(own, row.n_intervals, speed, slots)
        clear(found[: whole_vectors(row.n_intervals)])
        gather(found[: row.n_intervals], weights, slots)
        for k in range(whole_vectors(row.n_intervals)):
            weight, shift = found[k], own[k] - location
            by_r, by_scale, by_shape = interval_slopes(
                family, alpha * (lower[k] + shift), alpha * (upper[k] + shift)
            )
            found[k] = weight * by_r
            by_shift += weight * by_r
            by_log_alpha += weight * by_scale
            first, second = first + weight * by_shape[0], second + weight * by_shape[1]
        if speed is not None:
            scatter_add(by_speed, slots, alpha, found[: row.n_intervals])
    slopes[at[0]] -= alpha * by_shift
    slopes[at[1]] += by_log_alpha
    slopes[data.shape] += first
    slopes[data.shape + 1] += second


@inlined
def _gather_speeds(out: NDArray, count: int, speed: Any, slots: NDArray) -> None:
    clear(out[: whole_vectors(count)])
    if speed is not None:
        gather(out[:count], speed, slots)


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
def _weigh_omissions(data: Layout, row: Any, values: NDArray, solution: NDArray, guess: NDArray) -> None:
    attempts, skip, omit = data.attempt[row.start :], values[row.logit_skip], values[row.logit_omit]
    log_guessed, log_answered = -softplus(skip), -softplus(omit)
    # A skip has no score, so the chance of the 0 that an omission may be given is taken back.
    log_skipped = log_guessed + skip - (row.log_wrong if data.omitted_wrong else ZERO)
    log_omitted = log_answered + omit
    for k in range(len(solution)):
        attempt = np.float32(attempts[k])
        solution[k] += log_omitted if attempt == OMITTED else (log_answered if attempt == AT_RISK else ZERO)
        guess[k] += by_score(attempt, log_guessed, log_skipped, ZERO)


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
