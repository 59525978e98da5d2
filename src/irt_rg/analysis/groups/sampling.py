"""Weighted means of groups, with their sampling errors.

The survey packages (samplics, svy) would bring a second data-frame library for these few sums, and we need
each estimate's deviations, to take differences between methods. Tests hold the results to R's survey.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array
from scipy.special import stdtrit

from irt_rg.errors import InputError
from irt_rg.model.grouped import ratio

NEAR = 1.2  # adjustments for non-response move the replicates' factors a little


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value for each group. Their covariance is `deviations.T @ deviations + calibration`."""

    value: NDArray
    deviations: csr_array  # clusters or replicates x groups
    units: NDArray  # the clusters or replicates that bear on each group
    calibration: NDArray | float = 0.0

    def __sub__(self, other: Self) -> "Estimate":
        return Estimate(self.value - other.value, self.deviations - other.deviations, self.units)

    def scaled(self, factor: float, shift: float = 0.0) -> Self:
        changes = {"deviations": self.deviations * factor, "calibration": self.calibration * factor**2}
        return replace(self, value=self.value * factor + shift, **changes)

    def columns(self, name: str, pairs: NDArray | None = None, interval: bool = False) -> dict[str, NDArray]:
        """The values, or their differences for `pairs` (2 x gaps), with errors and any 95% t interval."""
        covariance = (self.deviations.T @ self.deviations).toarray() + self.calibration
        known = (self.units > 1) & np.isfinite(self.value)
        value, variance = self.value, np.where(known, covariance.diagonal(), np.nan)
        freedom = np.maximum(self.units - 1, 1)
        if pairs is not None:
            first, second = pairs
            parts = variance[pairs]
            value, variance = value[first] - value[second], parts.sum(axis=0) - 2 * covariance[first, second]
            freedom = ratio(parts.sum(axis=0) ** 2, (parts**2 / freedom[pairs]).sum(axis=0))  # Satterthwaite
            freedom = freedom.clip(max=max(self.deviations.shape[0] - 1, 1))
        error = np.sqrt(variance.clip(0))
        reach = stdtrit(freedom, 0.975) * error
        ends = {f"{name}_lower": value - reach, f"{name}_upper": value + reach} if interval else {}
        return {name: value, f"{name}_se": error} | ends


@dataclass(frozen=True, eq=False)
class Sample:
    """How the persons of a fit were drawn, and the group of each. One in no group has a weight of 0."""

    names: tuple[str, ...]
    group: NDArray[np.intp]
    weight: NDArray
    cluster: NDArray[np.intp]  # without clusters, each person is one
    replicates: NDArray[np.float64] | None = None  # persons x replicates
    factor: float = 1.0  # of the replicates' squared deviations

    @cached_property
    def members(self) -> csr_array:
        """Groups x persons."""
        size = len(self.group)
        return csr_array((self.weight > 0, (self.group, np.arange(size))), (len(self.names), size), float)

    @property
    def sizes(self) -> NDArray[np.intp]:
        return self.members.sum(axis=1).astype(np.intp)

    def whole(self) -> Self:
        return replace(self, names=("all",), group=np.zeros_like(self.group))

    def without(self, persons: NDArray[np.bool_]) -> Self:
        replicates = None if self.replicates is None else self.replicates * ~persons[:, None]
        return replace(self, weight=self.weight * ~persons, replicates=replicates)

    def average(self, values: NDArray) -> NDArray:
        """Each group's weighted mean along the first axis; 0 for an empty group."""
        share = self.weight / np.maximum(self.members @ self.weight, 1e-300)[self.group]
        flat = values.reshape(len(values), -1) * share[:, None]
        return (self.members @ flat).reshape(-1, *values.shape[1:])

    def estimate(self, top: NDArray, bottom: NDArray | float = 1.0) -> Estimate:
        """Each group's ratio of weighted totals. It is linearised over clusters, or else replicated."""
        total = self.members @ (self.weight * bottom)
        value = ratio(self.members @ (self.weight * top), total)
        counts = (self.weight * bottom > 0).astype(float)
        if self.replicates is not None:
            # A group within one sampled unit keeps its mean in every replicate, whatever the variable.
            probe = np.random.default_rng(0).random(len(top)) * counts
            units = (np.abs(self._replicated(probe, counts)) > 1e-5).sum(axis=0) + 1
            units = np.minimum(units, self.members @ counts)
            return Estimate(value, csr_array(self._replicated(top, bottom) * np.sqrt(self.factor)), units)
        influence = np.nan_to_num(ratio(self.weight * (top - value[self.group] * bottom), total[self.group]))
        where, shape = (self.cluster, self.group), (self.cluster.max() + 1, len(self.names))
        units = (csr_array((counts, where), shape) > 0).sum(axis=0)
        correction = diags_array(np.sqrt(units / np.maximum(units - 1, 1)))
        return Estimate(value, csr_array((influence, where), shape) @ correction, units)

    def _replicated(self, top: NDArray, bottom: NDArray | float) -> NDArray:
        """Replicates x groups: each replicate's estimate less the full sample's."""
        weights = np.column_stack([self.weight, np.asarray(self.replicates)])
        values = ratio(*(self.members @ (weights * np.reshape(x, (-1, 1))) for x in (top, bottom))).T
        return np.nan_to_num(values[1:] - values[0])


def replication(weight: NDArray, replicates: NDArray) -> tuple[float, str]:
    """The variance factor that the replicate weights call for, and their method if it is a known one.

    Under every method, the factor times a person's sum of (replicate / weight - 1)^2 is 1.
    """
    ratios, count = replicates[weight > 0] / weight[weight > 0, None], replicates.shape[1]
    sums = ((ratios - 1) ** 2).sum(axis=1)
    sums = sums[sums > 1e-9]  # a unit that was certain to be drawn does not vary
    usual = np.median(sums) if len(sums) else np.nan
    if not len(sums) or np.mean(np.abs(np.log(sums / usual)) < np.log(NEAR)) < 0.5:
        raise InputError(
            "The replicate weights follow neither balanced repeated replication nor a jackknife with one "
            "factor. Give --replicate-factor, the factor of the squared deviations in the survey's manual."
        )
    known = {
        "Fay's method with k = 0.5": 1 / (count * 0.5**2),
        "the delete-one jackknife": (count - 1) / count,
        "the paired jackknife": 1.0,
        "the paired jackknife with both halves": 0.5,
        "balanced repeated replication": 1 / count,
        "Fay's method with k = 0.3": 1 / (count * 0.7**2),
    }
    name = min(known, key=lambda name: abs(np.log(known[name] * usual)))
    return (known[name], name) if abs(np.log(known[name] * usual)) < np.log(NEAR) else (1 / usual, "")
