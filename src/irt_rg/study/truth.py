"""The generating model's parameters, from what a study says of them."""

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.study_design import Distribution, Value
from irt_rg.errors import InputError
from irt_rg.model.maths import logistic, logit
from irt_rg.model.parameters import SHARE, VARIANCE, Parameter, coordinates, parameters
from irt_rg.model.population import draw_groups, draw_item_logits, draw_persons, item_means, trait_covariance
from irt_rg.model.specification import Model, Values
from irt_rg.study.layout import group_names, testlet_names
from irt_rg.study.values import Seeds, expand

POOLED = ("mu_pi", "sd_pi")
PERSONS_RATE = Parameter("pi", ("person",), SHARE, "guessing rate", "pi")
REDRAWS = 100


def needed(model: Model, given: dict[str, Value]) -> list[str]:
    """The names under `truth` that `model` generates from: those that do not follow from others."""
    names = [name for name, p in parameters(model).items() if p.prior and name not in ("pi", *POOLED)]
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
    names, table = needed(model, given), parameters(model)
    if lacking := [name for name in names if name not in given]:
        raise InputError(f"`truth` lacks {', '.join(lacking)}, which the generating model needs.")
    values = {
        name: _draw(model, table[name], given[name], item_seeds.stream("truth", name))
        for name in names
        if name in table
    }
    for target in model.random_effects:
        name, own = f"group_{target}", seeds if target in model.traits else item_seeds
        values[name] = draw_groups(model, values, own.stream(name))[name]
    values |= _item_parameters(model, values, item_seeds)
    if np.linalg.eigvalsh(trait_covariance(model, values)).min() <= 0:
        raise InputError("The correlations under `truth` are impossible together. Make them weaker.")

    unused_pool = dict.fromkeys(POOLED, np.zeros(()))
    values |= draw_persons(model, unused_pool | values, seeds.stream("persons"))
    if "pi" in names and "pi" not in table:
        values["zeta"] = logit(_draw(model, PERSONS_RATE, given["pi"], seeds.stream("person rates")))
    return values


def _item_parameters(model: Model, values: Values, seeds: Seeds) -> Values:
    """Those that follow from others."""
    found, count = {}, len(model.test.items)
    for target, regression in model.regressions.items():
        spread = values[regression.residual_sd] if regression.residual_sd else 0.0
        linear = seeds.stream("residual", target).normal(item_means(model, values, target), spread)
        found[target] = np.exp(linear) if target == "a" else linear
    if model.pools_slopes:
        log_a = seeds.stream("truth", "a").normal(0, values["sd_a"], count)
        found["a"] = np.exp(log_a - log_a.mean())
    if "step" in values:  # an item's steps sum to 0
        found["step"] = model.bases["step"] @ (values["step"] @ model.bases["step"])
    if model.guesses_by_item and "pi" not in values:
        found["pi"] = logistic(draw_item_logits(model, values, seeds.stream("truth", "pi")))
    if model.has_quick_solutions:
        logits = seeds.stream("truth", "pi_quick").normal(values["mu_quick"], values["sd_quick"], count)
        found["pi_quick"] = logistic(logits)
    return found


def _draw(model: Model, parameter: Parameter, value: Value, rng: np.random.Generator) -> NDArray:
    """A random value outside the parameter's range is drawn again."""
    name, support, dim = f"truth.{parameter.name}", parameter.support, next(iter(parameter.dims), "")
    labels = group_names(model.data).tolist() if dim == "person" else coordinates(model).get(dim, [""])
    parents = testlet_names(model.test, dim) if dim in ("item", "page") else None
    # A rate or an effect's spread may be absent altogether, and a trait's variance may not.
    is_closed = support is SHARE or parameter.name.startswith("sd_") or (support is VARIANCE and bool(dim))
    drawn = expand(name, value, labels, rng, parents)
    if drawn.dtype.kind != "f":
        raise InputError(f"`{name}` must hold numbers only.")
    for _ in range(REDRAWS if isinstance(value, Distribution) and not value.cycle else 1):
        allowed = (support.lower < drawn) & (drawn < support.upper)
        allowed |= is_closed & np.isin(drawn, [support.lower, support.upper])
        if allowed.all():
            return drawn if dim else drawn.reshape(())
        refused = drawn[~allowed][0]
        drawn = np.where(allowed, drawn, expand(name, value, labels, rng, parents))
    low, high = f"{support.lower:g}", f"{support.upper:g}"
    if support.upper < np.inf:
        rule = f"from {low} to {high}" if is_closed else f"between {low} and {high}"
    else:
        rule = f"{low} or more" if is_closed else f"above {low}"
    raise InputError(f"`{name}` must be {rule}, but gives {refused:g}.")
