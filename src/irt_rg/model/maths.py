"""The arithmetic in which families are written. Here it runs on arrays; kernels compile it for one float32.

Constants are float32, since one Python float would turn a kernel's whole loop into float64.
"""

import math
from typing import Any

import numpy as np

type Real = Any  # an array, or a float32 inside a kernel

ZERO, HALF, ONE, TWO = (np.float32(x) for x in (0, 0.5, 1, 2))
LOG_2 = np.float32(math.log(2))
LOG_SQRT_2PI = np.float32(0.5 * math.log(2 * math.pi))
IMPOSSIBLE = np.float32(-1e30)  # stands for log 0, so that nothing is ever infinite


def exp(x: Real) -> Real:
    with np.errstate(over="ignore"):
        return np.exp(x)


def log(x: Real) -> Real:
    return np.log(x)


def log1p(x: Real) -> Real:
    return np.log1p(x)


def where(condition: Real, chosen: Real, otherwise: Real) -> Real:
    return np.where(condition, chosen, otherwise)


def maximum(first: Real, second: Real) -> Real:
    return np.maximum(first, second)


def logistic(x: Real) -> Real:
    return ONE / (ONE + exp(-x))


def logit(p: Real) -> Real:
    with np.errstate(divide="ignore"):
        return np.log(p) - np.log1p(-p)


def log_add(first: Real, second: Real) -> Real:
    """log(exp(first) + exp(second)), at several times the speed of `np.logaddexp`."""
    return maximum(first, second) + log(ONE + exp(-abs(first - second)))


def softplus(x: Real) -> Real:
    return log_add(x, ZERO)


def log_normal_density(z: Real) -> Real:
    return -0.5 * z * z - 0.5 * math.log(2 * math.pi)


def _smooth_part_of_tail(t: float) -> float:
    z = 3 * (1 / t - 1)
    return math.log(math.erfc(z / math.sqrt(2)) / (2 * t)) + z * z / 2


_THREE, _MIDDLE = np.float32(3), np.float32(0.55)
_T0, _T1, _T2, _T3, _T4, _T5, _T6, _T7, _T8, _T9 = (
    np.polynomial.Chebyshev.interpolate(np.vectorize(_smooth_part_of_tail), 9, domain=[0.1, 1])
    .convert(kind=np.polynomial.Polynomial, domain=[-0.45, 1.55])
    .coef.astype(np.float32)
)


def log_normal_tail(z: Real) -> Real:
    """log P(Z > |z|) for a standard normal Z, to 2e-7: a Chebyshev interpolant in 3 / (3 + |z|)."""
    t = _THREE / (_THREE + abs(z))
    u = t - _MIDDLE
    high = _T5 + u * (_T6 + u * (_T7 + u * (_T8 + u * _T9)))
    return log(t) - HALF * z * z + _T0 + u * (_T1 + u * (_T2 + u * (_T3 + u * (_T4 + u * high))))
