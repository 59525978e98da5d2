"""The distribution of the persons' and the items' parameters, given the population's.

Values may carry leading axes over draws, but for the functions that draw.
"""

import math

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.priors import BetaPrior
from irt_rg.data.dataset import NONE
from irt_rg.model.maths import log_normal_density, softplus
from irt_rg.model.parameters import CORRELATIONS
from irt_rg.model.specification import Model, Values

EVERYONE = slice(None)


def trait_covariance(model: Model, values: Values) -> NDArray:
    """The covariance matrix of `model.traits`, within groups."""
    traits = model.traits
    sd = np.sqrt(np.stack(np.broadcast_arrays(*(values.get(f"var_{t}", 1.0) for t in traits)), axis=-1))
    correlation = np.broadcast_to(np.eye(len(traits)), (*sd.shape, len(traits))).copy()
    for name, (first, second) in CORRELATIONS.items():
        if name in values:
            row, column = traits.index(first), traits.index(second)
            correlation[..., row, column] = correlation[..., column, row] = values[name]
    return correlation * sd[..., None] * sd[..., None, :]


def covariance_values(model: Model, covariance: NDArray) -> Values:
    """The variances and correlations in covariance matrices of `model.traits`."""
    traits = model.traits
    values = {f"var_{trait}": covariance[..., k, k] for k, trait in enumerate(traits)}
    for name, (first, second) in CORRELATIONS.items():
        if first in traits and second in traits:
            scale = np.sqrt(values[f"var_{first}"] * values[f"var_{second}"])
            values[name] = covariance[..., traits.index(first), traits.index(second)] / scale
    if model.fixes_var_theta:
        del values["var_theta"]
    return values


def group_places(model: Model, target: str) -> NDArray[np.intp]:
    """Groupings x persons or items: where each one's effect lies in `group_TARGET`; NONE for a new group."""
    groupings = model.random_effects[target]
    starts = np.cumsum([0, *(len(grouping.levels) for grouping in groupings)])
    return np.array(
        [np.where(g.index == NONE, NONE, g.index + k) for g, k in zip(groupings, starts, strict=False)]
    )


def group_effects(model: Model, values: Values, target: str, rows: NDArray | slice = EVERYONE) -> NDArray:
    """For each person or item, the sum of its groups' effects on `target`. A new group's is 0."""
    if target not in model.random_effects:
        return np.zeros(1)
    places = group_places(model, target)[:, rows]
    return (np.take(values[f"group_{target}"], places, axis=-1) * (places != NONE)).sum(axis=-2)


def trait_means(model: Model, values: Values, persons: NDArray | slice = EVERYONE) -> NDArray:
    """Persons x `model.traits`: the latent regression and the groups' effects, or 0."""
    means = [
        np.zeros(model.n_persons)[persons] + group_effects(model, values, t, persons) for t in model.traits
    ]
    for k, trait in enumerate(model.traits):
        if model.person_covariates and f"effect_{trait}" in values:
            means[k] = means[k] + values[f"effect_{trait}"] @ model.person_covariates.matrix[persons].T
    return np.stack(np.broadcast_arrays(*means), axis=-1)


def item_means(model: Model, values: Values, target: str) -> NDArray:
    """The regression of b, beta or log a on the features, with the groups' effects."""
    regression = model.regressions[target]
    return values[regression.coefficients] @ regression.design.matrix.T + group_effects(model, values, target)


def pooled_logit_mean(model: Model, values: Values, rows: NDArray | slice = EVERYONE) -> NDArray:
    """The prior mean of logit pi: for each person under `guessing: person`, otherwise for each item."""
    level = np.asarray(values["mu_pi"])[..., None]
    if model.guess_covariates:
        return level + values["delta"] @ model.guess_covariates.between[rows].T
    return level + np.zeros(len(model.test.items) if model.guesses_by_item else model.n_persons)[rows]


def person_traits(model: Model) -> tuple[str, ...]:
    """`model.traits`, and then a zeta that is independent of them."""
    return model.traits + ("zeta",) * (model.settings.guessing == "person")


def person_means(model: Model, values: Values, persons: NDArray) -> NDArray:
    """`persons` x `person_traits`."""
    means = trait_means(model, values, persons)
    if model.settings.guessing != "person":
        return means
    beta = _beta_moments(model)
    zeta = beta[0] if beta else pooled_logit_mean(model, values, persons)
    return np.stack(np.broadcast_arrays(*np.moveaxis(means, -1, 0), zeta), axis=-1)


def person_covariances(model: Model, values: Values) -> tuple[NDArray, NDArray]:
    """The distinct covariance matrices of `person_traits`, along a new axis, and which is each person's.

    Where a person's group is new, its unknown effect adds to the variance.
    """
    traits, joint = person_traits(model), len(model.traits)
    places = [(t, k) for t in traits for k in range(len(model.random_effects.get(t, ())))]
    is_new = [model.random_effects[trait][k].index == NONE for trait, k in places]
    patterns, pattern = np.unique([*is_new, np.zeros(model.n_persons, bool)], axis=1, return_inverse=True)
    covariance = np.zeros((*values["b"].shape[:-1], patterns.shape[1], len(traits), len(traits)))
    covariance[..., :joint, :joint] = trait_covariance(model, values)[..., None, :, :]
    if len(traits) > joint:
        beta = _beta_moments(model)
        covariance[..., -1, -1] = beta[1] if beta else values["sd_pi"][..., None] ** 2
    for (trait, k), new in zip(places, patterns, strict=False):
        row = traits.index(trait)
        covariance[..., row, row] += values[f"sd_group_{trait}"][..., k, None] ** 2 * new
    return covariance, pattern


def log_density_over_normal(model: Model, last_trait: NDArray) -> NDArray | float:
    """What to add to the normal log density with those moments: nothing, unless a person's pi is Beta."""
    if not (beta := _beta_moments(model)):
        return 0.0
    (mean, variance, guessing, solving), zeta = beta, last_trait
    normal = log_normal_density((zeta - mean) / math.sqrt(variance)) - math.log(variance) / 2
    log_beta = math.lgamma(guessing) + math.lgamma(solving) - math.lgamma(guessing + solving)
    return guessing * zeta - (guessing + solving) * softplus(zeta) - log_beta - normal


def uncorrelated_ability(values: Values) -> Values:
    """The population in which neither speed nor the propensity to guess says anything of ability."""
    return values | {k: 0 * values[k] for k, pair in CORRELATIONS.items() if k in values and "theta" in pair}


def _beta_moments(model: Model) -> tuple[float, ...]:
    """The mean and variance of zeta, and the two shapes, where each person's pi has a Beta prior."""
    if model.settings.guessing != "person" or not isinstance(prior := model.priors.pi, BetaPrior):
        return ()
    from scipy.special import digamma, polygamma

    return float(-np.diff(digamma(prior.beta))[0]), float(polygamma(1, prior.beta).sum()), *prior.beta


def draw_item_logits(model: Model, values: Values, rng: np.random.Generator) -> NDArray:
    """logit pi from the pooled prior. Items that borrow scatter about the others' mean, not about mu_pi."""
    borrows, untimed = model.borrowing_items, model.priors.widest_untimed
    if model.priors.untimed_pi_sd == "pooled":
        untimed = min(untimed, float(values["sd_pi"]))
    deviations = rng.normal(0, np.where(borrows, untimed, values["sd_pi"]))
    deviations[borrows] += deviations[~borrows].mean()
    return pooled_logit_mean(model, values) + deviations


def draw_groups(model: Model, values: Values, rng: np.random.Generator) -> Values:
    """New effects for every group of `model`, from their SDs in `values`."""
    return {
        f"group_{target}": rng.normal(0, np.repeat(values[f"sd_group_{target}"], [len(g.levels) for g in by]))
        for target, by in model.random_effects.items()
    }


def draw_persons(model: Model, values: Values, rng: np.random.Generator) -> Values:
    """New person parameters for every person of `model`, from the population in `values`."""
    noise = rng.standard_normal((model.n_persons, len(model.traits)))
    traits = trait_means(model, values) + noise @ np.linalg.cholesky(trait_covariance(model, values)).T
    persons = dict(zip(model.traits, traits.T, strict=True))
    if model.settings.guessing == "person":
        if isinstance(prior := model.priors.pi, BetaPrior):
            guessing, solving = (rng.gamma(shape, size=model.n_persons) for shape in prior.beta)
            persons["zeta"] = np.log(guessing) - np.log(solving)
        else:
            persons["zeta"] = rng.normal(pooled_logit_mean(model, values), values["sd_pi"])
    for name, effect in model.testlet_effects.items():
        persons[name] = rng.standard_normal(effect.observed.shape) * np.sqrt(values[f"var_{name}"])
    return persons
