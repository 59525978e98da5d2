"""The generating model's parameters, from what a study says of them."""

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.study_design import Distribution, Value
from irt_rg.errors import InputError
from irt_rg.model.likelihood import logistic, logit
from irt_rg.model.parameters import CORRELATIONS, coordinates, parameters
from irt_rg.model.population import draw_item_logits, draw_persons, trait_covariance
from irt_rg.model.specification import Model, Values
from irt_rg.study.layout import group_names, testlet_names
from irt_rg.study.values import Seeds, expand

POOLED = ("mu_pi", "sd_pi")
POSITIVE = ("a", "alpha", "alpha0", "var_theta", "var_tau", "var_zeta")
NOT_NEGATIVE = ("var_gamma", "var_lambda", "sd_pi", "sd_b", "sd_beta", "sd_a")
REDRAWS = 100


def needed(model: Model, given: dict[str, Value]) -> list[str]:
    """The names under `truth` that `model` generates from."""
    follows = {*model.regressions, "pi", *POOLED}
    names = [
        name
        for name, parameter in parameters(model).items()
        if not (parameter.derive or parameter.is_personal or name in follows)
    ]
    if not model.guesses:
        return names
    is_pooled = model.guess_covariates or any(name in given for name in POOLED)
    if is_pooled and "pi" in given:
        raise InputError(
            "`truth.pi` cannot be given where it follows from `mu_pi` and `sd_pi`, as it does with "
            "`guess_covariates`. In a condition, `pi: null` removes it."
        )
    return [*names, *(POOLED if is_pooled else ["pi"])]


def draw_truth(model: Model, given: dict[str, Value], item_seeds: Seeds, seeds: Seeds) -> Values:
    """Every parameter of the items, the population and the persons."""
    names = needed(model, given)
    if lacking := [name for name in names if name not in given]:
        raise InputError(f"`truth` lacks {', '.join(lacking)}, which the generating model needs.")
    rates_by_person = model.settings.guessing == "person" and "pi" in names
    values = {
        name: _draw_parameter(model, name, given[name], item_seeds.stream("truth", name))
        for name in names
        if not (name == "pi" and rates_by_person)
    }
    values |= _explained_parameters(model, values, item_seeds)
    if model.guesses_by_item and "pi" not in values:
        values["pi"] = logistic(draw_item_logits(model, values, item_seeds.stream("truth", "pi")))
    if np.linalg.eigvalsh(trait_covariance(model, values)).min() <= 0:
        raise InputError("The correlations under `truth` are impossible together. Make them weaker.")

    unused_pool = dict.fromkeys(POOLED, np.zeros(()))
    values |= draw_persons(model, unused_pool | values, seeds.stream("persons"))
    if rates_by_person:
        groups = group_names(model.data).tolist()
        values["zeta"] = logit(_draw_in_range("pi", given["pi"], groups, seeds.stream("person rates")))
    return values


def _draw_parameter(model: Model, name: str, value: Value, rng: np.random.Generator) -> NDArray:
    dims = parameters(model)[name].dims
    if not dims:
        return _draw_in_range(name, value, [""], rng).reshape(())
    parents = testlet_names(model.test, dims[0]) if dims[0] in ("item", "page") else None
    return _draw_in_range(name, value, list(coordinates(model)[dims[0]]), rng, parents)


def _draw_in_range(
    name: str, value: Value, labels: list[str], rng: np.random.Generator, parents: list[str] | None = None
) -> NDArray:
    drawn = expand(f"truth.{name}", value, labels, rng, parents)
    if drawn.dtype.kind != "f":
        raise InputError(f"`truth.{name}` must hold numbers only.")
    is_random = isinstance(value, Distribution) and not value.cycle
    for _ in range(REDRAWS if is_random else 1):
        allowed, rule = _range(name, drawn)
        if allowed.all():
            return drawn
        refused = drawn[~allowed][0]
        drawn = np.where(allowed, drawn, expand(f"truth.{name}", value, labels, rng, parents))
    raise InputError(f"`truth.{name}` must be {rule}, but gives {refused:g}.")


def _range(name: str, values: NDArray) -> tuple[NDArray[np.bool_], str]:
    if name in POSITIVE:
        return values > 0, "above 0"
    if name in NOT_NEGATIVE:
        return values >= 0, "0 or more"
    if name in CORRELATIONS:
        return np.abs(values) < 1, "between -1 and 1"
    if name == "pi":
        return (values >= 0) & (values <= 1), "from 0 to 1"
    return np.isfinite(values), "finite"


def _explained_parameters(model: Model, values: Values, item_seeds: Seeds) -> Values:
    explained = {}
    for target, regression in model.regressions.items():
        spread = values[regression.residual_sd] if regression.residual_sd else 0.0
        fitted = regression.design.matrix @ values[regression.coefficients]
        linear = item_seeds.stream("residual", target).normal(fitted, spread)
        explained[target] = np.exp(linear) if target == "a" else linear
    return explained
