"""The marginal log likelihood of the Rasch family, with its gradient and its exact observed information.

Derivatives are in (b_1, ..., b_J, sd). The likelihood is even in sd, so a variance of 0 is an ordinary
stationary point and needs no constraint.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import exprel

from irt_rg.analysis.difficulty.groups import ScoreGroups
from irt_rg.analysis.difficulty.quadrature import BlockPosterior, posteriors

TIED = 1e-4  # difficulties closer than this take the derivative in place of a difference quotient


@dataclass(frozen=True, eq=False)
class Derivatives:
    log_likelihood: float
    gradient: NDArray[np.float64]
    information: NDArray[np.float64]


def marginal_derivatives(groups: ScoreGroups, b: NDArray, sd: float) -> Derivatives:
    """By Louis's identity: the information of the complete data, less the variance of their score."""
    sums = _Sums(b, repeated=groups.seen.max(axis=0) > 1)
    for posterior in posteriors(groups, b, sd):
        sums.add(posterior)
    items = np.diag(sums.item_variance) - _right_on_both(sums) + sums.product
    information = np.block([[items, sums.cross[:, None]], [sums.cross, sums.sd_information]])
    gradient = np.append(sums.item_right - groups.right, sums.sd_gradient)
    return Derivatives(sums.log_integral - groups.right @ b, gradient, information)


class _Sums:
    """Posterior expectations added over persons. Entry (j, l) runs over those who met both j and l."""

    def __init__(self, b: NDArray, repeated: NDArray) -> None:
        items = len(b)
        self.gap = b[:, None] - b
        # An item that a person met several times is tied with itself.
        self.tied = np.flatnonzero(repeated | ((np.abs(self.gap) < TIED).sum(axis=1) > 1))
        self.log_integral = self.sd_gradient = self.sd_information = 0.0
        self.item_right = np.zeros(items)  # E[P_j]
        self.item_variance = np.zeros(items)  # E[P_j (1 - P_j)]
        self.cross = np.zeros(items)  # the information between b_j and sd
        self.right = np.zeros((items, items))  # E[P_j]
        self.variance = np.zeros((len(self.tied),) * 2)  # E[P_j (1 - P_j)], among the tied items
        self.product = np.zeros((items, items))  # E[P_j] E[P_l]

    def add(self, posterior: BlockPosterior) -> None:
        self.log_integral += float(posterior.block.size @ posterior.log_integral)
        self._add_pairs(posterior)
        self._add_singles(posterior)

    def _add_pairs(self, posterior: BlockPosterior) -> None:
        block, grid = posterior.block, posterior.grid
        size = block.size[:, None]
        right = block.seen * (posterior.weights @ grid.right.T)
        counted = (right * size).T
        self.right += _dense(counted @ block.seen)
        self.product += _dense(counted @ right)
        seen = block.seen[:, self.tied]
        self.variance += _dense((seen * (size * (posterior.weights @ grid.variance[self.tied].T))).T @ seen)

    def _add_singles(self, posterior: BlockPosterior) -> None:
        block, grid = posterior.block, posterior.grid
        persons = posterior.weights * block.size[:, None]  # groups x nodes
        responses = block.seen.T @ persons  # items x nodes
        variance = responses * grid.variance
        self.item_right += (responses * grid.right).sum(axis=1)
        self.item_variance += variance.sum(axis=1)

        sd_score = (block.score[:, None] - block.seen @ grid.right) * grid.z
        mean = np.einsum("gk,gk->g", posterior.weights, sd_score)
        sd_score -= mean[:, None]
        weighted = persons * sd_score
        self.sd_gradient += block.size @ mean
        self.sd_information += variance.sum(axis=0) @ grid.z**2 - np.vdot(weighted, sd_score)
        self.cross -= variance @ grid.z + ((block.seen.T @ weighted) * grid.right).sum(axis=1)


def _right_on_both(sums: _Sums) -> NDArray:
    """The sum of E[P_j P_l], with no integral for each pair of items.

    Rasch curves satisfy P_j (1 - P_l) = (P_j - P_l) / (1 - exp(b_j - b_l)) at every ability.
    """
    gap, slope = sums.gap, np.diag(sums.item_variance)
    slope[np.ix_(sums.tied, sums.tied)] = (sums.variance + sums.variance.T) / 2
    np.divide(sums.right.T - sums.right, gap, out=slope, where=np.abs(gap) >= TIED)
    both = sums.right - slope / exprel(gap)
    return (both + both.T) / 2


def _dense(matrix: Any) -> NDArray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
