"""What a fitted model's parameters ought to be, where the generating model gives them a meaning."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.errors import InputError
from irt_rg.model.parameters import CORRELATIONS, coordinates, parameters
from irt_rg.model.population import trait_covariance, trait_means
from irt_rg.model.specification import GuessCovariates, Model, Values
from irt_rg.study.replication import Labelled, Replication

# The power of theta's unit that each parameter is measured in.
THETA_UNITS = {"theta": 1, "b": 1, "effect_theta": 1, "var_theta": 2, "var_gamma": 2, "a": -1}
PERSON_TERM = ("var_zeta", "rho_theta_zeta", "rho_tau_zeta")


def true_values(replication: Replication, fitted: Model) -> Values:
    """By parameter of `fitted`; one that has no counterpart in the generating model is left out."""
    generator, truth = replication.generator, replication.truth
    assert generator is not None
    values: Values = {name: truth[name] for name in ("theta", "tau", "b", "beta", "alpha") if name in truth}
    values["a"] = truth.get("a", np.ones_like(truth["b"]))
    values |= _population(generator, truth, fitted)
    person_term = {name: values.pop(name) for name in PERSON_TERM if name in values}
    values |= _guessing(replication, fitted, person_term)
    for effect, testlets in fitted.testlet_effects.items():
        values[f"var_{effect}"] = truth.get(f"var_{effect}", np.zeros(len(testlets.testlets)))

    unit = _unit(values, fitted)
    values |= {name: values[name] * unit**power for name, power in THETA_UNITS.items() if name in values}
    values |= _features(generator, truth, fitted, values, unit)
    table = parameters(fitted)
    for name, parameter in table.items():
        is_defined = not name.startswith("explained_") or name.replace("explained", "sd") in values
        if parameter.derive and is_defined:
            with np.errstate(invalid="ignore"):  # no share is explained of a variance of 0
                values[name] = parameter.derive(values)
    if not fitted.settings.discrimination and not _is_constant(values["a"]):
        # Unequal slopes give the fitted scale no exact unit, and its variances no true value.
        values = {name: value for name, value in values.items() if name not in ("var_theta", "var_gamma")}
    return {name: value for name, value in values.items() if name in table}


def on_boundary(parameter: str, true: NDArray) -> NDArray[np.bool_]:
    """Where a true value is at the end of its parameter's range, and no interval can hold it."""
    is_share = parameter == "pi" or parameter.startswith("explained_")
    is_spread = parameter.startswith(("var_", "sd_", "ratio_"))
    return ((true == 0) & (is_share or is_spread)) | ((true == 1) & is_share)


def _unit(values: Values, fitted: Model) -> float:
    """The fitted model's theta per unit of the generated one: its variance is 1, or its slopes are."""
    if fitted.settings.discrimination:
        return float(values["var_theta"]) ** -0.5
    return float(np.exp(np.log(values["a"]).mean()))


def _population(generator: Model, truth: Values, fitted: Model) -> Values:
    """The latent regression, and the covariances about it, to which omitted covariates add."""
    traits, means = generator.traits, trait_means(generator, truth)
    values, unexplained = {}, means
    if covariates := fitted.person_covariates:
        unexplained = means - covariates.matrix @ np.linalg.lstsq(covariates.matrix, means)[0]
        for trait, mean in zip(traits, means.T, strict=True):
            if (effects := _exact_coefficients(covariates.matrix, mean)) is not None:
                values[f"effect_{trait}"] = effects
    covariance = trait_covariance(generator, truth) + unexplained.T @ unexplained / len(means)
    values |= {f"var_{trait}": covariance[k, k] for k, trait in enumerate(traits)}
    for name, (first, second) in CORRELATIONS.items():
        if first in traits and second in traits:
            spread = np.sqrt(values[f"var_{first}"] * values[f"var_{second}"])
            values[name] = covariance[traits.index(first), traits.index(second)] / spread
    return values


def _guessing(replication: Replication, fitted: Model, person_term: Values) -> Values:
    generator, truth = replication.generator, replication.truth
    assert generator is not None
    item_rates = replication.guessing_rates("item")
    if not np.nan_to_num(item_rates).any():
        return {"pi": item_rates}
    values: Values = {name: truth[name] for name in ("beta0", "alpha0") if name in truth}
    if fitted.settings.guessing == "item" and not fitted.guess_covariates:
        values["pi"] = item_rates  # a plain rate, whatever made it
    kinds = (generator.settings.guessing, fitted.settings.guessing)
    if (kinds[0] != kinds[1] and kinds != ("item", "both")) or replication.certain is not None:
        return values

    # From here on the fitted model must hold the generating one, since a logit depends on what else is in it.
    effect = np.zeros(len(generator.cells.item))
    if generator.guess_covariates:
        effect = _cell_covariates(generator, generator.guess_covariates) @ truth["delta"]
    columns = np.zeros((len(effect), 0))
    if fitted.guess_covariates:
        columns = _cell_covariates(fitted, fitted.guess_covariates)
    if (delta := _exact_coefficients(columns, effect)) is None:
        return values
    values |= {name: truth[name] for name in ("pi", "mu_pi", "sd_pi", "zeta") if name in truth}
    values |= person_term
    if kinds == ("item", "both"):
        values["var_zeta"] = np.zeros(())
    # Rates that the study fixed one by one may follow a covariate by design.
    if "mu_pi" in truth or _is_constant(truth["pi" if "pi" in truth else "zeta"]):
        values["delta"] = delta
    return values


def _cell_covariates(model: Model, covariates: GuessCovariates) -> NDArray:
    unit = model.cells.item if model.guesses_by_item else model.cells.person
    return covariates.between[unit] + covariates.within


def _features(generator: Model, truth: Values, fitted: Model, values: Values, unit: float) -> Values:
    """The effects of features that reproduce the generated ones exactly, and the residual SD."""
    found: Values = {}
    for target, regression in fitted.regressions.items():
        systematic = np.log(values[target]) if target == "a" else values[target]
        spread = np.zeros(())
        if (source := generator.regressions.get(target)) and source.residual_sd:
            scale, shift = (unit if target == "b" else 1.0), (-np.log(unit) if target == "a" else 0.0)
            systematic = source.design.matrix @ truth[source.coefficients] * scale + shift
            spread = truth[source.residual_sd] * scale
        if (effects := _exact_coefficients(regression.design.matrix, systematic)) is not None:
            found |= {regression.coefficients: effects, f"sd_{target}": spread}
    return found


def _exact_coefficients(columns: NDArray, target: NDArray) -> NDArray | None:
    coefficients = np.linalg.lstsq(columns, target)[0]
    return coefficients.round(12) + 0.0 if np.allclose(columns @ coefficients, target, atol=1e-8) else None


def _is_constant(values: NDArray) -> bool:
    return bool((values == values[0]).all())


def labelled(model: Model, values: Values) -> Labelled:
    """The parameters of `model` that `values` holds, as numbers, Series and DataFrames."""
    labels, found = coordinates(model), {}
    for name, parameter in parameters(model).items():
        if name in values:
            axes = [pd.Index(labels[dim], name=dim) for dim in parameter.dims]
            kind: Any = (float, pd.Series, pd.DataFrame)[len(axes)]
            found[name] = kind(np.array(values[name]), *axes)
    return found


def unlabelled(model: Model, given: Labelled) -> Values:
    """The reverse, for the persons and items that `model` has."""
    labels, values = coordinates(model), {}
    for name, parameter in parameters(model).items():
        if name in given and not parameter.derive:
            value: Any = given[name]
            axes: dict[str, Any] = dict(
                zip(("index", "columns"), (list(labels[dim]) for dim in parameter.dims), strict=False)
            )
            if isinstance(value, pd.Series | pd.DataFrame):
                value = value.reindex(**axes)
            values[name] = np.broadcast_to(np.asarray(value, float), [*map(len, axes.values())])
            if np.isnan(values[name]).any():
                raise InputError(
                    f"`truth` lacks `{name}` for some of the data. Add it, or set `model` to None."
                )
    return values
