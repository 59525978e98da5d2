from dataclasses import replace

import numpy as np
import pytest
from factories import ROBUST, simulate
from known_posterior import known_posterior
from scipy.special import expit, softmax

from irt_rg.analysis.score_methods import by_method, other_scores
from irt_rg.analysis.scoring import score_persons
from irt_rg.config.integration import MethodSettings, ScoreSettings
from irt_rg.data.dataset import MISSING
from irt_rg.model.specification import build_model

SETTINGS, GRID = ScoreSettings(plausible_values=0), np.linspace(-6, 6, 201)
CLEAR = {"beta0": -1.0, "alpha0": 3.0, "rho": 0.6, "rho_theta_zeta": -0.6, "rho_tau_zeta": 0.0}


def by_quadrature(scores, truth):
    right = expit(truth["a"] * (GRID[:, None] - truth["b"]))
    return (
        softmax((scores == 1) @ np.log(right).T + (scores == 0) @ np.log(1 - right).T - GRID**2 / 2, 1) @ GRID
    )


@pytest.fixture(scope="module")
def case():
    made = simulate(60, [(1,)] * 8, omits=True, truth=CLEAR, **ROBUST, quick_solutions=False)
    return made.model, made.truth, known_posterior(made.model, made.truth, draws=8).stacked()


def test_each_score_is_what_its_name_says(case):
    model, truth, draws = case
    data, found = model.data, other_scores(model, draws, SETTINGS)
    rapid = data.seconds < 2
    # Over 1,024 points, a Monte Carlo error is at most 0.03.
    assert found["theta_unadjusted"].to_numpy() == pytest.approx(by_quadrature(data.scores, truth), abs=0.1)
    engaged = by_quadrature(np.where(rapid, MISSING, data.scores), truth)
    assert found["theta_answers_only"].to_numpy() == pytest.approx(engaged, abs=0.1)
    moderated = by_method(model, draws, "effort-moderated", MethodSettings(threshold=2))
    assert score_persons(*moderated, SETTINGS).persons["theta"].to_numpy() == pytest.approx(engaged, abs=0.1)
    assert np.abs(score_persons(model, draws, SETTINGS).persons["theta"] - engaged).max() > 0.5


def test_scoring_omissions_wrong_spares_the_rapid_skips(case):
    model, _, draws = case
    data = model.data
    move = other_scores(model, draws, SETTINGS)["theta_omissions_wrong"]
    move -= score_persons(model, draws, SETTINGS).persons["theta"]
    considered = (data.omitted & (data.seconds > 2)).any(axis=1)
    assert data.omitted[~considered].any()
    assert move[considered].mean() < -0.1 and move[~considered].abs().max() < 0.1


def test_a_model_of_the_scores_alone_has_no_other_score(case):
    model, _, draws = case
    plain = build_model(replace(model.data, omitted=None), type(model.settings)(name="rasch"))
    assert other_scores(plain, draws, SETTINGS).empty
