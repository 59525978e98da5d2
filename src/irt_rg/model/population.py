"""The distribution of the person parameters, given the population's."""

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.priors import BetaPrior
from irt_rg.model.parameters import CORRELATIONS
from irt_rg.model.specification import Model, Values


def trait_covariance(model: Model, values: Values) -> NDArray:
    """The covariance matrix of `model.traits`, for one draw."""
    traits = model.traits
    sd = np.sqrt([float(values.get(f"var_{trait}", 1.0)) for trait in traits])
    correlation = np.eye(len(traits))
    for name, (first, second) in CORRELATIONS.items():
        if name in values:
            row, column = traits.index(first), traits.index(second)
            correlation[row, column] = correlation[column, row] = values[name]
    return correlation * np.outer(sd, sd)


def covariance_values(model: Model, covariance: NDArray) -> Values:
    """The variances and correlations in covariance matrices of `model.traits`."""
    traits = model.traits
    values = {f"var_{trait}": covariance[..., k, k] for k, trait in enumerate(traits)}
    for name, (first, second) in CORRELATIONS.items():
        if first in traits and second in traits:
            scale = np.sqrt(values[f"var_{first}"] * values[f"var_{second}"])
            values[name] = covariance[..., traits.index(first), traits.index(second)] / scale
    if model.settings.discrimination:
        del values["var_theta"]
    return values


def trait_means(model: Model, values: Values) -> NDArray:
    """Persons x `model.traits`: the latent regression, or 0."""
    means = np.zeros((model.n_persons, len(model.traits)))
    for k, trait in enumerate(model.traits):
        if model.person_covariates and f"effect_{trait}" in values:
            means[:, k] = model.person_covariates.matrix @ values[f"effect_{trait}"]
    return means


def pooled_logit_mean(model: Model, values: Values) -> NDArray:
    """The prior mean of logit pi: for each person under `guessing: person`, otherwise for each item."""
    if model.guess_covariates:
        return values["mu_pi"] + model.guess_covariates.between @ values["delta"]
    return np.full(len(model.test.items) if model.guesses_by_item else model.n_persons, values["mu_pi"])


def draw_item_logits(model: Model, values: Values, rng: np.random.Generator) -> NDArray:
    """logit pi from the pooled prior. Items that borrow scatter about the others' mean, not about mu_pi."""
    borrows = model.borrowing_items
    deviations = rng.normal(0, np.where(borrows, model.priors.untimed_pi_sd, values["sd_pi"]))
    deviations[borrows] += deviations[~borrows].mean()
    return pooled_logit_mean(model, values) + deviations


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
