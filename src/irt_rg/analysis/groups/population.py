"""A fit's population, with a mean of every trait for each group.

Persons' scores are drawn toward the fit's population, so their averages understate the gaps between groups
that the fit did not know. Here each person keeps the fit's own prediction (covariates, schools), each group
gets a shift from it, and the shifts and the covariance within groups are estimated by weighted marginal
likelihood. The persons' posteriors are points, which are reweighted to the new population.

Points are persons x traits x points, as residuals from the fit's prediction.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from irt_rg.analysis.groups.sampling import Sample
from irt_rg.integrate.batch import Normals

MOST_STEPS, TOLERANCE = 30, 1e-3
# A shift is held toward 0 as by so many persons, so that it is finite in a group with no guess or no error.
HOLD_ABILITY, HOLD_OTHERS = 0.02, 1.0
LEAST_INFORMATION = 0.02  # as a share of the prior's; less is lost in the noise of the points


@dataclass(frozen=True, eq=False)
class GroupPopulation:
    sample: Sample
    fitted_covariance: NDArray
    shifts: NDArray  # groups x traits
    covariance: NDArray
    pull: NDArray  # persons x traits: how each moves their group's shift, times the inverse covariance

    def reweigh(self, points: NDArray, weight: NDArray | float = 1.0) -> NDArray:
        """Weights in this population, from those in the fit's."""
        fitted = Normals.from_moments(np.zeros(1), self.fitted_covariance)
        own = Normals.from_moments(self.shifts[self.sample.group, :, None], self.covariance)
        before, after = fitted.half_squared_distance(points), own.half_squared_distance(points)
        with np.errstate(divide="ignore"):
            return softmax(np.log(weight, dtype=np.float32) + before - after, axis=-1)

    def unshrunk(self, quantity: NDArray, points: NDArray, weight: NDArray) -> NDArray:
        """For each person, a value whose group average is the estimate of `quantity` (persons x points).

        It is the posterior mean, plus the person's influence on the others' means. So the values scatter by
        the persons' true differences and their measurement errors together, as observed scores do.
        """
        mean = (weight * quantity).sum(axis=-1, dtype=float)
        slope = self.sample.average(np.einsum("pkm,pm->pk", points, weight * (quantity - mean[:, None])))
        return mean + (slope[self.sample.group] * self.pull).sum(axis=1)


def group_population(sample: Sample, points: NDArray, weight: NDArray, fitted: NDArray) -> GroupPopulation:
    """Newton steps for the shifts, and EM steps for the covariance, which keeps the `fitted` zeros."""
    n_traits, totals = len(fitted), sample.members @ sample.weight
    effective = np.maximum(totals**2 / np.maximum(sample.members @ sample.weight**2, 1e-300), 1)[
        :, None, None
    ]
    hold = np.diag([HOLD_ABILITY] + [HOLD_OTHERS] * (n_traits - 1)) / effective
    shifts, covariance = np.zeros((len(totals), n_traits)), fitted
    for _ in range(MOST_STEPS):
        now = GroupPopulation(sample, fitted, shifts, covariance, np.zeros(0)).reweigh(points, weight)
        weighted = points * now[:, None]
        mean = weighted.sum(axis=-1, dtype=float)
        # From here on, in units in which the covariance is the identity.
        root = np.linalg.cholesky(covariance)
        unit = np.linalg.inv(root)
        doubt = unit @ sample.average(weighted @ points.mT - mean[:, :, None] * mean[:, None]) @ unit.T
        values, vectors = np.linalg.eigh(np.eye(n_traits) - doubt)
        information = vectors * values.clip(LEAST_INFORMATION)[:, None] @ vectors.mT
        gain, apart = np.linalg.inv(information + hold), (mean - shifts[sample.group]) @ unit.T
        average = sample.average(apart)
        step = (gain @ (average[..., None] - hold @ unit @ shifts[..., None]))[..., 0].clip(-1, 1)
        apart -= average[sample.group]
        # The last term is for the shifts' own errors, without which many small groups would narrow it.
        within = doubt + sample.average(apart[:, :, None] * apart[:, None])
        within = np.average(within + information @ gain @ information / effective, axis=0, weights=totals)
        shifts, covariance = shifts + step @ root.T, root @ within @ root.T * (fitted != 0)
        if max(np.abs(step[:, 0]).max(), np.abs(step).max() / 20, abs(within[0, 0] - 1) / 5) < TOLERANCE:
            break
    pull = np.einsum("pjk,pk->pj", gain[sample.group], apart) @ unit
    return GroupPopulation(sample, fitted, shifts, covariance, pull)
