"""The log-normal mixture threshold: the dip between two normal components of an item's log times."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BINS = 128  # the fit is to a histogram, so that its cost does not grow with the persons
LEAST_TIMES = 30
LEAST_FAST = 5
LEAST_SD = 0.15  # in log seconds; keeps a component from collapsing on to times that were rounded alike
STARTS = (0.03, 0.25)  # shares of the times that start in the fast component
MAX_STEPS = 300


class Mixture(NamedTuple):
    """Each is components x fits x 1, with the fast component first."""

    weight: NDArray
    mean: NDArray
    sd: NDArray

    def densities(self, log_times: NDArray) -> NDArray:
        """Each component's weighted density, but for the factor 1 / sqrt(2 pi)."""
        return self.weight / self.sd * np.exp(-0.5 * ((log_times - self.mean) / self.sd) ** 2) + 1e-300


def mixture_thresholds(times: Sequence[NDArray]) -> list[tuple[float, str]]:
    """For each item's known times, the threshold in seconds and "", or NaN and the reason.

    Two components are fitted by EM. The threshold is the lowest point of their density between their means
    (Rios & Guo, 2020). There is none unless BIC prefers two components to one, the density has such a dip,
    and the fast component is the smaller.
    """
    results = [(np.nan, f"fewer than {LEAST_TIMES} times")] * len(times)
    enough = [item for item, known in enumerate(times) if len(known) >= LEAST_TIMES]
    if not enough:
        return results
    centres, counts = map(np.array, zip(*(_histogram(np.log(times[item])) for item in enough), strict=True))
    fits = [_fit(centres, counts, share) for share in STARTS]
    gains = np.array([_log_likelihood(fit, centres, counts) for fit in fits])
    gains -= _log_likelihood(_moments(centres, counts[None]), centres, counts)
    for row, item in enumerate(enough):
        best = Mixture(*(part[:, row] for part in fits[int(gains[:, row].argmax())]))
        results[item] = _threshold(best, gains[:, row].max(), len(times[item]))
    return results


def _histogram(log_times: NDArray) -> tuple[NDArray, NDArray]:
    """The mean and the number of the log times in each bin."""
    bins = ((log_times - log_times.min()) / (np.ptp(log_times) + 1e-9) * BINS).astype(int)
    counts = np.bincount(bins, minlength=BINS)
    return np.bincount(bins, log_times, BINS) / np.maximum(counts, 1), counts.astype(float)


def _moments(centres: NDArray, counts: NDArray) -> Mixture:
    """The M step, from each component's share of each bin."""
    size = counts.sum(axis=-1, keepdims=True) + 1e-12
    mean = (counts * centres).sum(axis=-1, keepdims=True) / size
    variance = (counts * (centres - mean) ** 2).sum(axis=-1, keepdims=True) / size
    return Mixture(size / size.sum(axis=0), mean, np.maximum(np.sqrt(variance), LEAST_SD))


def _fit(centres: NDArray, counts: NDArray, share: float) -> Mixture:
    before = counts.cumsum(axis=1) - counts
    fast = counts * (before < share * counts.sum(axis=1, keepdims=True))
    mixture = _moments(centres, np.array([fast, counts - fast]))
    moving = np.arange(len(counts))
    for _ in range(MAX_STEPS):
        current = Mixture(*(part[:, moving] for part in mixture))
        densities = current.densities(centres[moving])
        updated = _moments(centres[moving], counts[moving] * densities / densities.sum(axis=0))
        for part, new in zip(mixture, updated, strict=True):
            part[:, moving] = new
        moving = moving[np.abs(np.array(updated) - np.array(current)).max(axis=(0, 1, 3)) > 1e-4]
        if not len(moving):
            break
    order = mixture.mean.argsort(axis=0)
    return Mixture(*(np.take_along_axis(part, order, axis=0) for part in mixture))


def _log_likelihood(mixture: Mixture, centres: NDArray, counts: NDArray) -> NDArray:
    return (counts * np.log(mixture.densities(centres).sum(axis=0))).sum(axis=1)


def _threshold(mixture: Mixture, gain: float, n: int) -> tuple[float, str]:
    if 2 * gain <= 3 * np.log(n):
        return np.nan, "one component fits as well"
    between = np.linspace(mixture.mean[0, 0], mixture.mean[1, 0], 500)
    lowest = int(mixture.densities(between).sum(axis=0).argmin())
    if lowest in (0, len(between) - 1):
        return np.nan, "no dip between the components"
    if mixture.weight[0, 0] > 0.5:
        return np.nan, "the fast component is the larger"
    if mixture.weight[0, 0] * n < LEAST_FAST - 0.5:
        return np.nan, f"fewer than {LEAST_FAST} fast times"
    return float(np.exp(between[lowest])), ""
