"""Randomised Sobol points that depend on a person's key alone, and so not on the other persons or threads."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.stats import qmc

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_DIMENSIONS_AT_ONCE = 64
_BITS = 23  # so that the middle of each interval is exact in float32, and never 0 or 1


def scramble(keys: NDArray) -> NDArray[np.uint64]:
    """The output function of SplitMix64: similar keys give unrelated bits."""
    mixed: NDArray = keys.astype(np.uint64) + _GOLDEN
    mixed = (mixed ^ (mixed >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> 27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> 31)


def subkeys(keys: NDArray, count: int) -> NDArray[np.uint64]:
    """`count` independent keys for each key, along a new last axis."""
    return scramble(keys[..., None] + np.arange(count, dtype=np.uint64) * _GOLDEN)


def uniforms(keys: NDArray) -> NDArray:
    return (keys >> 11) * 2.0**-53


def sobol_normals(keys: NDArray, pairs: int, points: int) -> tuple[NDArray, NDArray]:
    """For each key, `points` uniforms, and 2 `pairs` x `points` standard normals that go with them."""
    shifts = (subkeys(keys, 1 + 2 * pairs) >> (64 - _BITS)).astype(np.int32)
    unit = (_sobol(1 + 2 * pairs, points) ^ shifts[..., None]).astype(np.float32)
    unit += 0.5
    unit *= 2.0**-_BITS
    # Box and Muller's transform is several times faster than the inverse of the distribution function.
    radius, angle = np.sqrt(-2 * np.log(unit[..., 1::2, :])), 2 * np.pi * unit[..., 2::2, :]
    normals = np.empty((*keys.shape, 2 * pairs, points), np.float32)
    np.multiply(radius, np.cos(angle), out=normals[..., 0::2, :])
    np.multiply(radius, np.sin(angle), out=normals[..., 1::2, :])
    return unit[..., 0, :], normals


@cache
def _sobol(dimensions: int, points: int) -> NDArray[np.int32]:
    """Each dimension is the same however many follow it, as it is not in one scrambled sequence."""
    last = -(-dimensions // _DIMENSIONS_AT_ONCE)
    unit = np.hstack([qmc.Sobol(_DIMENSIONS_AT_ONCE, bits=_BITS, rng=k).random(points) for k in range(last)])
    return np.ascontiguousarray(unit.T[:dimensions] * 2**_BITS, np.int32)
