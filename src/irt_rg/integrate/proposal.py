"""Each person's importance sampler: a mixture, its points, and how they are carried to each draw.

The points are randomised Sobol points that depend on a person's key alone, and so not on the other persons.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from scipy.stats import qmc

from irt_rg.integrate.batch import Batch, Normals, Weights, plain
from irt_rg.integrate.kernel import LANES
from irt_rg.kernels.compiler import kernel
from irt_rg.kernels.fastmath import exp, log
from irt_rg.kernels.lanes import load, store
from irt_rg.model.maths import HALF, ONE, ZERO, log_normal_density, maximum, where
from irt_rg.model.population import log_density_over_normal

# The components follow the modes, and the last is the prior. To bound the weights, a share of each is not
# normal but a wider Student t with two degrees of freedom.
PRIOR_SHARE = 1 / 32
_HEAVY_SHARE, _HEAVY_WIDTH, _LEAST = np.array([1 / 8, 1.5, 1e-6], np.float32)
_POINTS_IN_MEMORY = 2**17

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_DIMENSIONS_AT_ONCE = 64
_BITS = 16  # so few that normals can be looked up, which is several times faster than computing them
_UNIFORMS = (np.arange(2**_BITS, dtype=np.float32) + 0.5) / 2**_BITS
_NORMALS = ndtri(_UNIFORMS)


def log_mean_exp(x: NDArray) -> NDArray:
    """Over the last axis, in float64. SciPy's `logsumexp` takes several times as long."""
    top = x.max(axis=-1, keepdims=True)
    return top[..., 0] + np.log(np.exp(x - top).mean(axis=-1), dtype=float)


class Points(NamedTuple):
    """Sets of points. One set may stand for many, as common random numbers across draws."""

    traits: NDArray  # persons x sets x traits x points
    densities: NDArray  # persons x sets x components x points: each component's part of the density
    noise: NDArray  # for the testlets

    @property
    def log_density(self) -> NDArray:
        return np.log(self.densities.sum(axis=2))


@dataclass(frozen=True, eq=False)
class Proposal:
    batch: Batch
    components: Normals  # persons x components
    shares: NDArray

    def __getitem__(self, index: NDArray) -> "Proposal":
        return Proposal(self.batch[index], self.components[index], self.shares[index])

    def pieces(self, points: int) -> Iterator["Proposal"]:
        """Groups of persons small enough for each to hold so many `points`."""
        size = max(1, _POINTS_IN_MEMORY // points)
        for start in range(0, len(self.batch), size):
            yield self[np.arange(start, min(start + size, len(self.batch)))]

    def draw(self, keys: NDArray, points: int) -> Points:
        """A set of `points` for each of `keys` (persons x sets). Further keys split a set into parts."""
        parts, n_traits = self.components, self.components.mean.shape[-2]
        count = n_traits + 2 * self.batch.testlets
        if keys.ndim == 2:
            unit, normals = sobol_normals(keys, count, points)
        else:
            apart = (sobol_normals(x, count, points // len(keys.T)) for x in keys.T.mT)
            unit, normals = (np.concatenate(x, axis=-1) for x in zip(*apart, strict=True))
        traits = np.empty((*keys.shape[:2], n_traits, points), np.float32)
        densities = np.empty((*keys.shape[:2], self.shares.shape[1], points), np.float32)
        heights = self.shares * np.exp(parts.log_peak[..., 0])
        heavy = _HEAVY_SHARE * math.gamma(1 + n_traits / 2) / _HEAVY_WIDTH**n_traits
        given = self.shares, heights, parts.mean[..., 0], parts.root, parts.inverse_root, unit, normals
        _draw(tuple(map(plain, given)), np.float32(heavy), traits, densities)
        return Points(traits, densities, normals[:, :, n_traits:])

    def weigh(
        self, points: Points, draws: NDArray, uncorrelated: bool = False, **options: bool
    ) -> tuple[NDArray, Weights]:
        """The traits carried to `draws` (persons x sets), and what `Batch.weigh` gives for them.

        Any map is valid. This one keeps the weights even: it is exact if the likelihood is normal in the
        traits, and moves only with the origins of their scales.
        """
        batch, shares = self.batch, self.shares[:, :-1] / (1 - PRIOR_SHARE)
        centre, modes = batch.prior(batch.at_centre())[:, 0], self.components[:, :-1]
        mean = np.einsum("pc,pckl->pkl", shares, modes.mean)
        spread = np.einsum("pc,pckl->pkl", shares, modes.covariance)
        # The likelihood's information is what the posterior's exceeds the prior's by, in each direction.
        variances, axes = np.linalg.eigh(centre.inverse_root @ spread @ centre.inverse_root.mT)
        axes = axes.mT @ centre.inverse_root
        information = axes.mT @ (np.maximum(1 / variances - 1, 0)[..., None] * axes)
        precision = axes.mT @ axes + information
        pull = precision @ mean - axes.mT @ axes @ centre.mean
        root = np.linalg.cholesky(precision).astype(np.float32)
        standard = root.mT[:, None] @ (points.traits - mean[:, None])
        log_density = points.log_density - np.log(np.linalg.diagonal(root)).sum(axis=-1)[:, None, None]

        moved, origin = batch.prior(draws, uncorrelated), batch.calibration.origin
        traits = np.empty((*draws.shape, *standard.shape[2:]), np.float32)
        log_weight = np.empty((*draws.shape, standard.shape[3]), np.float32)
        gap = origin[draws] - origin[-1] - moved.mean[..., 0]
        given = information, pull[..., 0], gap, moved.mean[..., 0], moved.inverse_root, standard, log_density
        _carry(tuple(map(plain, given)), traits, log_weight, np.zeros((5, 4)))
        log_weight += log_density_over_normal(batch.calibration.model, traits[..., -1, :])
        return traits, batch.weigh(draws, traits, log_weight, points.noise, **options)


@kernel
def _draw(given: Any, heavy_height: Any, traits: Any, densities: Any) -> None:
    shares, heights, mean, root, inverse_root, unit, normals = given
    size, power = traits.shape[2], np.float32(1 + traits.shape[2] / 2)
    for p, s, group in np.ndindex(len(traits), traits.shape[1], traits.shape[3] // LANES):
        start, out = group * LANES, traits[p, s]
        left = load(unit[p, s, start:], LANES)
        for c in range(shares.shape[1]):
            # The same uniform that chooses the component then chooses between its parts, and the t's scale.
            position = left / (shares[p, c] * _HEAVY_SHARE)
            chi_square = maximum(-log(maximum(position, _LEAST)), _LEAST)
            scale = where(position < ONE, _HEAVY_WIDTH / np.sqrt(chi_square), ONE)
            for k in range(size):
                x = ZERO * scale + mean[p, c, k]
                for j in range(k + 1):
                    x += scale * root[p, c, k, j] * load(normals[p, s, j, start:], LANES)
                store(out[k, start:], where(left < ZERO, load(out[k, start:], LANES), x))
            left -= shares[p, c]
        for c in range(shares.shape[1]):
            distance = ZERO * left
            for k in range(size):
                z = ZERO * left
                for j in range(k + 1):
                    z += inverse_root[p, c, k, j] * (load(out[j, start:], LANES) - mean[p, c, j])
                distance += HALF * z * z
            heavy = heavy_height * exp(-power * log(ONE + distance / (_HEAVY_WIDTH * _HEAVY_WIDTH)))
            store(densities[p, s, c, start:], heights[p, c] * ((ONE - _HEAVY_SHARE) * exp(-distance) + heavy))


@kernel
def _carry(given: Any, traits: Any, log_weight: Any, root: Any) -> None:
    """Turn `standard` points into those of the normal posterior under each prior, and weigh them by it.

    `root` gets the Cholesky factor of the posterior's precision, and in a further row its mean times that.
    """
    information, pull, gap, prior_mean, inverse_root, standard, log_density = given
    size = traits.shape[2]
    for p in range(len(traits)):
        for s in range(traits.shape[1]):
            inverse, out, own, scale = inverse_root[p, s], traits[p, s], s % standard.shape[1], 1.0
            for k in range(size):
                for j in range(k, size + 1):
                    total = np.float64(information[p, j, k] if j < size else pull[p, k])
                    for i in range(size):
                        total += (
                            inverse[i, j] * inverse[i, k] if j < size else information[p, k, i] * gap[p, s, i]
                        )
                    for i in range(k):
                        total -= root[j, i] * root[k, i]
                    root[j, k] = np.sqrt(total) if j == k else total / root[k, k]
                scale *= inverse[k, k] / root[k, k]
            for start in range(0, traits.shape[3], LANES):
                weight = log(np.float32(scale)) - load(log_density[p, own, start:], LANES)
                for k in range(size - 1, -1, -1):
                    x = load(standard[p, own, k, start:], LANES) + np.float32(root[size, k])
                    for j in range(k + 1, size):
                        x -= np.float32(root[j, k]) * load(out[j, start:], LANES)
                    store(out[k, start:], x / np.float32(root[k, k]))
                for k in range(size - 1, -1, -1):
                    deviation = load(out[k, start:], LANES)
                    z = inverse[k, k] * deviation
                    for j in range(k):
                        z += inverse[k, j] * load(out[j, start:], LANES)
                    weight += log_normal_density(z)
                    store(out[k, start:], deviation + prior_mean[p, s, k])
                store(log_weight[p, s, start:], weight)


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


def sobol_normals(keys: NDArray, count: int, points: int) -> tuple[NDArray, NDArray]:
    """For each key, `points` uniforms, and `count` x `points` standard normals that go with them."""
    levels = _sobol(1 + count, points) ^ subkeys(keys, 1 + count).astype(np.uint16)[..., None]
    return _UNIFORMS.take(levels[..., 0, :]), _NORMALS.take(levels[..., 1:, :])


@cache
def _sobol(dimensions: int, points: int) -> NDArray[np.uint16]:
    """Each dimension is the same however many follow it, as it is not in one scrambled sequence."""
    last = -(-dimensions // _DIMENSIONS_AT_ONCE)
    unit = np.hstack([qmc.Sobol(_DIMENSIONS_AT_ONCE, bits=_BITS, rng=k).random(points) for k in range(last)])
    return np.ascontiguousarray(unit.T[:dimensions] * 2**_BITS, np.uint16)
