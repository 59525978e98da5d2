"""The log likelihood of packed data. It decides acceptance, so it works in logs and sums in float64."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.blocks import OFFSET, RESULT, add_covariates, rate_varies, read
from irt_rg.engines.native.cell import IMPOSSIBLE, log_chance, log_mixture, time_log_density
from irt_rg.engines.native.compiler import kernel, routine
from irt_rg.engines.native.fastmath import exp, softplus
from irt_rg.engines.native.layout import ABILITY, MIXED_SCORE, MIXED_SCORE_AND_TIME, SPEED, TIME, ZETA, Layout


@kernel
def log_likelihood(data: Layout, values: NDArray, scratch: NDArray, by_row: NDArray) -> float:
    """The total, with each row's part of it in `by_row`."""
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
            row_total = 0.0
            for k in range(len(cells)):
                row_total += np.float64(cells[k])
            by_row[r] = row_total
            total += row_total
    return total


@routine
def _row_log_likelihood(
    data: Layout, row: Any, values: NDArray, ability: NDArray, speed: NDArray, offset: NDArray, out: NDArray
) -> None:
    signs, timed, log_time = data.sign[row.start :], data.timed[row.start :], data.log_time[row.start :]
    b, a, beta, log_alpha = values[row.b], exp(values[row.log_a]), values[row.beta], values[row.log_alpha]
    beta0, log_alpha0 = values[data.beta0], values[data.log_alpha0]
    alpha, alpha0 = exp(log_alpha), exp(log_alpha0)
    if row.kind == TIME:
        for k in range(len(out)):
            out[k] = np.float32(timed[k]) * time_log_density(
                (log_time[k] - beta + speed[k]) * alpha, log_alpha
            )
        return
    mixed = row.kind == MIXED_SCORE or row.kind == MIXED_SCORE_AND_TIME
    logit_pi = values[row.logit_pi] if mixed else IMPOSSIBLE
    log_right, log_wrong = row.log_right, row.log_wrong
    for k in range(len(out)):
        sign, weight = np.float32(signs[k]), np.float32(timed[k])
        solution = weight * time_log_density((log_time[k] - beta + speed[k]) * alpha, log_alpha)
        guess = weight * time_log_density((log_time[k] - beta0) * alpha0, log_alpha0)
        guess += logit_pi + offset[k] + log_chance(sign, log_right, log_wrong)
        out[k] = log_mixture(sign, a * (ability[k] - b), solution, guess)
    if mixed and rate_varies(data):
        for k in range(len(out)):
            out[k] -= softplus(logit_pi + offset[k])
    elif mixed:
        log_total_odds = np.float32(np.log1p(np.exp(np.float64(logit_pi))))
        for k in range(len(out)):
            out[k] -= log_total_odds
