"""The null model, the LLTM and the Rasch model by marginal maximum likelihood, on plain arrays.

    P(y_ij = 1) = logistic(theta_i - b_j),   theta ~ N(0, sd^2),   b = design @ effects

An estimate that does not exist is NaN. An item whose difficulty runs to infinity is fitted perfectly in the
limit and adds nothing to the deviance, but keeps its parameter: all three deviances are of the same data.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from irt_rg.analysis.difficulty.groups import ScoreGroups, group_scores
from irt_rg.analysis.difficulty.newton import Maximum, maximise
from irt_rg.analysis.difficulty.separation import decompose, separated_items, unit_columns
from irt_rg.errors import InputError

LEAST_FIRST_SD = 0.5  # a start at 0 could never leave it
ESTIMABLE = 1e-7


@dataclass(frozen=True, eq=False)
class Estimates:
    effects: NDArray[np.float64]
    effects_se: NDArray[np.float64]
    b: NDArray[np.float64]
    b_se: NDArray[np.float64]
    sd: float
    sd_se: float  # NaN when the variance is 0
    deviance: float
    parameters: int  # the variance included


@dataclass(frozen=True, eq=False)
class ThreeModels:
    null: Estimates
    lltm: Estimates
    rasch: Estimates
    groups: ScoreGroups  # of all items
    rasch_groups: ScoreGroups  # of the items with a finite Rasch difficulty
    nests_null: bool  # whether the design can give all items one difficulty

    @property
    def persons(self) -> int:
        """Those who answered anything."""
        return int(self.groups.size[self.groups.length > 0].sum())

    def by_name(self) -> dict[str, Estimates]:
        return {"null": self.null, "lltm": self.lltm, "rasch": self.rasch}


def fit_three_models(scores: NDArray[np.int8], design: NDArray) -> ThreeModels:
    """Calibrate persons x items `scores` (0, 1 or MISSING) concurrently, given an items x features design."""
    groups = group_scores(scores)
    answered = groups.answered > 0
    mixed = (groups.right > 0) & (groups.right < groups.answered)
    rasch_groups = _only(mixed, scores, groups)
    null = _fit_null(groups)
    rasch = _fit_rasch(rasch_groups, mixed, int(answered.sum()), null.sd)
    lltm = _fit_lltm(scores, groups, design, rasch)
    basis = decompose(unit_columns(design)[0][answered])[0]
    nests_null = bool(np.allclose(basis @ basis.sum(axis=0), 1))
    return ThreeModels(null, lltm, rasch, groups, rasch_groups, nests_null)


def _only(kept: NDArray, scores: NDArray, groups: ScoreGroups) -> ScoreGroups:
    if kept.any():
        groups = groups if kept.all() else group_scores(scores[:, kept])
    if not kept.any() or groups.longest < 2:
        raise InputError(
            "nobody answered two items that have both right and wrong answers, so ability and difficulty "
            "cannot be told apart. Check the scoring (`data.correct`) and the items included"
        )
    return groups


def _rough_difficulties(groups: ScoreGroups, sd: float) -> NDArray:
    """From proportions correct, by the normal approximation to the logistic."""
    return -logit((groups.right + 0.25) / (groups.answered + 0.5)) * np.sqrt(1 + sd**2 / 2.7)


def _fit_null(groups: ScoreGroups) -> Estimates:
    pooled = groups.pooled()
    found = maximise(pooled, None, _rough_difficulties(pooled, 1.0), 1.0)
    return _estimates(found, np.ones((1, 1)), np.ones((len(groups.right), 1)), parameters=2)


def _fit_rasch(groups: ScoreGroups, mixed: NDArray, answered_items: int, null_sd: float) -> Estimates:
    # Unequal difficulties flatten the mean item curve, so the null model understates the SD.
    sd = max(null_sd * np.sqrt(1 + _rough_difficulties(groups, 0.0).var() / 2.7), LEAST_FIRST_SD)
    sd = min(sd, 2 * null_sd + LEAST_FIRST_SD)
    found = maximise(groups, None, _rough_difficulties(groups, sd), sd)
    b, se = np.full((2, len(mixed)), np.nan)
    errors = np.sqrt(found.covariance.diagonal())
    b[mixed], se[mixed] = found.coefficients, errors[:-1]
    return Estimates(b, se, b, se, found.sd, errors[-1], -2 * found.log_likelihood, answered_items + 1)


def _fit_lltm(scores: NDArray, groups: ScoreGroups, design: NDArray, rasch: Estimates) -> Estimates:
    scaled, scale = unit_columns(design)
    answered = groups.answered > 0
    kept = answered & ~separated_items(scaled, groups.right, groups.answered)
    groups = _only(kept, scores, groups)
    basis, to_effects, undetermined = decompose(scaled[kept])
    sd = max(rasch.sd, LEAST_FIRST_SD)
    found = maximise(groups, basis, _rough_difficulties(groups, sd), sd)

    def from_coefficients(rows: NDArray) -> NDArray:
        estimable = np.abs(rows @ undetermined).sum(axis=1) < ESTIMABLE
        return np.where(estimable[:, None], rows @ to_effects, np.nan)

    effects = from_coefficients(np.eye(len(scale))) / scale[:, None]
    rank = decompose(scaled[answered])[0].shape[1]
    return _estimates(found, effects, from_coefficients(scaled), parameters=rank + 1)


def _estimates(found: Maximum, to_effects: NDArray, to_b: NDArray, parameters: int) -> Estimates:
    def mapped(matrix: NDArray) -> tuple[NDArray, NDArray]:
        variance = ((matrix @ found.covariance[:-1, :-1]) * matrix).sum(axis=1)
        return matrix @ found.coefficients, np.sqrt(variance)

    sd_se = float(np.sqrt(found.covariance[-1, -1]))
    return Estimates(
        *mapped(to_effects), *mapped(to_b), found.sd, sd_se, -2 * found.log_likelihood, parameters
    )
