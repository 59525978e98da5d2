"""The one table of parameters: when each exists, what it runs over, its support, its prior and its label."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from irt_rg.model.maths import logistic, logit
from irt_rg.model.specification import Model, Values

CORRELATIONS = {
    "rho": ("theta", "tau"),
    "rho_theta_zeta": ("theta", "zeta"),
    "rho_tau_zeta": ("tau", "zeta"),
}


@dataclass(frozen=True)
class Support:
    """The values that a parameter can take, with the way to and from the whole real line."""

    name: str
    lower: float
    upper: float
    to_free: Callable[[NDArray], NDArray]
    from_free: Callable[[NDArray], NDArray]


REAL = Support("real", -np.inf, np.inf, np.asarray, np.asarray)
POSITIVE = Support("positive", 0, np.inf, np.log, np.exp)
VARIANCE = Support("variance", 0, np.inf, lambda variance: np.log(variance) / 2, lambda x: np.exp(2 * x))
SHARE = Support("share", 0, 1, logit, logistic)
CORRELATION = Support("correlation", -1, 1, np.arctanh, np.tanh)


@dataclass(frozen=True)
class Parameter:
    name: str
    dims: tuple[str, ...]
    support: Support
    meaning: str
    prior: str | None  # its setting under `model.priors`, unless other parameters determine its distribution
    derive: Callable[[Values], NDArray] | None = None  # engines draw the parameters that have none

    @property
    def is_personal(self) -> bool:
        return "person" in self.dims


SHAPES = {
    name: Parameter(name, (), support, meaning, name)
    for name, support, meaning in (
        ("skew", REAL, "skew of log solution times, toward slow ones"),
        ("tail_slow", POSITIVE, "weight of the slow tail of solution times"),
    )
}


def parameters(model: Model) -> dict[str, Parameter]:
    """The parameters of `model`, in the order of the summary."""
    settings, effects, traits = model.settings, model.testlet_effects, model.traits
    pooled, explained, quick = model.pools_guessing, model.regressions, model.has_quick_solutions
    table: list[Parameter] = []

    def add(
        exists: bool, name: str, dims: str, support: Support, meaning: str, prior: str | None = ""
    ) -> None:
        if exists:
            table.append(
                Parameter(name, tuple(dims.split()), support, meaning, name if prior == "" else prior)
            )

    def derive(name: str, dims: str, support: Support, meaning: str, rule: Callable) -> None:
        table.append(Parameter(name, tuple(dims.split()), support, meaning, None, rule))

    def own(name: str) -> str | None:
        return None if name in explained or (name == "a" and model.pools_slopes) else name

    add(True, "b", "item", REAL, "difficulty", own("b"))
    add(bool(model.has_step.any()), "step", "item_step", REAL, "a step's difficulty, less its item's b")
    add(bool(settings.discrimination), "a", "item", POSITIVE, "discrimination", own("a"))
    add(model.pools_slopes, "sd_a", "", POSITIVE, "SD of log a")
    rapid = "rapid responses" if model.has_skips or quick else "guesses"
    rate = "guessing rate" if rapid == "guesses" else f"rate of {rapid}"
    logit_pi = "logit of guessing" if rapid == "guesses" else f"logit of {rapid}"
    add(model.guesses_by_item, "pi", "item", SHARE, rate)
    add(model.has_skips, "p_skip", "item", SHARE, "share of skips among rapid responses")
    add(model.has_skips, "p_omit", "item", SHARE, "rate of considered omissions")
    add(quick, "pi_quick", "item", SHARE, "share of quick solutions among rapid answers", None)
    add(settings.times, "beta", "page", REAL, "time intensity", own("beta"))
    add(settings.times, "alpha", "page", POSITIVE, "time discrimination")
    table += [SHAPES[name] for name in model.time_shape]
    location, alpha = ("guess_time", "guess_spread") if settings.rapid else ("", "")
    add(model.has_guess_times, "beta0", "", REAL, f"time intensity of {rapid}", location)
    add(model.has_guess_times, "alpha0", "", POSITIVE, f"time discrimination of {rapid}", alpha)
    add(pooled, "mu_pi", "", REAL, f"mean {logit_pi}")
    add(pooled, "sd_pi", "", POSITIVE, "SD of the logit of pi")
    add(quick, "mu_quick", "", REAL, "mean logit of quick solutions")
    add(quick, "sd_quick", "", POSITIVE, "SD of the logit of pi_quick")
    add(bool(model.guess_covariates), "delta", "guess_covariate", REAL, f"effect on the {logit_pi}")
    for target, regression in explained.items():
        linear, spread = _linear(target), regression.residual_sd
        add(True, regression.coefficients, _feature_dim(target), REAL, f"effect of a feature on {linear}")
        if spread:
            add(True, spread, "", POSITIVE, f"residual SD of {linear}")
            meaning = f"share of the variance of {linear} that the features explain"
            derive(f"explained_{target}", "", SHARE, meaning, partial(_explained, model, target))
    for effect in effects:
        add(True, f"var_{effect}", f"{effect}_testlet", VARIANCE, f"variance of {effect}")
    given = ", given the covariates" if model.person_covariates else ""
    for trait in traits:
        meaning = f"variance of {trait}" + (given if trait in ("theta", "tau") else "")
        meaning += ", within groups" if trait in model.random_effects else ""
        own_prior = getattr(model.priors, f"var_{trait}", "covariance") != "covariance"
        prior = f"var_{trait}" if own_prior else "covariance"
        add(trait != "theta" or not model.fixes_var_theta, f"var_{trait}", "", VARIANCE, meaning, prior)
    for name, pair in CORRELATIONS.items():
        meaning = f"correlation of {pair[0]} and {pair[1]}{given}"
        add(set(pair) <= set(traits), name, "", CORRELATION, meaning, "covariance")
    for trait in ("theta", "tau"):
        regressed = bool(model.person_covariates) and trait in traits
        add(regressed, f"effect_{trait}", "person_covariate", REAL, f"effect on {trait}")
    for target in model.random_effects:
        linear, by = _linear(target), f"{target}_grouping"
        add(True, f"sd_group_{target}", by, POSITIVE, f"SD of {linear} between groups", "sd_group")
        meaning = f"intraclass correlation of {linear}"
        if target in traits or explained[target].residual_sd:
            derive(f"icc_{target}", by, SHARE, meaning, partial(_intraclass, target))
        add(True, f"group_{target}", f"{target}_group", REAL, f"a group's effect on {linear}", None)
    for effect, trait in (("gamma", "theta"), ("lambda", "tau")):
        if effect in effects:
            meaning = f"testlet effect size, var_{effect} / var_{trait}"
            ratio = partial(_variance_ratio, effect, trait)
            derive(f"ratio_{effect}", f"{effect}_testlet", POSITIVE, meaning, ratio)

    add(True, "theta", "person", REAL, "ability", None)
    add(settings.times, "tau", "person", REAL, "speed", None)
    add(model.guesses_by_person, "zeta", "person", REAL, f"person's term in the {logit_pi}", None)
    add(quick, "xi", "person", REAL, "person's term in the logit of quick solutions", None)
    add("gamma" in effects, "gamma", "person gamma_testlet", REAL, "testlet effect on ability", None)
    add("lambda" in effects, "lambda", "person lambda_testlet", REAL, "testlet effect on speed", None)
    return {parameter.name: parameter for parameter in table}


def coordinates(model: Model) -> dict[str, tuple[str, ...]]:
    """The labels along each dimension."""
    test = model.test
    labels = {"person": model.data.persons, "item": test.items, "page": test.pages}
    if model.has_step.any():
        labels["item_step"] = tuple(f"{test.items[j]}:{k + 1}" for j, k in np.argwhere(model.has_step))
    labels |= {f"{name}_testlet": effect.testlets for name, effect in model.testlet_effects.items()}
    labels |= {_feature_dim(name): regression.design.names for name, regression in model.regressions.items()}
    if model.person_covariates:
        labels["person_covariate"] = model.person_covariates.names
    if model.guess_covariates:
        labels["guess_covariate"] = model.guess_covariates.names
    for target, groupings in model.random_effects.items():
        labels[f"{target}_grouping"] = tuple(grouping.column for grouping in groupings)
        labels[f"{target}_group"] = tuple(f"{g.column}={level}" for g in groupings for level in g.levels)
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


def _unexplained(target: str, values: Values) -> NDArray:
    """The variance about the regression: within groups, and between them."""
    within = values[f"sd_{target}"] ** 2 if f"sd_{target}" in values else values.get(f"var_{target}", 1.0)
    return within + (values.get(f"sd_group_{target}", np.zeros(1)) ** 2).sum(axis=-1)


def _intraclass(target: str, values: Values) -> NDArray:
    return values[f"sd_group_{target}"] ** 2 / _unexplained(target, values)[..., None]


def _explained(model: Model, target: str, values: Values) -> NDArray:
    regression = model.regressions[target]
    fitted = (values[regression.coefficients] @ regression.design.matrix.T).var(axis=-1)
    return fitted / (fitted + _unexplained(target, values))
