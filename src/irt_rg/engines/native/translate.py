"""Between the native engine's value vector and the form of draws that all engines share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.hierarchy import TRAIT_OF, Hierarchy
from irt_rg.model.likelihood import logistic, logit
from irt_rg.model.population import covariance_values, trait_covariance
from irt_rg.model.specification import Values

_LOGARITHM = (np.log, np.exp)
_LOG_SD = (lambda variance: np.log(variance) / 2, lambda log_sd: np.exp(2 * log_sd))
# Parameter -> (to the sampling scale, back from it).
_SCALES: dict[str, tuple[Any, Any]] = {
    **dict.fromkeys(("a", "alpha", "alpha0", "sd_b", "sd_beta", "sd_a", "sd_pi"), _LOGARITHM),
    **dict.fromkeys(("var_gamma", "var_lambda"), _LOG_SD),
    "pi": (logit, logistic),
}
_SCALARS = {"beta0", "alpha0", "mu_pi", "sd_pi", "sd_b", "sd_beta", "sd_a"}
_PERSONAL = {"theta", "tau", "zeta"}
_COVARIANCE = {"trait_sd", "trait_slope"}


def write_values(hierarchy: Hierarchy, values: Values, vector: NDArray[np.float32]) -> None:
    """Put one draw into `vector`."""
    for name, run in hierarchy.runs.items():
        if name in hierarchy.rotations:
            vector[run.slice] = values[name] @ hierarchy.rotations[name]
        elif name not in _COVARIANCE:
            vector[run.slice] = _SCALES[name][0](values[name]) if name in _SCALES else values[name]
    factor = np.linalg.cholesky(trait_covariance(hierarchy.model, values))
    residual_sd = np.diag(factor)
    slopes = -residual_sd[:, None] * np.linalg.inv(factor)
    vector[hierarchy.runs["trait_sd"].slice] = np.log(residual_sd)
    vector[hierarchy.runs["trait_slope"].slice] = slopes[np.tril_indices(len(factor), -1)]
    for name, testlets in hierarchy.in_testlet.items():
        for column, testlet in enumerate(testlets):
            total = values[TRAIT_OF[name]] + values[name][:, column]
            vector[testlet.run.slice] = total[testlet.persons]


def read_values(hierarchy: Hierarchy, vectors: NDArray) -> Values:
    """The draws in the rows of `vectors`. Those of persons keep its precision."""
    model = hierarchy.model
    values: Values = {}
    for name, run in hierarchy.runs.items():
        draws = vectors[:, run.slice].astype(vectors.dtype if name in _PERSONAL else float)
        if name in hierarchy.rotations:
            draws = np.einsum("dk,jk->dj", draws, hierarchy.rotations[name])
        elif name in _SCALES:
            draws = _SCALES[name][1](draws)
        values[name] = draws[:, 0] if name in _SCALARS else draws
    factor = trait_factor(values.pop("trait_sd"), values.pop("trait_slope"))
    values |= covariance_values(model, factor @ factor.swapaxes(-1, -2))
    for name, testlets in hierarchy.in_testlet.items():
        trait = values[TRAIT_OF[name]]
        effects = np.zeros((len(vectors), len(testlets), model.n_persons), vectors.dtype)
        for column, testlet in enumerate(testlets):
            persons = slice(None) if testlet.run.size == model.n_persons else testlet.persons
            effects[:, column, persons] = vectors[:, testlet.run.slice] - trait[:, persons]
        effects *= model.testlet_effects[name].observed.T
        values[name] = effects.swapaxes(1, 2)
    return values


def trait_factor(log_sd: NDArray, slopes: NDArray) -> NDArray:
    """The Cholesky factor of the traits' covariance, from their chain of regressions."""
    n_traits = log_sd.shape[-1]
    factor = np.exp(log_sd)[..., None] * np.eye(n_traits)
    pairs = ((row, column) for row in range(n_traits) for column in range(row))
    for k, (row, column) in enumerate(pairs):
        factor[..., row, :] += slopes[..., k, None] * factor[..., column, :]
    return factor
