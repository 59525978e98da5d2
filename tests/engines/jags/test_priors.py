"""With no data, the chain must give the stated priors, whatever shifts, ridges and factors the code uses."""

from dataclasses import replace

import numpy as np
import pytest
from engines.chains import start_chain
from factories import GROUPS, ROBUST, simulate
from scipy import linalg, stats

from irt_rg.data.dataset import MISSING
from irt_rg.model.behaviours import WIDEST
from irt_rg.model.maths import logit
from irt_rg.model.population import covariance_values, item_means, trait_covariance, trait_means
from irt_rg.model.specification import build_model

DRAWS = 4000  # independent, as JAGS samples forward where there are no data
LEAST_P = 1e-5  # a false alarm once in a thousand runs of every hundred comparisons


def normal(mean, sd):
    return {"normal": {"mean": mean, "sd": sd}}


PRIORS = {
    "b": normal(0.7, 0.4),
    "beta": normal(3, 0.3),
    "a": normal(0.2, 0.3),
    "alpha": normal(0, 2),
    "beta0": normal(2.5, 0.5),
    "alpha0": normal(0.5, 1),
    "mu_pi": normal(-2, 0.5),
    "sd_pi": normal(0.2, 0.3),
    "untimed_pi_sd": 0.15,
    "eta": normal(0.5, 0.3),
    "eta_beta": normal(1, 0.2),
    "eta_a": normal(-0.1, 0.2),
    "sd_b": normal(0.1, 0.3),
    "sd_beta": normal(0, 0.2),
    "sd_a": normal(0.3, 0.1),
    "effect_theta": normal(0.4, 0.5),
    "effect_tau": normal(-0.3, 0.2),
    "sd_group": normal(0.5, 0.4),
    "step": normal(0.3, 0.7),
    "skew": normal(0.2, 0.1),
    "tail_slow": normal(0.6, 0.4),
    "guess_time": normal(-0.1, 0.4),
    "guess_spread": normal(-0.6, 0.3),
    "mu_quick": normal(-3, 0.6),
    "sd_quick": normal(0.4, 0.5),
    "p_skip": {"beta": [2, 3]},
    "p_omit": {"beta": [1, 5]},
    "covariance": {"inverse_wishart": {"scale": 2.5, "df": 4}},
    "var_gamma": {"inverse_gamma": {"shape": 3, "scale": 2}},
    "var_lambda": {"inverse_gamma": {"shape": 2, "scale": 0.3}},
}
FEATURES = {"features": "matrix", "time_features": "matrix", "discrimination_features": "matrix"}


def prior_draws(priors=PRIORS, persons=4, **settings):
    model = simulate(persons, priors=priors, **settings).model
    no_times = np.full((persons, len(model.test.pages)), np.nan)
    data = replace(model.data, scores=np.full_like(model.data.scores, MISSING), seconds=no_times)
    model = build_model(data, model.settings)
    vars(model)["informed_items"] = model.timed_items  # as if times were on record, so that the others borrow
    return model, start_chain(model).advance(DRAWS)


def stated(name):
    mean, sd = PRIORS[name]["normal"].values()
    positive = name.startswith(("alpha", "sd_", "tail_"))
    return stats.truncnorm(-mean / sd, np.inf, mean, sd) if positive else stats.norm(mean, sd)


def assert_follows(values, distribution):
    """The first and last elements, which differ in kind: an independent item, and one on a shared page."""
    columns = np.reshape(values, (DRAWS, -1))
    for column in {0, columns.shape[1] - 1}:
        assert stats.kstest(columns[:, column], distribution.cdf).pvalue > LEAST_P


def assert_independent_standard_normal(columns):
    assert_follows((columns**2).sum(axis=1), stats.chi2(columns.shape[1]))
    assert_follows(columns.sum(axis=1), stats.norm(0, np.sqrt(columns.shape[1])))


def test_free_item_parameters(jags):
    model, draws = prior_draws(discrimination=True)
    for name in ("b", "beta", "alpha", "alpha0", "mu_pi", "sd_pi"):
        assert_follows(draws[name], stated(name))
    assert_follows(np.log(draws["a"]), stated("a"))
    assert_follows(draws["var_gamma"], stats.invgamma(3, scale=2))
    assert_follows(draws["var_lambda"], stats.invgamma(2, scale=0.3))
    spread = np.where(model.timed_items, draws["sd_pi"][:, None], 0.15)
    timed_mean = logit(draws["pi"][:, model.timed_items]).mean(axis=1, keepdims=True)
    pooled = (logit(draws["pi"]) - np.where(model.timed_items, draws["mu_pi"][:, None], timed_mean)) / spread
    standard = [(draws["b"] - 0.7) / 0.4, (draws["beta"] - 3) / 0.3, draws["theta"], pooled]
    assert_independent_standard_normal(np.hstack(standard))
    bound = draws["beta"][:, model.test.page_size == 1].min(axis=1)
    assert_follows(stated("beta0").cdf(draws["beta0"]) / stated("beta0").cdf(bound), stats.uniform())


@pytest.mark.parametrize(
    "settings",
    [{"times": False}, {}, {"guessing": "both"}, {"times": False, "guessing": "both"}],
    ids=str,
)
def test_covariance_is_inverse_wishart(jags, settings):
    model, draws = prior_draws(**settings)
    size = len(model.traits)
    matrices = stats.invwishart(4 + size - 2, 2.5 * np.eye(size)).rvs(DRAWS, random_state=1)
    for name, expected in covariance_values(model, matrices.reshape(DRAWS, size, size)).items():
        assert stats.ks_2samp(draws[name], expected).pvalue > LEAST_P
    standard = {trait: draws[trait] / np.sqrt(draws[f"var_{trait}"])[:, None] for trait in model.traits}
    for values in standard.values():
        assert_independent_standard_normal(values)
    if size == 3:
        rho = draws["rho_tau_zeta"][:, None]
        assert_independent_standard_normal((standard["zeta"] - rho * standard["tau"]) / np.sqrt(1 - rho**2))
    if "zeta" in model.traits:
        assert_follows((logit(draws["pi"][:, 0]) - draws["mu_pi"]) / draws["sd_pi"], stats.norm())


@pytest.mark.parametrize("residual", [False, True])
def test_coefficients(jags, residual):
    residuals = dict.fromkeys(("residual", "time_residual", "discrimination_residual"), residual)
    model, draws = prior_draws(person_covariates="~ group + age", **FEATURES, **residuals)
    names = ("eta", "eta_beta", "eta_a", "effect_theta", "effect_tau")
    for name in names:
        assert_follows(draws[name], stated(name))
    standard = [(draws[name] - stated(name).mean()) / stated(name).std() for name in names]
    standard.append(draws["theta"] - draws["effect_theta"] @ model.person_covariates.matrix.T)
    for name, regression in model.regressions.items() if residual else ():
        assert_follows(draws[regression.residual_sd], stated(regression.residual_sd))
        linear = np.log(draws[name]) if name == "a" else draws[name]
        fitted = draws[regression.coefficients] @ regression.design.matrix.T
        standard.append((linear - fitted) / draws[regression.residual_sd][:, None])
    assert_independent_standard_normal(np.hstack(standard))


@pytest.mark.parametrize("residual", [False, True])
def test_standardised_coefficients(jags, residual):
    """Whatever the design, its fitted values' mean square is the prior's variance times a chi-square."""
    residuals = dict.fromkeys(("residual", "time_residual", "discrimination_residual"), residual)
    model, draws = prior_draws({}, person_covariates="~ group + age", **FEATURES, **residuals)
    designs = {r.coefficients: r.design.matrix for r in model.regressions.values()}
    designs |= dict.fromkeys(("effect_theta", "effect_tau"), model.person_covariates.matrix)
    for name, design in designs.items():
        fitted = draws[name] @ design.T / model.priors.normal(name).scale
        assert_follows((fitted**2).mean(axis=1), stats.chi2(design.shape[1]))


@pytest.mark.parametrize("guessing", ["item", "person"])
def test_beta_prior_of_pi(jags, guessing):
    _, draws = prior_draws({"pi": {"beta": [2, 7]}}, guessing=guessing)
    assert_follows(draws["pi"] if guessing == "item" else 1 / (1 + np.exp(-draws["zeta"])), stats.beta(2, 7))


def test_times_and_rates_of_the_behaviours(jags):
    _, draws = prior_draws(**ROBUST, omits=True)
    for name in ("skew", "tail_slow", "mu_quick", "sd_quick"):
        assert_follows(draws[name], stated(name))
    for name in ("p_skip", "p_omit"):
        assert_follows(draws[name], stats.beta(*PRIORS[name]["beta"]))
    deviations = logit(draws["pi_quick"]) - draws["mu_quick"][:, None]
    assert_independent_standard_normal(deviations / draws["sd_quick"][:, None])
    bounded = {
        "guess_time": (draws["beta0"] - np.log(ROBUST["rapid_seconds"]), 0),
        "guess_spread": (-np.log(draws["alpha0"]), np.log(WIDEST)),
    }
    for name, (values, bound) in bounded.items():
        assert_follows(stated(name).cdf(values) / stated(name).cdf(bound), stats.uniform())


def test_priors_of_standard_deviations(jags):
    priors = {
        **{f"var_{name}": {"normal_sd": {"mean": 0.3, "sd": 0.6}} for name in ("gamma", "lambda")},
        "var_zeta": {"log_normal_sd": {"mean": 0.5, "sd": 0.3}},
        "var_xi": {"log_normal_sd": {"mean": -0.5, "sd": 0.2}},
    }
    model, draws = prior_draws(priors, **ROBUST)
    for name in ("var_gamma", "var_lambda"):
        assert_follows(np.sqrt(draws[name]), stats.truncnorm(-0.5, np.inf, 0.3, 0.6))
    root = np.linalg.cholesky(trait_covariance(model, draws))
    traits = np.stack([draws[trait] for trait in model.traits], axis=1)
    assert_independent_standard_normal(np.linalg.solve(root, traits).reshape(DRAWS, -1))
    assert_follows(np.log(root[:, 2, 2]), stats.norm(0.5, 0.3))
    assert_follows(np.log(root[:, 3, 3]), stats.norm(-0.5, 0.2))


def test_pooled_slopes_and_steps(jags):
    model, draws = prior_draws(discrimination="pooled", steps=[1, 2, 1, 4])
    assert_follows(draws["sd_a"], stated("sd_a"))
    slopes = np.log(draws["a"]) / draws["sd_a"][:, None]
    assert_independent_standard_normal(slopes @ linalg.helmert(slopes.shape[1]).T)
    free = np.linalg.lstsq(model.bases["step"], draws["step"].T)[0].T
    assert free @ model.bases["step"].T == pytest.approx(draws["step"])
    assert_independent_standard_normal((free - 0.3) / 0.7)


def test_random_effects(jags):
    groups = GROUPS | {"guess_covariates": None, "person_covariates": "~ age + (1|school) + (1|group)"}
    model, draws = prior_draws(persons=14, residual=True, time_residual=True, **groups)
    assert set(model.random_effects) == {"b", "beta", "theta", "tau"}
    standard = []
    for target, groupings in model.random_effects.items():
        assert_follows(draws[f"sd_group_{target}"], stated("sd_group"))
        sd = np.repeat(draws[f"sd_group_{target}"], [len(by.levels) for by in groupings], axis=1)
        standard.append(draws[f"group_{target}"] / sd)
    standard += [(draws[k] - item_means(model, draws, k)) / draws[f"sd_{k}"][:, None] for k in ("b", "beta")]
    for k, trait in enumerate(model.traits):
        residual = draws[trait] - trait_means(model, draws)[..., k]
        assert_independent_standard_normal(residual / np.sqrt(draws[f"var_{trait}"])[:, None])
    assert_independent_standard_normal(np.hstack(standard))


def test_untimed_items_take_the_pooled_spread_up_to_a_limit(jags):
    model, draws = prior_draws({"untimed_pi_sd": "pooled", "sd_pi": normal(1, 0.5)})
    logits, timed = logit(draws["pi"]), model.timed_items
    deviations = logits[:, ~timed] - logits[:, timed].mean(axis=1, keepdims=True)
    spread = np.minimum(draws["sd_pi"], model.priors.widest_untimed)
    assert_independent_standard_normal(deviations / spread[:, None])
