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

from irt_rg.difficulty.groups import Block, ScoreGroups
from irt_rg.model.likelihood import LOG_SQRT_2PI, softplus

STEP_IN_SDS = 0.9  # leaves a relative error of 2 exp(-2 pi^2 / 0.9^2) = 5e-11 on a normal curve
POLE_MARGIN = 2.0  # extra precision, which keeps the step small beside the logistic's poles at +-i pi
FIRST_REACH = 8.0
EDGE_WEIGHT = 1e-9  # a grid whose end nodes hold more of any posterior than this is widened
NEGLIGIBLE = -100.0  # a floor on log weights, since arithmetic on subnormal numbers is slow


@dataclass(frozen=True, eq=False)
class Grid:
    """Nodes, and the items' curves on them (items x nodes)."""

    b: NDArray[np.float64]
    sd: float
    step: float
    reach: float

    @cached_property
    def z(self) -> NDArray[np.float64]:
        half = int(np.ceil(self.reach / self.step))
        return self.step * np.arange(-half, half + 1.0)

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
    """The posterior of every group, block by block, on a grid fine and wide enough for all of them."""
    greatest_precision = 1 + sd**2 * (groups.longest / 4 + POLE_MARGIN)
    grid = Grid(b, sd, STEP_IN_SDS / np.sqrt(greatest_precision), FIRST_REACH)
    for block in groups.blocks:
        posterior = _posterior(block, grid)
        while posterior.weights[:, [0, -1]].max() > EDGE_WEIGHT:
            grid = Grid(b, sd, grid.step, 1.25 * grid.reach)
            posterior = _posterior(block, grid)
        yield posterior


def _posterior(block: Block, grid: Grid) -> BlockPosterior:
    weights = block.seen @ grid.log_wrong
    weights += np.outer(block.score, grid.theta)
    weights += grid.log_prior
    peak = weights.max(axis=1)
    weights -= peak[:, None]
    np.exp(np.maximum(weights, NEGLIGIBLE, out=weights), out=weights)
    total = weights.sum(axis=1)
    weights /= total[:, None]
    return BlockPosterior(block, grid, weights, peak + np.log(total))
