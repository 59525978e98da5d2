import numpy as np
import pytest
from factories import EVERYTHING, FLAT_PI, simulate

from irt_rg.model.likelihood import log_likelihood
from irt_rg.model.parameters import coordinates, parameters, with_derived
from irt_rg.model.population import covariance_values, trait_covariance
from irt_rg.model.specification import build_model
from irt_rg.model.start import starting_values

TIMES = {"beta", "alpha", "var_tau", "rho", "tau"}
GAMMA, LAMBDA = {"var_gamma", "ratio_gamma", "gamma"}, {"var_lambda", "ratio_lambda", "lambda"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rasch", set()),
        ("no-rt", {"pi"} | GAMMA),
        ("tm-rt", TIMES | GAMMA | LAMBDA),
        ("mm-rg", {"pi", "beta0", "alpha0"} | TIMES),
        ("mtm-rg", {"pi", "beta0", "alpha0"} | TIMES | GAMMA | LAMBDA),
    ],
)
def test_each_preset_has_its_parameters(name, expected):
    assert (
        set(parameters(simulate(10, name=name, priors=FLAT_PI).model))
        == {"b", "theta", "var_theta"} | expected
    )


def test_gamma_needs_two_items_and_lambda_two_pages():
    labels = coordinates(simulate(10, [(1,), (1, 1), (3,), (1, 2)]).model)
    assert labels["gamma_testlet"] == ("T1", "T2", "T3")
    assert labels["lambda_testlet"] == ("T1", "T3")


def test_without_a_page_of_one_guesses_have_no_time():
    model = simulate(10, [(2,), (3,)]).model
    assert not {"beta0", "alpha0"} & set(parameters(model))
    assert not model.borrowing_items.any()


def test_a_missing_score_leaves_its_time_in_the_model():
    model = simulate(200, missing=0.3).model
    own_times = np.isfinite(model.data.seconds[:, model.test.page_size == 1]).sum()
    assert np.isfinite(model.cells.log_time).sum() == own_times
    assert (model.cells.score >= 0).sum() == (model.data.scores >= 0).sum()


def test_new_persons_are_centred_as_the_calibration_was():
    calibration = simulate(50, **EVERYTHING).model
    data = simulate(20, seed=1, **EVERYTHING).model.data
    model = build_model(data, calibration.settings, reference=calibration)
    age = model.person_covariates.matrix[:, model.person_covariates.names.index("age")]
    np.testing.assert_allclose(age, data.person_table["age"] - calibration.data.person_table["age"].mean())
    np.testing.assert_array_equal(model.guess_covariates.between, calibration.guess_covariates.between)


def test_derived_parameters():
    simulated = simulate(10, features="matrix", residual=True, truth={"var_theta": 2.0})
    values = with_derived(simulated.model, simulated.truth)
    explained = np.var(0.6 * simulated.model.data.item_table["length"].to_numpy())
    assert values["ratio_gamma"] == pytest.approx([0.3] * 3)
    assert values["explained_b"] == pytest.approx(explained / (explained + 0.25))


def test_the_generator_draws_persons_from_their_covariance():
    simulated = simulate(20_000, guessing="both")
    model, truth = simulated.model, simulated.truth
    expected = trait_covariance(model, truth)
    error = np.sqrt((np.outer(np.diag(expected), np.diag(expected)) + expected**2) / model.n_persons)
    assert (np.abs(np.cov([truth[name] for name in model.traits]) - expected) < 4 * error).all()
    assert covariance_values(model, expected)["rho_theta_zeta"] == pytest.approx(-0.4)


def test_the_generator_guesses_fast_and_at_chance():
    simulated = simulate(5000)
    cells, guessed = simulated.model.cells, simulated.guessed
    assert cells.score[guessed].mean() == pytest.approx(0.25, abs=4 * np.sqrt(0.1875 / guessed.sum()))
    times = cells.log_time[guessed & np.isfinite(cells.log_time)]
    assert times.mean() == pytest.approx(1.0, abs=4 / 1.5 / np.sqrt(len(times)))


@pytest.mark.parametrize("switches", [{}, {"guessing": "person"}, {"features": "matrix"}, EVERYTHING])
def test_starting_values_are_valid_and_dispersed(switches):
    model = simulate(30, missing=0.6, options=[4, np.inf], **switches).model
    first, second = (starting_values(model, np.random.default_rng(seed)) for seed in (1, 2))
    assert np.isfinite(log_likelihood(model, first))
    assert first["beta0"] < first["beta"][model.test.page_size == 1].min()
    assert (first["b"] != second["b"]).all()
