"""The posterior of ability on an evenly spaced grid.

With theta = sd * z and z standard normal, a person with raw score r contributes

    exp(-sum of b over right answers) * integral of exp(r theta) / prod_j (1 + exp(theta - b_j)) phi(z) dz

The trapezoid rule converges geometrically on such an integrand once its step is under the posterior's SD.
Gauss-Hermite nodes follow the prior instead, and so miss the narrow posteriors of a long test.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from irt_rg.analysis.difficulty.groups import Block, ScoreGroups
from irt_rg.model.likelihood import LOG_SQRT_2PI, softplus

STEP_IN_SDS = 0.9  # leaves a relative error of 2 exp(-2 pi^2 / 0.9^2) = 5e-11 on a normal curve
POLE_MARGIN = 2.0  # extra precision, which keeps the step small beside the logistic's poles at +-i pi
FIRST_REACH = 8.0  # in SDs of the prior
SPARE_NODES = 3  # blocks are in order of score, so the next needs nearly the same nodes
LOG_NO_WEIGHT = -25.0  # against the peak; a grid is widened until both its ends are under it
LOG_FLOOR = -100.0  # arithmetic on subnormal numbers is slow


@dataclass(frozen=True, eq=False)
class Grid:
    """Nodes, and the items' curves on them (items x nodes)."""

    b: NDArray[np.float64]
    sd: float
    step: float
    first: int  # in steps from 0
    last: int

    @cached_property
    def z(self) -> NDArray[np.float64]:
        return self.step * np.arange(self.first, self.last + 1.0)

    @cached_property
    def theta(self) -> NDArray[np.float64]:
        return self.sd * self.z

    @cached_property
    def log_prior(self) -> NDArray[np.float64]:
        return np.log(self.step) - LOG_SQRT_2PI - 0.5 * self.z**2

    @cached_property
    def log_wrong(self) -> NDArray[np.float64]:
        return -softplus(self.theta - self.b[:, None])

    @cached_property
    def right(self) -> NDArray[np.float64]:
        return expit(self.theta - self.b[:, None])

    @cached_property
    def variance(self) -> NDArray[np.float64]:
        return self.right * np.exp(self.log_wrong)


@dataclass(frozen=True, eq=False)
class BlockPosterior:
    block: Block
    grid: Grid
    weights: NDArray[np.float64]  # groups x nodes; each row sums to 1
    log_integral: NDArray[np.float64]


def posteriors(groups: ScoreGroups, b: NDArray, sd: float) -> Iterator[BlockPosterior]:
    """The posterior of every group, block by block, on the stretch of the grid where the block has weight."""
    step = STEP_IN_SDS / np.sqrt(1 + sd**2 * (groups.longest / 4 + POLE_MARGIN))
    half = int(FIRST_REACH / step)
    grid = Grid(b, sd, step, -half, half)
    for block in groups.blocks:
        while True:
            log_weights, peak = _log_weights(block, grid)
            used = np.flatnonzero(log_weights.max(axis=0) > LOG_NO_WEIGHT)
            below, above = int(used[0]), int(len(grid.z) - 1 - used[-1])  # nodes to spare
            if below and above:  # posteriors are log-concave, so nothing lies beyond a node with no weight
                break
            grid = Grid(
                b, sd, step, grid.first - half // 4 * (not below), grid.last + half // 4 * (not above)
            )
        weights = np.exp(np.maximum(log_weights[:, below:-above], LOG_FLOOR))
        total = weights.sum(axis=1)
        weights /= total[:, None]
        stretch = Grid(b, sd, step, grid.first + below, grid.last - above)
        yield BlockPosterior(block, stretch, weights, peak + np.log(total))
        grid = Grid(b, sd, step, stretch.first - SPARE_NODES, stretch.last + SPARE_NODES)


def _log_weights(block: Block, grid: Grid) -> tuple[NDArray, NDArray]:
    """The log integrand of each group, less its peak; and that peak."""
    log_weights = block.seen @ grid.log_wrong
    log_weights += np.outer(block.score, grid.theta)
    log_weights += grid.log_prior
    peak = log_weights.max(axis=1)
    log_weights -= peak[:, None]
    return log_weights, peak
