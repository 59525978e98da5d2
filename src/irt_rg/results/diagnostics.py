"""Convergence diagnostics of arrays shaped chain x draw x ..., each with a result shaped ....

They follow Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021), and the tests hold them equal to
ArviZ's. ArviZ takes over a second to import and works a parameter at a time; these take all at once.
A parameter with a draw that is not finite, or with fewer than four draws a chain, gets NaN.
"""

from collections.abc import Callable
from functools import lru_cache, wraps
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

BLOCK_VALUES = 30_000  # parameters are taken in blocks of about so many draws, which stay in the cache
TAILS = (0.05, 0.95)

type Diagnostic = Callable[[NDArray], NDArray]


def _over_parameters(diagnostic: Diagnostic) -> Diagnostic:
    """Lift a function of parameter x chain x draw to one of chain x draw x ...."""

    @wraps(diagnostic)
    def lifted(draws: NDArray) -> NDArray:
        chains, length, *shape = np.shape(draws)
        flat = np.reshape(draws, (chains, length, -1))
        result = np.full(flat.shape[2], np.nan)
        step = max(1, BLOCK_VALUES // (chains * length))
        for start in range(0, len(result) if length >= 4 else 0, step):
            block = np.ascontiguousarray(flat[:, :, start : start + step].transpose(2, 0, 1), dtype=float)
            finite = np.isfinite(block).all(axis=(1, 2))
            if finite.any():
                with np.errstate(divide="ignore", invalid="ignore"):  # for chains that never move
                    result[start : start + step][finite] = diagnostic(block[finite])
        return result.reshape(shape)

    return lifted


@_over_parameters
def psrf(draws: NDArray) -> NDArray:
    """The rank-normalised split R-hat: the greater of those of the draws and of their folded values."""
    halves = _split(draws)
    ordered = np.sort(halves.reshape(len(halves), -1))  # quicker than np.median; the count is even
    middle = ordered.shape[1] // 2
    folded = np.abs(halves - ordered[:, middle - 1 : middle + 1].mean(axis=1)[:, None, None])
    return np.fmax(_scale_reduction(_normal_scores(halves)), _scale_reduction(_normal_scores(folded)))


@_over_parameters
def classic_psrf(draws: NDArray) -> NDArray:
    """Gelman and Rubin's sqrt((n - 1)/n + B/(nW)), on whole chains, with no correction for the df."""
    return _scale_reduction(draws)


@_over_parameters
def ess_bulk(draws: NDArray) -> NDArray:
    """The effective sample size of the rank-normalised split chains."""
    return _ess(_normal_scores(_split(draws)))


@_over_parameters
def ess_tail(draws: NDArray) -> NDArray:
    """The lesser of the effective sample sizes of the 5% and 95% quantiles."""
    low, high = np.quantile(draws, TAILS, axis=(1, 2), keepdims=True)
    return np.minimum(*(_ess(_split(draws <= bound).astype(float)) for bound in (low, high)))


@_over_parameters
def mcse(draws: NDArray) -> NDArray:
    """The Monte Carlo standard error of the posterior mean: SD / sqrt(ESS of the mean)."""
    return draws.std(axis=(1, 2), ddof=1) / np.sqrt(_ess(_split(draws)))


def _split(draws: NDArray) -> NDArray:
    half = draws.shape[2] // 2
    return np.concatenate([draws[:, :, :half], draws[:, :, -half:]], axis=1)


def _scale_reduction(draws: NDArray) -> NDArray:
    length = draws.shape[2]
    between = draws.mean(axis=2).var(axis=1, ddof=1)
    within = draws.var(axis=2, ddof=1).mean(axis=1)
    return np.sqrt(between / within + (length - 1) / length)


def _normal_scores(draws: NDArray) -> NDArray:
    """Each draw as the normal quantile of its rank among all chains' draws. Ties share their mean rank."""
    size = draws[0].size
    order = (draws.reshape(-1, size).argsort(axis=1) + size * np.arange(len(draws))[:, None]).ravel()
    ordered = draws.ravel()[order]
    starts_run = np.append(True, ordered[1:] != ordered[:-1])  # of equal values
    starts_run[::size] = True
    first = np.flatnonzero(starts_run)
    lengths = np.diff(first, append=len(order))
    scores = np.empty(draws.size)
    scores[order] = np.repeat(_blom_scores(size)[2 * (first % size) + lengths - 1], lengths)
    return scores.reshape(draws.shape)


@lru_cache(maxsize=4)
def _blom_scores(size: int) -> NDArray:
    """The normal scores of the ranks 1, 1.5, 2, ..., `size`."""
    shares = (np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4)
    return np.array(list(map(NormalDist().inv_cdf, shares.tolist())))


def _ess(draws: NDArray) -> NDArray:
    """The number of draws over their autocorrelation time, by Geyer's initial monotone sequence."""
    count, chains, length = draws.shape
    rho = _autocorrelation(draws)
    n_pairs = max(1, (length - 1) // 2)
    even = rho[:, : 2 * n_pairs : 2]
    pairs = even + rho[:, 1 : 2 * n_pairs : 2]
    ends = pairs <= 0
    ends[:, -1] = True
    end = ends.argmax(axis=1)
    summed = (np.minimum.accumulate(pairs, axis=1) * (np.arange(n_pairs) < end[:, None])).sum(axis=1)
    # The even lag of the pair that ends the sum counts once, which steadies antithetic chains.
    last_even, last_pair = even[np.arange(count), end], pairs[np.arange(count), end]
    time = 2 * summed - 1 + np.where((last_even > 0) | (last_pair >= 0), last_even, 0)
    size = chains * length
    constant = np.ptp(draws, axis=(1, 2)) < np.finfo(float).resolution
    return np.where(constant, size, size / np.maximum(time, 1 / np.log10(size)))


def _autocorrelation(draws: NDArray) -> NDArray:
    """Parameter x lag, pooled over chains, so that chains which disagree look correlated."""
    length = draws.shape[2]
    means = draws.mean(axis=2, keepdims=True)
    padded = min(
        k << (2 * length // k).bit_length() for k in (1, 3, 5, 9)
    )  # a length that is quick to transform
    spectrum = np.fft.rfft(draws - means, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariance = np.fft.irfft(power, padded)[:, :length] / length
    within = covariance[:, :1] * length / (length - 1)
    rho = 1 - (within - covariance) / (covariance[:, :1] + means.var(axis=1, ddof=1))
    rho[:, 0] = 1
    return rho
