"""The log likelihood of packed data. It decides acceptance, so it works in logs and sums in float64."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.blocks import OFFSET, RESULT, add_covariates, place, rate_varies, read
from irt_rg.engines.native.layout import ABILITY, SCORE, SPEED, TIME, ZETA, Layout
from irt_rg.kernels.cell import IMPOSSIBLE, log_chance, log_mixture, time_log_density
from irt_rg.kernels.compiler import inlined, kernel
from irt_rg.kernels.fastmath import Real, exp, softplus


class _Item(NamedTuple):
    b: Real
    a: Real
    beta: Real
    log_alpha: Real
    alpha: Real
    beta0: Real
    log_alpha0: Real
    alpha0: Real
    log_right: Real
    log_wrong: Real


@kernel
def log_likelihood(data: Layout, values: NDArray, scratch: NDArray) -> float:
    total = 0.0
    for block in data.blocks:
        ability = read(data, block, ABILITY, values, scratch)
        speed = read(data, block, SPEED, values, scratch)
        zeta = read(data, block, ZETA, values, scratch)
        offset, cells = scratch[OFFSET][: block.size], scratch[RESULT][: block.size]
        for r in range(block.first_row, block.last_row):
            row = data.rows[r]
            add_covariates(data, row, values, zeta, offset)
            _row_log_likelihood(data, row, values, ability, speed, offset, cells)
            for k in range(len(cells)):
                total += np.float64(cells[k])
    return total


@inlined
def person_log_likelihood(data: Layout, block: Any, k: int, values: NDArray) -> float:
    """That of a block's k-th person, in a model with guessing."""
    ability, speed = values[place(data, block, ABILITY, k)], values[place(data, block, SPEED, k)]
    zeta = values[place(data, block, ZETA, k)]
    total = 0.0
    for r in range(block.first_row, block.last_row):
        row = data.rows[r]
        item, slot = _read_item(data, row, values), row.start + k
        sign, weight, log_time = (
            np.float32(data.sign[slot]),
            np.float32(data.timed[slot]),
            data.log_time[slot],
        )
        if row.kind == TIME:
            total += weight * _solution_time(item, log_time, speed)
            continue
        odds = values[row.logit_pi] + zeta
        for c in range(len(data.within)):
            odds += values[data.delta + c] * data.within[c, slot]
        total += _cell(item, sign, weight, log_time, ability, speed, odds) - softplus(odds)
    return total


@inlined
def _row_log_likelihood(
    data: Layout, row: Any, values: NDArray, ability: NDArray, speed: NDArray, offset: NDArray, out: NDArray
) -> None:
    signs, timed, log_time = data.sign[row.start :], data.timed[row.start :], data.log_time[row.start :]
    item = _read_item(data, row, values)
    if row.kind == TIME:
        for k in range(len(out)):
            out[k] = np.float32(timed[k]) * _solution_time(item, log_time[k], speed[k])
        return
    mixed = row.kind != SCORE
    logit_pi = values[row.logit_pi] if mixed else IMPOSSIBLE
    for k in range(len(out)):
        odds = logit_pi + offset[k]
        out[k] = _cell(
            item, np.float32(signs[k]), np.float32(timed[k]), log_time[k], ability[k], speed[k], odds
        )
    if mixed and rate_varies(data):
        for k in range(len(out)):
            out[k] -= softplus(logit_pi + offset[k])
    elif mixed:
        log_total_odds = np.float32(np.log1p(np.exp(np.float64(logit_pi))))
        for k in range(len(out)):
            out[k] -= log_total_odds


@inlined
def _read_item(data: Layout, row: Any, values: NDArray) -> _Item:
    log_alpha, log_alpha0 = values[row.log_alpha], values[data.log_alpha0]
    return _Item(
        values[row.b],
        exp(values[row.log_a]),
        values[row.beta],
        log_alpha,
        exp(log_alpha),
        values[data.beta0],
        log_alpha0,
        exp(log_alpha0),
        row.log_right,
        row.log_wrong,
    )


@inlined
def _solution_time(item: _Item, log_time: Real, speed: Real) -> Real:
    return time_log_density((log_time - item.beta + speed) * item.alpha, item.log_alpha)


@inlined
def _cell(
    item: _Item, sign: Real, weight: Real, log_time: Real, ability: Real, speed: Real, log_odds: Real
) -> Real:
    """The log likelihood plus log(1 + the prior odds of a guess)."""
    guess = weight * time_log_density((log_time - item.beta0) * item.alpha0, item.log_alpha0)
    guess += log_odds + log_chance(sign, item.log_right, item.log_wrong)
    return log_mixture(
        sign, item.a * (ability - item.b), weight * _solution_time(item, log_time, speed), guess
    )
