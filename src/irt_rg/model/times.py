"""Time families: the distribution of r = alpha (log t - location).

A family is a named tuple of its shape parameters, on their unbounded scales. Its methods, but `from_normal`,
run on arrays and inside kernels alike, and each derivative stands beside what it differentiates.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irt_rg.model.maths import (
    LOG_2,
    ONE,
    TWO,
    ZERO,
    Real,
    exp,
    log,
    log1p,
    log_normal_density,
    log_normal_tail,
    logistic,
    maximum,
    softplus,
    where,
)

type Slopes = tuple[Real, Real]  # in the shape parameters, with 0 for those that a family lacks

# Heavy enough that a stray fast time moves nothing. Were it estimated, it would grow to take up guesses.
FAST_TAIL = np.float32(0.3)
_LEAST_SHARE = np.float32(1e-7)  # of a tail that an interval holds; less is lost to rounding


class LogNormal(NamedTuple):
    """r is standard normal."""

    shapeless: Real = ZERO  # no parameter, but Numba calls no method of an empty tuple

    def log_density(self, r: Real) -> Real:
        return log_normal_density(r)

    def slopes(self, r: Real) -> tuple[Real, Slopes]:
        """Of the log density, in r and in the shape."""
        return -r, (ZERO, ZERO)

    def log_tail(self, r: Real) -> Real:
        """The log probability beyond r, away from 0."""
        return log_normal_tail(r)

    def cdf_slopes(self, r: Real, density: Real, tail: Real) -> Slopes:
        """Of the distribution function, in the shape. They are linear in the density and the tail at r."""
        return ZERO, ZERO

    def from_normal(self, z: Real) -> Real:
        """The r at the same quantile as a standard normal z."""
        return z


class HeavyTailed(NamedTuple):
    """Two halves that meet at their mode, each with its own width and its own tail.

    The slow half is exp(2 skew) times as wide as the fast one. In a half, with x = r / width, the value
    z = asinh(tail x) / tail is normal, as in Johnson's S_U. Only the slow tail is a parameter.
    Unlike Student's t it has a distribution function in closed form, which intervals need.
    """

    skew: Real
    tail_slow: Real  # its log

    def log_density(self, r: Real) -> Real:
        _, _, stretch, z = self.half(r)
        log_cosh = softplus(TWO * self.skew) - self.skew - LOG_2
        return log_normal_density(z) - log(stretch) - log_cosh

    def slopes(self, r: Real) -> tuple[Real, Slopes]:
        narrowing, tail, stretch, z = self.half(r)
        shrunk = r * narrowing / stretch
        by_r = -(z + tail * tail * shrunk) * narrowing / stretch
        by_tail = z * (z - shrunk) - tail * tail * shrunk * shrunk
        by_skew = -by_r * abs(r) - (TWO * logistic(TWO * self.skew) - ONE)
        return by_r, (by_skew, where(r < ZERO, ZERO, by_tail))

    def log_tail(self, r: Real) -> Real:
        log_share = where(r < ZERO, -softplus(TWO * self.skew), -softplus(-TWO * self.skew))
        return LOG_2 + log_share + log_normal_tail(self.half(r)[3])

    def cdf_slopes(self, r: Real, density: Real, tail: Real) -> Slopes:
        narrowing, _, stretch, z = self.half(r)
        slow_share = logistic(TWO * self.skew)
        by_skew = -TWO * tail * where(r < ZERO, slow_share, ONE - slow_share) - density * abs(r)
        by_tail = density * (r - z * stretch / narrowing)
        return by_skew, where(r < ZERO, ZERO, by_tail)

    def from_normal(self, z: Real) -> Real:
        from scipy.special import ndtr, ndtri  # a quarter of a second to import, which a fit need not pay

        fast_share = logistic(-2 * self.skew)
        fast = ndtr(z) < fast_share
        z = ndtri(np.where(fast, ndtr(z) / fast_share, ndtr(-z) / (1 - fast_share)) / 2)
        tail = np.where(fast, FAST_TAIL, np.exp(self.tail_slow))
        return np.sinh(tail * z) / tail * np.where(fast, np.exp(-self.skew), -np.exp(self.skew))

    def half(self, r: Real) -> tuple[Real, Real, Real, Real]:
        """For the half that holds r: 1 / width, the tail, dx/dz and z."""
        narrowing = where(r < ZERO, exp(self.skew), exp(-self.skew))
        tail = where(r < ZERO, FAST_TAIL, exp(self.tail_slow))
        signed_inverse = where(r < ZERO, -ONE / FAST_TAIL, exp(-self.tail_slow))
        bent = abs(r) * narrowing * tail
        stretch = np.sqrt(ONE + bent * bent)
        return narrowing, tail, stretch, signed_inverse * log1p(bent + bent * bent / (ONE + stretch))


type TimeFamily = LogNormal | HeavyTailed

TIME_FAMILIES: dict[str, type[TimeFamily]] = {"log-normal": LogNormal, "heavy-tailed": HeavyTailed}


def log_between(family: TimeFamily, lower: Real, upper: Real) -> Real:
    """The log probability that r lies between two bounds, which stays exact far out in a tail."""
    below, above = family.log_tail(lower), family.log_tail(upper)
    one_sided = (lower < ZERO) == (upper < ZERO)
    share = ONE - where(one_sided, exp(-abs(below - above)), exp(below) + exp(above))
    return where(one_sided, maximum(below, above), ZERO) + log(maximum(share, _LEAST_SHARE))


@dataclass(frozen=True, eq=False)
class Times:
    """Distributions of log seconds, in arrays that broadcast."""

    family: TimeFamily
    location: NDArray
    alpha: NDArray

    def log_density(self, log_time: NDArray) -> NDArray:
        return np.log(self.alpha) + self.family.log_density(self._residual(log_time))

    def log_probability(self, lower: NDArray, upper: NDArray) -> NDArray:
        return log_between(self.family, self._residual(lower), self._residual(upper))

    def cdf(self, log_time: NDArray) -> NDArray:
        residual = self._residual(log_time)
        tail = np.exp(self.family.log_tail(residual))
        return np.where(residual < 0, tail, 1 - tail)

    def from_normal(self, z: NDArray) -> NDArray:
        """The log time at the same quantile as a standard normal z. Of normal draws, this is a draw."""
        return self.location + self.family.from_normal(z) / self.alpha

    def _residual(self, log_time: NDArray) -> NDArray:
        return (log_time - self.location) * self.alpha
