"""The two engines share no sampling code, and must find the same posterior."""

import numpy as np
import pytest
from engines.chains import run_chains
from engines.monte_carlo import assert_same_distribution, differences, disagreements
from factories import EVERYTHING, FLAT_PI, GROUPS, LIGHT_TAIL, ROBUST, simulate
from known_posterior import with_data

from irt_rg.model.likelihood import behaviour_probabilities
from irt_rg.model.specification import build_model

LAYOUT = [(1,), (1,), (1, 1), (2,), (1, 2)]
ITERATIONS = 2000  # in each of two chains
WITHOUT_GUESSING = ("tm-rt", "rasch", "lltm")  # these keep the default prior of var_gamma


def normal(mean, sd):
    return {"normal": {"mean": mean, "sd": sd}}


# Tight and off centre, so that the data cannot hide a prior that an engine gets wrong.
OTHER_PRIORS = {
    **{"b": normal(0.7, 0.4), "beta": normal(3, 0.2), "a": normal(0.2, 0.2), "alpha": normal(1.5, 0.3)},
    **{
        "beta0": normal(2.5, 0.3),
        "alpha0": normal(1, 0.3),
        "mu_pi": normal(-1, 0.3),
        "sd_pi": normal(0.6, 0.2),
    },
    **{"eta": normal(0.5, 0.2), "eta_beta": normal(1.5, 0.5), "eta_a": normal(-0.1, 0.2)},
    **{"sd_b": normal(0.5, 0.2), "sd_beta": normal(0.4, 0.2), "sd_a": normal(0.3, 0.1)},
    **{"effect_theta": normal(0.4, 0.2), "effect_tau": normal(-0.3, 0.1), "delta": normal(0.3, 0.2)},
    "untimed_pi_sd": 0.15,
    "covariance": {"inverse_wishart": {"scale": 4, "df": 8}},
    "var_gamma": {"inverse_gamma": {"shape": 4, "scale": 2}},
    "var_lambda": {"inverse_gamma": {"shape": 3, "scale": 0.6}},
}
EXACT_FEATURES = dict.fromkeys(("features", "time_features", "discrimination_features"), "matrix")

QUICK = {
    "mtm-rg, flat": {"priors": FLAT_PI},
    "mtm-rg by person, pooled": {"guessing": "person"},
    "tm-rt": {"name": "tm-rt"},
    "lltm": {"name": "lltm", "features": "matrix"},
    "guessing by both": {"guessing": "both"},
    "everything": EVERYTHING,
}
SLOW = {
    "mtm-rg, pooled": {},
    "mtm-rg by person, flat": {"guessing": "person", "priors": FLAT_PI},
    "mm-rg": {"name": "mm-rg"},
    "no-rt, pooled": {"name": "no-rt"},
    "no-rt, flat": {"name": "no-rt", "priors": FLAT_PI},
    # Under the default priors, so few scores leave a tail in which JAGS gets an ESS of 4 from these runs.
    "no-rt by person": {
        "name": "no-rt",
        "guessing": "person",
        "priors": {"b": normal(0, 1), "mu_pi": normal(-2, 0.7)},
    },
    "rasch": {"name": "rasch"},
    "item residual": {"name": "lltm", "features": "matrix", "residual": True},
    "guess covariates": {"guess_covariates": "~ position + length + age"},
    "guess covariates by person": {"guessing": "person", "guess_covariates": "~ position + length + age"},
    "discrimination": {"discrimination": True},
    "discrimination features": {"name": "tm-rt", "discrimination_features": "matrix"},
    "time features": {"time_features": "matrix"},
    "person covariates": {"person_covariates": "~ group + age"},
    "other priors": {"discrimination": True, "priors": OTHER_PRIORS | {"pi": {"beta": [3, 9]}}},
    "other priors, exact features": {**EXACT_FEATURES, "priors": OTHER_PRIORS},
    "other priors, everything": {**EVERYTHING, "priors": OTHER_PRIORS},
    "beta0 at its bound": {
        "truth": {"pi": 1e-9},
        "priors": {"beta0": normal(4, 0.5), "alpha0": normal(2, 0.3)},
    },
}


# Under robust-rg's own priors, unless the case names others. JAGS needs a smaller test for these.
SMALLER_LAYOUT = [(1,), (1, 1), (2,)]
STEPS, OMITS, CLOCK = {"steps": [1, 2, 1, 3]}, {"omits": True}, {"clock": (4.0, 50)}
OTHER_ROBUST_PRIORS = {
    **{name: OTHER_PRIORS[name] for name in ("b", "beta", "alpha", "mu_pi", "sd_pi", "sd_a", "covariance")},
    **{"skew": normal(-0.2, 0.1), "tail_slow": normal(0.2, 0.1)},
    **{"guess_time": normal(0.2, 0.3), "guess_spread": normal(-0.4, 0.2), "step": normal(0.5, 0.3)},
    **{"sd_group": normal(0.5, 0.1)},
    **{"mu_quick": normal(0.5, 0.4), "sd_quick": normal(0.8, 0.2)},
    **{"p_skip": {"beta": [3, 8]}, "p_omit": {"beta": [4, 12]}},
    **{f"var_{name}": {"normal_sd": {"mean": 0.7, "sd": 0.2}} for name in ("gamma", "lambda")},
    "var_xi": {"log_normal_sd": {"mean": -0.6, "sd": 0.2}},
    "var_zeta": {"log_normal_sd": {"mean": -0.2, "sd": 0.2}},
}
FURTHER = {
    "robust-rg, partial credit": STEPS,
    "robust-rg, skips": OMITS,
    "robust-rg, omissions wrong": OMITS | STEPS | {"omissions": "wrong"},
    "robust-rg, intervals": CLOCK,
    "robust-rg, random effects": GROUPS,
    "robust-rg, other priors": STEPS
    | OMITS
    | {"person_covariates": "~ (1|school)", "priors": OTHER_ROBUST_PRIORS},
}
SLOW |= {
    "partial credit": {"name": "rasch", **STEPS},
    "generalised partial credit": {"discrimination": True, **STEPS},
    "log-normal intervals": {"name": "tm-rt", "intervals": True, **CLOCK},
    "random effects": {"name": "tm-rt", **GROUPS, "guess_covariates": None, "residual": True},
}


def small_test(priors=None, **settings):
    priors = (LIGHT_TAIL if settings.get("name") not in WITHOUT_GUESSING else {}) | (priors or {})
    return simulate(40, LAYOUT, missing=0.15, options=[4, 2, np.inf, 5], priors=priors, **settings).model


def posterior(model, engine):
    """Every parameter, the persons' too, and each cell's probability of each rapid behaviour."""
    draws = run_chains(model, engine, iterations=ITERATIONS, burn_in=300, chains=2)
    if model.guesses:
        probabilities = behaviour_probabilities(model, draws)
        draws |= {behaviour.name: probabilities[behaviour.name] for behaviour in model.behaviours}
    return draws


@pytest.mark.parametrize("case", [*QUICK, *(pytest.param(case, marks=pytest.mark.slow) for case in SLOW)])
def test_engines_agree(jags, case):
    model = small_test(**(QUICK | SLOW)[case])
    assert_same_distribution(posterior(model, "jags"), posterior(model, "native"))


@pytest.mark.parametrize(
    "case", ["robust-rg", *(pytest.param(case, marks=pytest.mark.slow) for case in FURTHER)]
)
def test_engines_agree_on_the_default_model(jags, case):
    settings = ROBUST | FURTHER.get(case, {})
    model = simulate(40, SMALLER_LAYOUT, missing=0.1, options=[4, 2, np.inf, 5], **settings).model
    assert_same_distribution(posterior(model, "jags"), posterior(model, "native"))


def test_an_item_whose_times_were_all_lost_borrows_its_rate_in_both_engines(jags):
    model = small_test()
    seconds = model.data.seconds.copy()
    seconds[:, 1] = np.nan
    model = with_data(model, seconds=seconds)
    assert np.flatnonzero(model.borrowing_items).tolist() == [1, 4, 5, 7, 8]
    assert_same_distribution(posterior(model, "jags"), posterior(model, "native"))


@pytest.mark.slow
def test_engines_agree_under_every_default_prior(jags):
    """With persons and items enough to cut off the tail of var_gamma."""
    model = simulate(200, [(1,), (1,), (1, 1, 1, 1), (5,), (1, 3)], missing=0.1).model
    assert_same_distribution(posterior(model, "jags"), posterior(model, "native"))


def test_the_comparison_notices_a_changed_prior(jags):
    model = small_test(name="rasch")
    other = type(model.settings)(name="rasch", priors={"b": normal(0, 1)})
    table = differences(posterior(model, "jags"), posterior(build_model(model.data, other), "native"))
    assert "b" in set(disagreements(table)["name"])
