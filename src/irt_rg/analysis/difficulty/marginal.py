"""The marginal log likelihood of the Rasch family, with its gradient and its exact observed information.

Persons with the same items and raw score r share one posterior. With theta = sd * z, each contributes

    exp(-sum of b over right answers) * integral of exp(r theta) / prod_j (1 + exp(theta - b_j)) phi(z) dz

which is why this integral is not that of `irt_rg.integrate`: it is taken once for a group, for all items'
derivatives at once. The trapezoid rule converges geometrically on it once its step is under the posterior's
SD. Gauss-Hermite nodes follow the prior instead, and so miss the narrow posteriors of a long test.
The likelihood is even in sd, so a variance of 0 is an ordinary stationary point and needs no constraint.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit, exprel, log_expit

from irt_rg.data.dataset import MISSING

BLOCK = 1024  # groups worked on at once, so that the arrays of a block stay in the processor's cache
SPARSE_BELOW = 0.06  # the share of filled cells under which sparse products beat dense ones
STEP_IN_SDS = 0.9  # leaves a relative error of 2 exp(-2 pi^2 / 0.9^2) = 5e-11 on a normal curve
POLE_MARGIN = 2.0  # extra precision, which keeps the step small beside the logistic's poles at +-i pi
FIRST_REACH = 8.0  # in SDs of the prior
SPARE_NODES = 3  # blocks are in order of score, so the next needs nearly the same nodes
LOG_NO_WEIGHT = -25.0  # against the peak; a grid is widened until both its ends are under it
LOG_FLOOR = -100.0  # arithmetic on subnormal numbers is slow
TIED = 1e-4  # difficulties closer than this take the derivative in place of a difference quotient


@dataclass(frozen=True, eq=False)
class Block:
    seen: Any  # groups x items, as a dense or a sparse array of floats
    score: NDArray[np.float64]
    size: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class ScoreGroups:
    """Persons who met the same items and got as many right, and so share one posterior of ability."""

    seen: NDArray  # groups x items: how many responses to the item each member gave
    score: NDArray[np.float64]
    size: NDArray[np.float64]
    person_group: NDArray[np.intp]
    right: NDArray[np.float64]  # for each item, the number of right answers
    answered: NDArray[np.float64]

    @cached_property
    def length(self) -> NDArray[np.intp]:
        return self.seen.sum(axis=1, dtype=np.intp)

    @cached_property
    def longest(self) -> int:
        return int(self.length.max())

    @cached_property
    def blocks(self) -> list[Block]:
        convert: Any = (
            csr_array if np.count_nonzero(self.seen) < SPARSE_BELOW * self.seen.size else np.asarray
        )
        rows = [slice(start, start + BLOCK) for start in range(0, len(self.score), BLOCK)]
        return [Block(convert(self.seen[r], dtype=float), self.score[r], self.size[r]) for r in rows]

    def pooled(self) -> "ScoreGroups":
        """The same data as repeated responses to one item, which is all that the null model sees."""
        first, group = _distinct(self.length * (self.longest + 1) + self.score)
        return ScoreGroups(
            self.length[first, None],
            self.score[first],
            np.bincount(group, self.size),
            group[self.person_group],
            self.right.sum(keepdims=True),
            self.answered.sum(keepdims=True),
        )


def group_scores(scores: NDArray[np.int8]) -> ScoreGroups:
    """Reduce persons x items scores (0, 1 or MISSING) to their sufficient statistics."""
    seen, right = scores != MISSING, scores == 1
    score = right.sum(axis=1)
    packed = np.ascontiguousarray(np.packbits(seen, axis=1))
    _, booklet = _distinct(packed.view(f"V{packed.shape[1]}").ravel())
    # In order of proportion correct, the groups of a block have their posteriors close together.
    _, standing = _distinct((score + 0.5) / (seen.sum(axis=1) + 1))
    first, group = _distinct(standing * len(scores) + booklet)
    return ScoreGroups(
        seen[first],
        score[first].astype(float),
        np.bincount(group).astype(float),
        group,
        right.sum(axis=0).astype(float),
        seen.sum(axis=0).astype(float),
    )


def _distinct(keys: NDArray) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each distinct key first stands, and which of them each key is."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first, inverse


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
        return np.log(self.step / np.sqrt(2 * np.pi)) - 0.5 * self.z**2

    @cached_property
    def log_wrong(self) -> NDArray[np.float64]:
        return log_expit(self.b[:, None] - self.theta)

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


@dataclass(frozen=True, eq=False)
class Derivatives:
    log_likelihood: float
    gradient: NDArray[np.float64]
    information: NDArray[np.float64]


def marginal_derivatives(groups: ScoreGroups, b: NDArray, sd: float) -> Derivatives:
    """In (b, sd), by Louis's identity: the complete data's information, less the variance of their score."""
    sums = _Sums(b, repeated=groups.seen.max(axis=0) > 1)
    for posterior in posteriors(groups, b, sd):
        sums.add(posterior)
    items = np.diag(sums.item_variance) - _right_on_both(sums) + sums.product
    information = np.block([[items, sums.cross[:, None]], [sums.cross, sums.sd_information]])
    gradient = np.append(sums.item_right - groups.right, sums.sd_gradient)
    return Derivatives(sums.log_integral - groups.right @ b, gradient, information)


@dataclass(frozen=True, eq=False)
class Sample:
    """The takers of each form. Their mean abilities are `contrasts @ shifts`, and average 0."""

    forms: list[ScoreGroups]
    contrasts: NDArray[np.float64]

    @property
    def right(self) -> NDArray[np.float64]:
        return np.sum([form.right for form in self.forms], axis=0)

    @property
    def answered(self) -> NDArray[np.float64]:
        return np.sum([form.answered for form in self.forms], axis=0)

    def derivatives(self, point: NDArray) -> Derivatives:
        """At and in (b, shifts, sd). A form's mean acts as a shift of all difficulties."""
        items = len(self.forms[0].right)
        own = np.r_[:items, -1]
        total, gradient, information = 0.0, np.zeros(len(point)), np.zeros((len(point),) * 2)
        for form, contrast in zip(self.forms, self.contrasts, strict=True):
            found = marginal_derivatives(form, point[:items] - contrast @ point[items:-1], point[-1])
            shifts = np.outer(contrast, np.r_[-np.ones(items), 0])
            total += found.log_likelihood
            gradient[own] += found.gradient
            gradient[items:-1] += shifts @ found.gradient
            information[np.ix_(own, own)] += found.information
            information[items:-1, own] += shifts @ found.information
            information[items:-1, items:-1] += shifts @ found.information @ shifts.T
        information[own, items:-1] = information[items:-1, own].T
        return Derivatives(total, gradient, information)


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
