"""Newton's method for the marginal likelihood, when difficulties are basis @ coefficients."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irt_rg.analysis.difficulty.groups import ScoreGroups
from irt_rg.analysis.difficulty.marginal import Derivatives, marginal_derivatives
from irt_rg.errors import InputError, RunError

LAST_MOVE = 2e-4  # logits; convergence is quadratic, so a step this short ends within 1e-7 of the maximum
MAX_ITERATIONS = 200
MAX_MOVE = 3.0  # logits that one step may move a difficulty or the SD
MIN_SD = 1e-3  # under it the variance is on its boundary, 0
MAX_SD = 20.0  # beyond it responses are all but deterministic
ROUNDING = 1e-10  # the relative loss of log likelihood that a step may show, since the grid moves with it
FLAT = 1e-7  # information under this is none


@dataclass(frozen=True, eq=False)
class Maximum:
    coefficients: NDArray[np.float64]
    sd: float
    log_likelihood: float
    covariance: NDArray[np.float64]  # of the coefficients and, last, the SD


def maximise(groups: ScoreGroups, basis: NDArray | None, b: NDArray, sd: float) -> Maximum:
    """Climb from the difficulties nearest to `b`. The basis is orthonormal; None leaves every item free."""
    point = np.append(b if basis is None else basis.T @ b, sd)
    here = _evaluate(groups, basis, point)
    for _ in range(MAX_ITERATIONS):
        step, concave = _uphill(here)
        move = max(np.abs(_difficulties(basis, step)).max(), abs(step[-1]))
        if concave and move < LAST_MOVE:
            return _maximum(point + step, here.log_likelihood + step @ here.gradient / 2, here.information)
        point, here = _climb(groups, basis, point, here, step / max(1.0, move / MAX_MOVE))
        if point[-1] > MAX_SD:
            raise _no_variance()
    raise RunError(f"marginal maximum likelihood did not converge in {MAX_ITERATIONS} iterations")


def _difficulties(basis: NDArray | None, point: NDArray) -> NDArray:
    return point[:-1] if basis is None else basis @ point[:-1]


def _evaluate(groups: ScoreGroups, basis: NDArray | None, point: NDArray) -> Derivatives:
    found = marginal_derivatives(groups, _difficulties(basis, point), point[-1])
    if basis is None:
        return found
    chain = np.pad(basis, (0, 1))
    chain[-1, -1] = 1.0
    return Derivatives(found.log_likelihood, chain.T @ found.gradient, chain.T @ found.information @ chain)


def _uphill(here: Derivatives) -> tuple[NDArray, bool]:
    """Newton's step, turned round along any direction in which the likelihood curves upward."""
    try:
        np.linalg.cholesky(here.information)
    except np.linalg.LinAlgError:
        curvature, directions = np.linalg.eigh(here.information)
        step = directions @ (directions.T @ here.gradient / np.maximum(np.abs(curvature), FLAT))
        return step, bool(curvature[0] > -FLAT)
    return np.linalg.solve(here.information, here.gradient), True


def _climb(
    groups: ScoreGroups, basis: NDArray | None, point: NDArray, here: Derivatives, step: NDArray
) -> tuple[NDArray, Derivatives]:
    for halvings in range(40):
        trial = point + step / 2**halvings
        trial[-1] = abs(trial[-1])
        there = _evaluate(groups, basis, trial)
        if there.log_likelihood >= here.log_likelihood * (1 + ROUNDING):
            return trial, there
    raise RunError("marginal maximum likelihood found no step that raises the likelihood")


def _maximum(point: NDArray, log_likelihood: float, information: NDArray) -> Maximum:
    coefficients, sd = point[:-1], float(point[-1])
    if sd < MIN_SD:
        covariance = np.pad(np.linalg.inv(information[:-1, :-1]), (0, 1), constant_values=np.nan)
        return Maximum(coefficients, 0.0, float(log_likelihood), covariance)
    covariance = np.linalg.inv(information + FLAT**2 * np.eye(len(point)))
    if not 0 < covariance[-1, -1] < MAX_SD**2:
        raise _no_variance()
    return Maximum(coefficients, sd, float(log_likelihood), covariance)


def _no_variance() -> InputError:
    return InputError(
        "the variance of ability has no finite estimate: the responses are all but perfectly ordered, "
        "with hardly anyone right on a harder item and wrong on an easier one. More data are needed"
    )
