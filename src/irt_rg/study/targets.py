"""What a fitted model's parameters ought to be, where the generating model gives them a meaning."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING
from irt_rg.errors import InputError
from irt_rg.model.behaviours import QUICK
from irt_rg.model.parameters import CORRELATIONS, coordinates, parameters
from irt_rg.model.population import covariance_values, group_effects, trait_covariance, trait_means
from irt_rg.model.specification import Model, Values
from irt_rg.study.replication import Labelled, Replication

LOGIT = ("pi", "mu_pi", "sd_pi", "delta")  # with all that belongs to zeta
# The power of theta's unit that each parameter is measured in.
THETA_UNITS = {"a": -1, "var_theta": 2, "var_gamma": 2} | dict.fromkeys(
    ("theta", "gamma", "b", "step", "effect_theta", "group_theta", "sd_group_theta"), 1
)


def true_values(replication: Replication, fitted: Model) -> Values:
    """By parameter of `fitted`; one that has no counterpart in the generating model is left out.

    A parameter of the same name and labels means the same in both models, unless a rule here says otherwise.
    """
    generator, truth = replication.generator, replication.truth
    assert generator is not None
    table, labels, own_labels = parameters(fitted), coordinates(fitted), coordinates(generator)
    shared = [n for n, p in table.items() if n in truth and all(labels[d] == own_labels[d] for d in p.dims)]
    values: dict[str, Any] = {name: truth[name] for name in shared}
    values["a"] = truth.get("a", np.ones_like(truth["b"]))
    values |= {name: np.zeros(len(labels[table[name].dims[0]])) for name in _absent_terms(generator, fitted)}
    if generator.time_shape and not fitted.time_shape:  # a mode and a width are not a mean and an SD
        values |= {"beta": None, "alpha": None}
    if not generator.time_shape:
        values |= dict.fromkeys(fitted.time_shape, np.zeros(()))
    if generator.settings.omissions != fitted.settings.omissions or replication.certain is not None:
        values |= {"p_omit": None, "p_skip": None}
    values |= _population(generator, truth, fitted)
    values |= _guessing(replication, fitted)

    slopes = np.log(values["a"])
    # The fitted theta per unit of the generated one: its variance is 1, or its slopes' geometric mean is.
    unit = (
        _theta_variance(generator, truth, values) ** -0.5 if fitted.fixes_var_theta else np.exp(slopes.mean())
    )
    values = {name: v * unit ** THETA_UNITS.get(name, 0) for name, v in values.items() if v is not None}
    if fitted.pools_slopes and not generator.pools_slopes:
        values["sd_a"] = slopes.std(ddof=1).round(12)
    values |= _features(generator, truth, fitted, values, unit)
    values = {name: value for name, value in values.items() if value is not None}
    # Unequal slopes give a scale of equal ones no exact unit, and its variances no true value.
    has_unit = fitted.settings.discrimination or _is_constant(slopes)
    unscaled = () if has_unit else ("var_theta", "var_gamma", "sd_group_theta")
    for name, parameter in table.items():
        if parameter.derive and _is_derivable(name, values, table):
            with (
                suppress(KeyError),
                np.errstate(invalid="ignore"),
            ):  # no share is explained of a variance of 0
                values[name] = parameter.derive(values)
    return {name: value for name, value in values.items() if name in table and name not in unscaled}


def _is_derivable(name: str, values: Values, table: dict) -> bool:
    """A derived parameter has a truth if the spreads of its target have."""
    target = {"gamma": "theta", "lambda": "tau"}.get(suffix := name.partition("_")[2], suffix)
    return all(
        f"{kind}_{target}" in values for kind in ("var", "sd", "sd_group") if f"{kind}_{target}" in table
    )


def _absent_terms(generator: Model, fitted: Model) -> list[str]:
    """The sizes of what only `fitted` has, which are truly 0."""
    sizes = [f"var_{effect}" for effect in fitted.testlet_effects if effect not in generator.testlet_effects]
    return sizes + [QUICK.rate] * (fitted.has_quick_solutions and not generator.has_quick_solutions)


def _theta_variance(generator: Model, truth: Values, values: dict[str, Any]) -> float:
    own = values["var_theta"]
    return float(trait_covariance(generator, truth)[0, 0] if own is None else own)


def _groups(generator: Model, truth: Values, fitted: Model, target: str) -> Values:
    """The true random effects on `target` of the groupings in `fitted`. Those of a needless one are 0."""
    if target not in fitted.random_effects:
        return {}
    known, labels, table = labelled(generator, truth), coordinates(fitted), parameters(fitted)
    return {
        name: pd.Series(known.get(name), dtype=float)
        .reindex(labels[table[name].dims[0]])
        .fillna(0)
        .to_numpy()
        for name in (f"sd_group_{target}", f"group_{target}")
    }


def _population(generator: Model, truth: Values, fitted: Model) -> dict[str, Any]:
    """The latent regression, and the covariances about it, to which omitted covariates and groups add."""
    values: dict[str, Any] = {}
    columns = fitted.person_covariates.matrix if fitted.person_covariates else np.zeros((fitted.n_persons, 0))
    left = trait_means(generator, truth)
    for k, trait in enumerate(generator.traits):
        values |= _groups(generator, truth, fitted, trait)
        fixed = left[:, k] - group_effects(generator, truth, trait)
        left[:, k] -= group_effects(fitted, values, trait)
        if trait in ("theta", "tau"):
            values[f"effect_{trait}"] = _exact_coefficients(columns, fixed)
            left[:, k] -= columns @ np.linalg.lstsq(columns, left[:, k])[0]
    covariance = trait_covariance(generator, truth) + left.T @ left / len(left)
    values |= {"var_theta": covariance[0, 0]} | covariance_values(generator, covariance)
    for trait, rest in zip(generator.traits, left.T, strict=True):
        if trait in fitted.random_effects and not np.allclose(rest, 0):  # it lies partly between the groups
            lost = [name for name, pair in CORRELATIONS.items() if trait in pair]
            values |= dict.fromkeys([*lost, f"var_{trait}", f"sd_group_{trait}", f"group_{trait}"])
    return values


def _guessing(replication: Replication, fitted: Model) -> dict[str, Any]:
    """A logit depends on what else is in it, so its terms have a truth only where `fitted` holds them all."""
    generator, truth = replication.generator, replication.truth
    assert generator is not None
    item_rates = replication.guessing_rates("item")
    terms = [name for name in parameters(fitted) if name in LOGIT or name.endswith("zeta")]
    unknown: dict[str, Any] = dict.fromkeys(terms)
    if not np.nan_to_num(item_rates).any():
        return unknown | {"pi": item_rates, "beta0": None, "alpha0": None}
    if fitted.settings.guessing == "item" and not fitted.guess_covariates:
        unknown["pi"] = item_rates  # a plain rate, whatever made it
    kinds = (generator.settings.guessing, fitted.settings.guessing)
    if (kinds[0] != kinds[1] and kinds != ("item", "both")) or replication.certain is not None:
        return unknown
    answered = replication.data.scores != MISSING
    effect = _cell_covariates(generator, answered) @ truth.get("delta", np.zeros(0))
    columns = _cell_covariates(fitted, answered)
    lacks_kind = (
        generator.has_skips > fitted.has_skips or generator.has_quick_solutions > fitted.has_quick_solutions
    )
    if (delta := _exact_coefficients(columns, effect)) is None or lacks_kind:
        return unknown
    # Rates that the study fixed one by one may follow a covariate by design.
    is_free = "mu_pi" in truth or _is_constant(truth["pi" if "pi" in truth else "zeta"])
    values = {"delta": delta if is_free else None}
    return values | ({"var_zeta": np.zeros(())} if kinds == ("item", "both") else {})


def _cell_covariates(model: Model, chosen: NDArray[np.bool_]) -> NDArray:
    return model.cell_covariates()[chosen[model.cells.person, model.cells.item]]


def _features(generator: Model, truth: Values, fitted: Model, values: Values, unit: float) -> dict[str, Any]:
    """The effects of features that reproduce the generated ones exactly, and the spreads about them."""
    found: dict[str, Any] = {}
    for target, regression in fitted.regressions.items():
        groups = _groups(generator, truth, fitted, target)
        found |= dict.fromkeys([regression.coefficients, f"sd_{target}", *groups])
        if target not in values:
            continue
        scale, shift = (unit if target == "b" else 1.0), (-np.log(unit) if target == "a" else 0.0)
        systematic, spread = np.log(values[target]) if target == "a" else values[target], np.zeros(())
        if source := generator.regressions.get(target):
            systematic = source.design.matrix @ truth[source.coefficients] * scale + shift
            spread = truth.get(f"sd_{target}", spread) * scale
        if (effects := _exact_coefficients(regression.design.matrix, systematic)) is not None:
            found[regression.coefficients] = effects
            if np.allclose(group_effects(generator, truth, target), group_effects(fitted, groups, target)):
                found |= {name: value * scale for name, value in groups.items()} | {f"sd_{target}": spread}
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
