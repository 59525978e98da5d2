from dataclasses import replace

import numpy as np
import pytest
from brute_force import as_draws, brute_force, population
from factories import FLAT_PI, ROBUST, simulate, simulation_1
from scipy.special import log_expit, logsumexp, roots_hermitenorm

from irt_rg.analysis.comparison import compare_fits
from irt_rg.analysis.loo import _psis, loo_by_person
from irt_rg.config.integration import CompareSettings
from irt_rg.config.model import ModelSettings
from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines.sampling.run import sample
from irt_rg.model.specification import build_model

NATIVE = SamplerSettings(engine="native", workers=1, min_ess=100)
SHORT = SamplerSettings(engine="native", workers=1, iterations=200)


def by_quadrature(model, draws):
    """Draws x persons: the marginal likelihood of a testlet model without times or guessing."""
    nodes, weights = roots_hermitenorm(25)
    log_weights, test = np.log(weights / weights.sum()), model.test
    patterns, pattern = np.unique(model.data.scores, axis=0, return_inverse=True)
    result = []
    for b, var_theta, var_gamma in zip(draws["b"], draws["var_theta"], draws["var_gamma"], strict=True):
        by_theta = log_weights
        for testlet, variance in enumerate(var_gamma):
            own = test.item_testlet == testlet
            logit = (np.sqrt(var_theta) * nodes[:, None] + np.sqrt(variance) * nodes)[..., None] - b[own]
            cells = (
                log_expit(logit) @ (patterns[:, own] == 1).T + log_expit(-logit) @ (patterns[:, own] == 0).T
            )
            by_theta = by_theta + np.log(np.einsum("tgp,g->pt", np.exp(cells), np.exp(log_weights)))
        result.append(logsumexp(by_theta, axis=1)[pattern])
    return np.array(result)


def test_loo_matches_arviz_on_the_likelihood_by_quadrature():
    import arviz as az

    model = simulate(600, [(3,), (3,)], name="no-rt", guessing="none").model
    loo = loo_by_person(model, sample(model, SHORT).draws, CompareSettings(draws=210))
    exact = by_quadrature(model, {name: x.reshape(-1, *x.shape[2:]) for name, x in loo.draws.items()})
    tree = az.from_dict(
        {"posterior": {"b": loo.draws["b"]}, "log_likelihood": {"y": exact.reshape(3, 70, -1)}}
    )
    expected = az.loo(tree, pointwise=True, reff=1)

    assert loo.integration_mcse < 0.25
    assert abs(loo.elpd - expected.elpd) < 4 * loo.integration_mcse
    assert abs(loo.persons["p_loo"].sum() - expected.p) < 4 * loo.integration_mcse
    errors = loo.persons["elpd"] - expected.elpd_i.to_numpy()
    assert 0.75 < np.linalg.norm(errors) / loo.integration_mcse < 1.33  # 5 times the error of that ratio


def test_noise_of_integration_does_not_pass_for_parameter_uncertainty():
    simulated = simulate(200, missing=0.1)
    values, rng = population(simulated.model, simulated.truth), np.random.default_rng(0)
    nearly_equal = [values | {"b": values["b"] + 1e-3 * rng.normal(size=12)} for _ in range(100)]
    draws = {name: x.reshape(2, 50, *x.shape[1:]) for name, x in as_draws(*nearly_equal).items()}
    loo = loo_by_person(simulated.model, draws, CompareSettings())
    # No slope in b exceeds 1, so p_loo is at most the variance of b for each response.
    assert abs(loo.persons["p_loo"].sum()) < 200 * 12 * 1e-6


def test_loo_holds_where_the_draws_of_a_variance_come_near_zero():
    simulated = simulate(10, truth={"alpha": 1.3}, **ROBUST)
    model, values = simulated.model, population(simulated.model, simulated.truth)
    kinds = [
        values | {"var_zeta": np.array(v), "rho_theta_zeta": np.array(r)}
        for v, r in ((1e-6, 0.7), (3.0, -0.7))
    ]
    draws = {name: x.reshape(2, 10, *x.shape[1:]) for name, x in as_draws(*kinds * 10).items()}
    loo, exact = loo_by_person(model, draws, CompareSettings()), [brute_force(model, x) for x in kinds]
    expected = np.log(2) - np.logaddexp(*(-x.log_likelihood for x in exact))
    # A person's stated error has few degrees of freedom, so it is pooled.
    error = np.hypot(np.maximum(*(x.error for x in exact)), loo.integration_mcse / np.sqrt(10))
    assert loo.integration_mcse < 0.1
    assert (abs(loo.persons["elpd"] - expected) < 4.5 * error).all()


@pytest.mark.parametrize("n_draws", [30, 100, 1000])
def test_the_smoothed_weights_are_those_of_arviz(n_draws):
    from arviz_stats.base import array_stats

    log_likelihood = np.random.default_rng(0).standard_t(4, (6, n_draws)) * np.geomspace(0.01, 3, 6)[:, None]
    for found, expected in zip(_psis(log_likelihood), array_stats.psislw(log_likelihood), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-8)
    np.testing.assert_allclose(_psis(np.zeros((1, n_draws)))[0], -np.log(n_draws))


def test_persons_without_data_are_left_out_and_threads_change_nothing():
    model = simulate(30).model
    scores, seconds = model.data.scores.copy(), model.data.seconds.copy()
    scores[[0, 29]], seconds[[0, 29]] = -1, np.nan
    model = build_model(replace(model.data, scores=scores, seconds=seconds), model.settings)
    draws = sample(model, SHORT).draws
    one, many = (loo_by_person(model, draws, CompareSettings(draws=100, workers=n)) for n in (1, 30))
    assert list(one.persons["person"]) == list(model.data.persons[1:29])
    np.testing.assert_allclose(one.persons["elpd"], many.persons["elpd"], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("guessing", [True, False])
def test_loo_finds_guessing_in_simulation_1_only_when_there_is_any(guessing):
    settings = CompareSettings(draws=100 if guessing else None)  # the gap under guessing needs no more
    in_errors = []
    for seed in range(20):
        data = simulation_1(seed=seed, name="mtm-rg" if guessing else "tm-rt").model.data
        models = {
            name: build_model(data, ModelSettings(name=name, priors=FLAT_PI)) for name in ("mtm-rg", "tm-rt")
        }
        fits = {name: sample(model, NATIVE) for name, model in models.items()}
        table = compare_fits(fits, settings, lambda persons: None).models.set_index("model")
        gain, error = table["elpd_diff"]["mtm-rg"] - table["elpd_diff"]["tm-rt"], table["elpd_diff_se"].max()
        in_errors.append(gain / error)
        print(
            f"{guessing=} {seed=} {gain=:.1f} {error=:.1f}",
            table[["converged", "high_k", "elpd_mcse", "integration_mcse"]].to_numpy().tolist(),
            flush=True,
        )
    if guessing:
        assert sum(z > 0 for z in in_errors) >= 19
    else:
        assert max(in_errors) <= 2
