"""The three-category responses of the verbal aggression data, against marginal ML in R."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax

import irt_rg
from irt_rg.model.likelihood import solution_scores

# b and the first step by tam.mml(irtmodel = "PCM2") of TAM 4.3.25, whose variance is 0.934;
# then a, b and the first step by mirt(itemtype = "gpcm") of mirt 1.46.1.
IN_R = {
    "S1DoCurse": [-0.176, -0.353, 1.184, -0.158, -0.386],
    "S1DoScold": [0.352, -0.211, 1.565, 0.301, -0.307],
    "S1DoShout": [1.17, -0.025, 0.917, 1.245, 0.005],
    "S1WantCurse": [-0.253, -0.168, 0.783, -0.294, -0.109],
    "S1WantScold": [0.14, -0.01, 1.011, 0.147, -0.028],
    "S1WantShout": [0.629, -0.313, 0.831, 0.713, -0.299],
    "S2DoCurse": [-0.005, -0.18, 1.158, 0.002, -0.23],
    "S2DoScold": [0.68, -0.221, 1.536, 0.573, -0.312],
    "S2DoShout": [1.589, 0.035, 1.169, 1.489, -0.053],
    "S2WantCurse": [-0.499, -0.472, 0.871, -0.546, -0.491],
    "S2WantScold": [0.085, -0.119, 0.919, 0.095, -0.105],
    "S2WantShout": [0.545, -0.048, 0.873, 0.599, -0.004],
    "S3DoCurse": [1.047, -0.633, 0.883, 1.143, -0.665],
    "S3DoScold": [1.861, -0.349, 1.228, 1.695, -0.399],
    "S3DoShout": [2.919, -0.164, 0.973, 2.998, -0.165],
    "S3WantCurse": [0.438, -0.565, 0.645, 0.589, -0.645],
    "S3WantScold": [1.343, -0.526, 1.017, 1.347, -0.536],
    "S3WantShout": [1.987, -0.494, 0.865, 2.19, -0.494],
    "S4DoCurse": [0.263, -0.489, 0.925, 0.282, -0.505],
    "S4DoScold": [0.988, -0.338, 1.207, 0.912, -0.371],
    "S4DoShout": [2.031, -0.037, 0.899, 2.182, 0.011],
    "S4wantCurse": [0.052, -0.61, 0.74, 0.065, -0.68],
    "S4WantScold": [0.912, -0.251, 1.111, 0.877, -0.283],
    "S4WantShout": [1.292, -0.015, 0.686, 1.646, 0.177],
}


def fitted(real_data, slopes):
    """The model, its draws with each item's first step only, and the estimates in R."""
    data = {
        "responses": str(real_data / "verbagg" / "VerbAgg.csv"),
        "long": {"item": "item", "response": "resp"},
    }
    data |= {"correct": ["yes"], "partial": ["perhaps"], "incorrect": ["no"], "partial_credit": True}
    model = {"name": "rasch", "discrimination": slopes}
    fit = irt_rg.fit({"data": data, "model": model}, engine="native", chains=2, workers=1, quiet=True)
    draws = fit.posterior.stacked()
    known = np.array([IN_R[item] for item in fit.items["item"]]).T
    return fit.posterior.model, draws | {"step": draws["step"][:, ::2]}, known


def assert_near(draws, estimates):
    """Four Monte Carlo errors of a median, at an ESS of 400, are 0.25 SD. Priors may add as much again."""
    assert np.max(np.abs(np.median(draws, axis=0) - estimates) / draws.std(axis=0)) < 0.5


def marginal_log_likelihood(model, sd, first_step, **items):
    grid = np.linspace(-6, 6, 121)
    values = items | {"step": np.outer(first_step, [1, -1]).ravel()}
    cells = [
        solution_scores(model, values | {"theta": np.full(316, sd * x)}).log_probability(model.cells.score)
        for x in grid
    ]
    return logsumexp(np.reshape(cells, (121, 316, 24)).sum(axis=2).T, 1, softmax(-(grid**2) / 2)).sum()


def test_the_partial_credit_model_is_that_of_tam(real_data):
    model, draws, (b, step, *_) = fitted(real_data, False)
    assert marginal_log_likelihood(model, np.sqrt(0.934), step, b=b) == pytest.approx(-6319.733, abs=0.01)
    for name, estimates in {"b": b, "step": step, "var_theta": 0.934}.items():
        assert_near(draws[name], estimates)


def test_the_generalised_model_is_that_of_mirt(real_data):
    model, draws, (*_, a, b, step) = fitted(real_data, True)
    assert marginal_log_likelihood(model, 1, step, a=a, b=b) == pytest.approx(-6298.496, abs=0.01)
    # Wide priors on 48 locations favour a wide scale, so the common unit is taken out of the slopes.
    assert_near(draws["a"] / draws["a"].mean(axis=1, keepdims=True), a / a.mean())
    assert_near(draws["a"] * draws["b"], a * b)
    assert_near(draws["a"] * draws["step"], a * step)


@pytest.mark.filterwarnings("ignore::irt_rg.ConvergenceWarning")
def test_a_fit_with_steps_is_saved_and_loaded(tmp_path):
    scores = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (40, 4))).add_prefix("q")
    short = {"engine": "native", "iterations": 20, "burn_in": 20, "workers": 1, "quiet": True}
    config = {"data": {"partial_credit": True}, "model": {"name": "rasch"}}
    fit = irt_rg.fit(config, responses=scores, out=tmp_path / "fit", **short)
    np.testing.assert_array_equal(
        irt_rg.load(fit.folder).posterior.draws["step"], fit.posterior.draws["step"]
    )
