from dataclasses import replace

import numpy as np
import pytest
from brute_force import MODEL_KINDS, as_draws, brute_force, person_log_likelihood, population
from factories import FLAT_PI, simulate
from scipy import stats
from scipy.special import expit, logsumexp

from irt_rg.integrate.batch import Calibration
from irt_rg.integrate.fitting import find_modes, fit_proposals
from irt_rg.integrate.proposal import log_mean_exp, scramble, sobol_normals, subkeys
from irt_rg.model.specification import build_model

SETS = 32


def integrate(model, *populations):
    """The log likelihoods under the first population, with its error; proposals fit their mean."""
    keys, sets = scramble(np.arange(model.n_persons)), np.empty((model.n_persons, SETS))

    def job(batch):
        for proposal, effort in fit_proposals(batch, keys):
            who = proposal.batch.persons
            points = proposal.draw(subkeys(scramble(keys[who]), SETS), 128 * effort)
            sets[who] = log_mean_exp(proposal.weigh(points, np.zeros((len(who), SETS), int))[1].log_weight)

    list(Calibration(model, as_draws(*populations)).map_batches(job, workers=1))
    return log_mean_exp(sets), sets.std(axis=1, ddof=1) / np.sqrt(SETS)


def assert_within_error(found, expected, error):
    z = (found - expected) / np.hypot(error, 1e-4)  # float32 rounding
    assert np.abs(z).max() < 4.5
    assert abs(z.mean()) < 4 / np.sqrt(len(z))


@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_the_integral_matches_brute_force_away_from_the_mean_parameters(kind):
    simulated = simulate(16, missing=0.2, options=[4, np.inf, 2], truth={"alpha": 1.3}, **MODEL_KINDS[kind])
    model, values = simulated.model, population(simulated.model, simulated.truth)
    other = {
        name: 0.6 * x if name.startswith(("var", "sd", "rho", "effect", "delta")) else x
        for name, x in values.items()
    }
    found, error = integrate(model, values, other | {"b": values["b"] + 0.5})
    exact = brute_force(model, values)
    assert_within_error(found, exact.log_likelihood, np.hypot(error, exact.error))


def test_fourteen_testlets_match_the_closed_form_of_their_times():
    simulated = simulate(200, [(1, 1, 1)] * 14, name="tm-rt", truth={"var_lambda": 0.5})
    data, values = simulated.model.data, population(simulated.model, simulated.truth)
    model = build_model(replace(data, scores=np.full_like(data.scores, -1)), simulated.model.settings)
    same_testlet = np.kron(np.eye(14), np.ones((3, 3)))
    covariance = values["var_tau"] + 0.5 * same_testlet + np.diag(values["alpha"] ** -2.0)
    exact = stats.multivariate_normal(values["beta"], covariance).logpdf(np.log(data.seconds))
    found, error = integrate(model, values)
    assert_within_error(found, exact, error)
    assert error.max() < 0.02


def test_both_a_fast_solver_and_a_steady_guesser_are_counted():
    truth = {"beta": 3.5, "alpha": 2.5, "beta0": 1.5, "alpha0": 1.5, "var_tau": 0.36, "b": 0.0}
    simulated = simulate(24, [(1,)] * 20, name="mm-rg", guessing="person", priors=FLAT_PI, truth=truth)
    values, rng = population(simulated.model, simulated.truth), np.random.default_rng(2)
    data = replace(
        simulated.model.data,
        seconds=rng.lognormal(1.5, 0.42, (24, 20)),
        scores=(rng.random((24, 20)) < 0.35).astype(np.int8),
    )
    model = build_model(data, simulated.model.settings)

    axes = {
        "theta": np.arange(-4.5, 4.6, 0.5),
        "tau": np.arange(-2.8, 3.0, 0.1),
        "zeta": np.arange(-12, 12.1, 0.8),
    }
    theta, tau, zeta = (x.ravel() for x in np.meshgrid(*axes.values()))
    covariance = [[1, 0.2 * 0.6], [0.2 * 0.6, 0.36]]
    log_prior = stats.multivariate_normal([0, 0], covariance).logpdf(np.column_stack([theta, tau]))
    log_prior += np.log(expit(zeta) * expit(-zeta) * 0.5 * 0.1 * 0.8)
    nodes = np.repeat(np.stack([theta, tau, zeta], axis=1)[..., None], 24, axis=-1)
    mass = log_prior[:, None] + np.concatenate(
        [
            person_log_likelihood(model, values | dict(zip(axes, part.swapaxes(0, 1), strict=True)))[0]
            for part in np.array_split(nodes, 40)
        ]
    )
    exact = logsumexp(mass, axis=0)
    solver = np.exp(logsumexp(mass[tau > 1.5], axis=0) - exact)
    assert ((solver > 0.1) & (solver < 0.9)).sum() >= 5

    found, error = integrate(model, values)
    assert_within_error(found, exact, np.hypot(error, 1e-3))  # the grid's own error
    assert error.max() < 0.02


@pytest.mark.parametrize("guessing", ["person", "both"])
def test_a_steady_guesser_is_found_however_rare_the_population_makes_one(guessing):
    truth = {"beta": 2.7, "alpha": 3.2, "beta0": 1.5, "alpha0": 1.2, "var_tau": 0.06, "b": 0.0}
    truth |= {"mu_pi": -5.3, "sd_pi": 3.7} | ({"pi": 0.005, "var_zeta": 13.0} if guessing == "both" else {})
    simulated = simulate(12, [(1,)] * 16, name="mm-rg", guessing=guessing, truth=truth)
    values, rng = population(simulated.model, simulated.truth), np.random.default_rng(3)
    data = replace(
        simulated.model.data,
        seconds=rng.lognormal(1.5, 0.45, (12, 16)),
        scores=(rng.random((12, 16)) < 0.25).astype(np.int8),
    )
    model = build_model(data, simulated.model.settings)
    exact = brute_force(model, values)
    guesser, error = exact.mean(exact.persons["tau"] < 0.6)
    likely = guesser - 3 * error > 0.3
    assert likely.sum() >= 3

    [(modes, shares, _)] = Calibration(model, as_draws(values)).map_batches(find_modes, workers=1)
    assert ((shares * (modes.mean[:, :, 1, 0] < 0.6)).sum(axis=1)[likely] > 0.1).all()


def test_each_point_is_standard_normal_and_independent_across_keys_and_dimensions():
    unit, normals = sobol_normals(scramble(np.arange(20_000)), count=4, points=4)
    for point in range(4):
        columns = np.column_stack([stats.norm.ppf(unit[:, point]), normals[:, :, point]])
        assert stats.kstest(columns.ravel(), "norm").pvalue > 0.001
        assert np.abs(np.corrcoef(columns.T) - np.eye(5)).max() < 4.5 / np.sqrt(20_000)


def test_a_set_is_more_even_than_random_points():
    _, normals = sobol_normals(subkeys(np.zeros(1, np.uint64), 500), count=6, points=64)
    assert normals.mean(axis=-1).var() < 0.2 / 64


def test_a_persons_points_do_not_depend_on_how_many_testlets_the_others_have():
    keys = scramble(np.arange(3))
    few, many = (sobol_normals(keys, count, 32)[1] for count in (4, 140))
    np.testing.assert_array_equal(few, many[:, :4])
