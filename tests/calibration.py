"""Simulation-based calibration: with parameters drawn from the prior, their posterior ranks are uniform."""

import numpy as np
from factories import blank_dataset, make_structure
from scipy import stats
from scipy.special import expit

from irt_rg.config.model import ModelSettings
from irt_rg.engines import ENGINES
from irt_rg.model.generate import draw_data
from irt_rg.model.likelihood import log_likelihood
from irt_rg.model.parameters import coordinates, parameters
from irt_rg.model.population import covariance_values, draw_item_logits, draw_persons
from irt_rg.model.specification import build_model

LAYOUT = [(1,), (1,), (1, 1), (2,)]
KEPT, THINNING, BINS = 19, 8, 5


def _normal(mean, sd):
    return {"normal": {"mean": mean, "sd": sd}}


PROPER_PRIORS = {
    **{"b": _normal(0, 1), "beta": _normal(3, 0.4), "a": _normal(0, 0.3), "alpha": _normal(2, 0.4)},
    **{"beta0": _normal(1.5, 0.8), "alpha0": _normal(1.5, 0.4), "mu_pi": _normal(-1.5, 0.5)},
    **{
        "eta": _normal(0, 0.6),
        "eta_beta": _normal(0.5, 0.4),
        "eta_a": _normal(0, 0.2),
        "delta": _normal(0, 0.5),
    },
    **{
        "sd_b": _normal(0, 0.5),
        "sd_beta": _normal(0, 0.3),
        "sd_a": _normal(0, 0.2),
        "sd_pi": _normal(0, 0.6),
    },
    **{"effect_theta": _normal(0, 0.4), "effect_tau": _normal(0, 0.3)},
    "covariance": {"inverse_wishart": {"scale": 4, "df": 11}},
    "var_gamma": {"inverse_gamma": {"shape": 4, "scale": 2}},
    "var_lambda": {"inverse_gamma": {"shape": 4, "scale": 0.5}},
}


def draw_prior(model, rng):
    labels, priors, table = coordinates(model), model.priors, parameters(model)

    def normal(name, low=-np.inf, high=np.inf):
        prior, shape = priors.normal(name), [len(labels[dim]) for dim in table[name].dims]
        bounds = ((bound - prior.mean) / prior.scale for bound in (low, high))
        return np.asarray(stats.truncnorm.rvs(*bounds, prior.mean, prior.scale, shape, random_state=rng))

    values = {}
    for name, parameter in table.items():
        if name.startswith(("alpha", "sd_")):
            values[name] = normal(name, low=0)
        elif name in ("var_gamma", "var_lambda"):
            prior = priors.inverse_gamma(name)
            values[name] = prior.scale / rng.gamma(prior.shape, size=len(labels[parameter.dims[0]]))
        elif parameter.prior == name and name not in ("pi", "beta0"):
            values[name] = normal(name)
    for name, regression in model.regressions.items():
        fitted = regression.design.matrix @ values[regression.coefficients]
        values[name] = rng.normal(fitted, values.get(regression.residual_sd, 0.0))
    if "a" in values:
        values["a"] = np.exp(values["a"])
    if model.has_guess_times:
        values["beta0"] = normal("beta0", high=values["beta"][model.test.page_size == 1].min())
    if model.guesses_by_item and model.pools_guessing:
        values["pi"] = expit(draw_item_logits(model, values, rng))
    elif model.guesses_by_item:
        values["pi"] = rng.beta(*priors.pi.beta, len(model.test.items))
    values |= covariance_values(model, _draw_covariance(model, rng))
    return values | draw_persons(model, values, rng)


def _draw_covariance(model, rng):
    prior, size = model.priors.covariance.inverse_wishart, len(model.traits)
    covariance = np.atleast_2d(stats.invwishart.rvs(prior.df + size - 2, prior.scale * np.eye(size), 1, rng))
    if model.settings.discrimination:  # var_theta is independent of the regression on theta, so replace it
        slopes = covariance[0] / covariance[0, 0]
        covariance = covariance + (1 - covariance[0, 0]) * np.outer(slopes, slopes)
    return covariance


def ranks(switches, replications, persons=30):
    """By parameter (its first and last element), and for the log likelihood, which sees them all at once."""
    settings = ModelSettings(
        **{"name": "mtm-rg"} | switches | {"priors": PROPER_PRIORS | switches.get("priors", {})}
    )
    found = {}
    for replication in range(replications):
        rng = np.random.default_rng(replication)
        blank = build_model(
            blank_dataset(make_structure(LAYOUT, [4, np.inf, 2]), persons, rng, 0.1), settings
        )
        truth = draw_prior(blank, rng)
        model = build_model(draw_data(blank, truth, rng)[0], settings)
        chain = ENGINES["native"].prepare(model)(np.random.SeedSequence([replication, 1]), 100)
        chain.burn_in(100)
        draws = {name: x[THINNING - 1 :: THINNING] for name, x in chain.advance(KEPT * THINNING).items()}
        for values in (draws, truth):
            values["log likelihood"] = log_likelihood(model, values)
        for name in set(draws) - {"gamma", "lambda", "energy", "diverging"}:
            below = (draws[name] < truth[name]).sum(axis=0).ravel()
            for element in {0, len(below) - 1}:
                found.setdefault(f"{name}[{element}]", []).append(below[element])
    return found


def not_uniform(found, family_error=0.001):
    """The quantities whose ranks fail a chi-squared test, at a Bonferroni share of `family_error`."""
    p_values = {
        name: stats.chisquare(np.bincount(np.array(values) * BINS // (KEPT + 1), minlength=BINS)).pvalue
        for name, values in found.items()
    }
    return {name: p for name, p in p_values.items() if p < family_error / len(p_values)}
