"""The posterior of the native engine's position in plain float64, from SciPy's distributions."""

import numpy as np
from scipy import stats
from scipy.special import expit, logit

from irt_rg.engines.native.graph import BELOW_LEAST, CONTIGUOUS, LINEAR, NORMAL
from irt_rg.engines.native.graph_kernels import SOFTNESS
from irt_rg.engines.native.translate import read_values
from irt_rg.model.likelihood import log_likelihood
from irt_rg.model.population import pooled_logit_mean, trait_covariance, trait_means


def log_density(target, centring, position):
    vector, log_jacobian = unfold(target, centring, position)
    values = {name: draws[0] for name, draws in read_values(target.hierarchy, vector[None]).items()}
    model = target.model
    total = log_likelihood(model, values) + log_jacobian
    total += item_prior(model, values) + guessing_prior(model, values) + trait_prior(model, values)
    for effect, testlets in target.hierarchy.in_testlet.items():
        prior, variance = model.priors.inverse_gamma(f"var_{effect}"), values[f"var_{effect}"]
        total += (stats.invgamma.logpdf(variance, prior.shape, scale=prior.scale) + np.log(variance)).sum()
        trait = values["theta" if effect == "gamma" else "tau"]
        for testlet, sd in zip(testlets, np.sqrt(variance), strict=True):
            total += stats.norm.logpdf(vector[testlet.run.slice], trait[testlet.persons], sd).sum()
    return total


def unfold(target, centring, position):
    graph, vector = target.graph, target.hierarchy.builder.blank_values().astype(float)
    log_jacobian = 0.0
    for node, (share, power, origin) in zip(graph.nodes, centring.tolist(), strict=True):
        z = position[node["position"] :][: node["size"]]
        terms = [
            vector[factor] * vector[start + np.arange(n) if pool == CONTIGUOUS else graph.indices[pool:][:n]]
            for factor, start, pool, n in graph.terms[node["first_term"] : node["last_term"]].tolist()
        ]
        if node["kind"] == LINEAR:
            z = sum(terms)
        elif node["kind"] == NORMAL:
            log_stretch = -0.5 * np.log(power * np.exp(2 * (origin - vector[node["log_sd"]])) + 1 - power)
            z = sum(terms) + np.exp(log_stretch) * (z - share * sum(terms))
            log_jacobian += node["size"] * log_stretch
        elif node["kind"] == BELOW_LEAST:
            log_jacobian += np.log(expit((terms[0].min() - z[0]) / SOFTNESS))
            z = -SOFTNESS * np.logaddexp(-z / SOFTNESS, -terms[0].min() / SOFTNESS)
        vector[node["start"] :][: node["size"]] = z
    return vector, log_jacobian


def normal(model, name, x):
    prior = model.priors.normal(name)
    return stats.norm.logpdf(x, prior.mean, prior.scale).sum()


def positive_normal(model, name, values):
    return normal(model, name, values[name]) + np.log(values[name]).sum()


def item_prior(model, values):
    total = positive_normal(model, "alpha", values) if "alpha" in values else 0.0
    for name in {"b", "a", "beta"} & set(values):
        linear = np.log(values[name]) if name == "a" else values[name]
        regression = model.regressions.get(name)
        if regression is None:
            total += normal(model, name, linear)
            continue
        total += normal(model, regression.coefficients, values[regression.coefficients])
        fitted = regression.design.matrix @ values[regression.coefficients]
        if regression.residual_sd:
            total += positive_normal(model, regression.residual_sd, values)
            total += stats.norm.logpdf(linear, fitted, values[regression.residual_sd]).sum()
        else:
            np.testing.assert_allclose(linear, fitted, atol=1e-5)
    return total


def guessing_prior(model, values):
    total = sum(normal(model, name, values[name]) for name in {"mu_pi", "delta", "beta0"} & set(values))
    if model.has_guess_times:
        prior, bound = model.priors.normal("beta0"), values["beta"][model.test.page_size == 1].min()
        total += positive_normal(model, "alpha0", values) - stats.norm.logcdf(bound, prior.mean, prior.scale)
    if not model.guesses:
        return total
    logits = logit(values["pi"]) if model.guesses_by_item else values["zeta"]
    if model.pools_guessing:
        deviations = logits - pooled_logit_mean(model, values)
        borrows = model.borrowing_items if model.guesses_by_item else np.zeros(len(logits), bool)
        own = deviations[~borrows]
        total += stats.norm.logpdf(deviations[borrows], own.mean(), model.priors.untimed_pi_sd).sum()
        return (
            total + stats.norm.logpdf(own, 0, values["sd_pi"]).sum() + positive_normal(model, "sd_pi", values)
        )
    rate = expit(logits)
    return total + (stats.beta.logpdf(rate, *model.priors.pi.beta) + np.log(rate * (1 - rate))).sum()


def trait_prior(model, values):
    covariance, size = trait_covariance(model, values), len(model.traits)
    wishart = model.priors.covariance.inverse_wishart
    total = stats.invwishart.logpdf(covariance, wishart.df + size - 2, wishart.scale * np.eye(size))
    residual_variances = np.diag(np.linalg.cholesky(covariance)) ** 2
    total += (np.log(residual_variances) * np.arange(size, 0, -1)).sum()  # Jacobian of the regressions
    total += sum(normal(model, name, values[name]) for name in {"effect_theta", "effect_tau"} & set(values))
    traits = np.column_stack([values[trait] for trait in model.traits]) - trait_means(model, values)
    return total + stats.multivariate_normal.logpdf(traits, np.zeros(size), covariance).sum()
