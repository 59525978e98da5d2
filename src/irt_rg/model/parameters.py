"""The one table of parameters: when each exists, what it runs over and what it means."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from irt_rg.model.specification import Model, Values

CORRELATIONS = {
    "rho": ("theta", "tau"),
    "rho_theta_zeta": ("theta", "zeta"),
    "rho_tau_zeta": ("tau", "zeta"),
}


@dataclass(frozen=True)
class Parameter:
    name: str
    dims: tuple[str, ...]
    meaning: str
    prior: str | None  # its setting under `model.priors`, unless other parameters determine its distribution
    derive: Callable[[Values], NDArray] | None = None  # engines draw the parameters that have none

    @property
    def is_personal(self) -> bool:
        return "person" in self.dims


def parameters(model: Model) -> dict[str, Parameter]:
    """The parameters of `model`, in the order of the summary."""
    settings, effects, traits = model.settings, model.testlet_effects, model.traits
    pooled, explained = model.pools_guessing, model.regressions
    table: list[Parameter] = []

    def add(exists: bool, name: str, dims: str, meaning: str, prior: str | None = None) -> None:
        if exists:
            table.append(Parameter(name, tuple(dims.split()), meaning, prior))

    def own_prior(name: str) -> str | None:
        return None if name in explained else name

    add(True, "b", "item", "difficulty", own_prior("b"))
    add(settings.discrimination, "a", "item", "discrimination", own_prior("a"))
    add(model.guesses_by_item, "pi", "item", "guessing rate", "pi")
    add(settings.times, "beta", "page", "time intensity", own_prior("beta"))
    add(settings.times, "alpha", "page", "time discrimination", "alpha")
    add(model.has_guess_times, "beta0", "", "time intensity of guesses", "beta0")
    add(model.has_guess_times, "alpha0", "", "time discrimination of guesses", "alpha0")
    add(pooled, "mu_pi", "", "mean logit of guessing", "mu_pi")
    add(pooled, "sd_pi", "", "SD of the logit of pi", "sd_pi")
    add(bool(model.guess_covariates), "delta", "guess_covariate", "effect on the logit of guessing", "delta")
    for target, regression in explained.items():
        name, spread = regression.coefficients, regression.residual_sd
        add(True, name, _feature_dim(target), f"effect of a feature on {_linear(target)}", name)
        if spread:
            add(True, spread, "", f"residual SD of {_linear(target)}", spread)
            meaning = f"share of the variance of {_linear(target)} that the features explain"
            table.append(
                Parameter(f"explained_{target}", (), meaning, None, partial(_explained, model, target))
            )
    for effect in effects:
        add(True, f"var_{effect}", f"{effect}_testlet", f"variance of {effect}", f"var_{effect}")
    given = ", given the covariates" if model.person_covariates else ""
    for trait in traits:
        # With discriminations the variance of theta is fixed at 1, which sets their scale.
        free = trait != "theta" or not settings.discrimination
        meaning = f"variance of {trait}" + ("" if trait == "zeta" else given)
        add(free, f"var_{trait}", "", meaning, "covariance")
    for name, pair in CORRELATIONS.items():
        meaning = f"correlation of {pair[0]} and {pair[1]}{given}"
        add(set(pair) <= set(traits), name, "", meaning, "covariance")
    for trait in ("theta", "tau"):
        regressed = bool(model.person_covariates) and trait in traits
        add(regressed, f"effect_{trait}", "person_covariate", f"effect on {trait}", f"effect_{trait}")
    for effect, trait in (("gamma", "theta"), ("lambda", "tau")):
        if effect in effects:
            meaning = f"testlet effect size, var_{effect} / var_{trait}"
            ratio = partial(_variance_ratio, effect, trait)
            table.append(Parameter(f"ratio_{effect}", (f"{effect}_testlet",), meaning, None, ratio))

    add(True, "theta", "person", "ability")
    add(settings.times, "tau", "person", "speed")
    add(model.guesses_by_person, "zeta", "person", "person's term in the logit of guessing")
    add("gamma" in effects, "gamma", "person gamma_testlet", "testlet effect on ability")
    add("lambda" in effects, "lambda", "person lambda_testlet", "testlet effect on speed")
    return {parameter.name: parameter for parameter in table}


def coordinates(model: Model) -> dict[str, tuple[str, ...]]:
    """The labels along each dimension."""
    labels = {"person": model.data.persons, "item": model.test.items, "page": model.test.pages}
    labels |= {f"{name}_testlet": effect.testlets for name, effect in model.testlet_effects.items()}
    labels |= {_feature_dim(name): regression.design.names for name, regression in model.regressions.items()}
    if model.person_covariates:
        labels["person_covariate"] = model.person_covariates.names
    if model.guess_covariates:
        labels["guess_covariate"] = model.guess_covariates.names
    return labels


def with_derived(model: Model, values: Values) -> Values:
    """`values` and the parameters that follow from them."""
    return values | {p.name: p.derive(values) for p in parameters(model).values() if p.derive}


def _feature_dim(target: str) -> str:
    return "feature" if target == "b" else f"{target}_feature"


def _linear(target: str) -> str:
    return "log a" if target == "a" else target


def _variance_ratio(effect: str, trait: str, values: Values) -> NDArray:
    return values[f"var_{effect}"] / np.asarray(values.get(f"var_{trait}", 1.0))[..., None]


def _explained(model: Model, target: str, values: Values) -> NDArray:
    regression = model.regressions[target]
    fitted = (values[regression.coefficients] @ regression.design.matrix.T).var(axis=-1)
    return fitted / (fitted + values[f"sd_{target}"] ** 2)
