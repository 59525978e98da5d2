"""Right numbers from the regressions of a whole fit: forms, units of predictors, and schools."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from factories import simulate
from hypothesis import given, settings
from hypothesis import strategies as st
from lltm_data import rasch_scores, response_frame

import irt_rg
from irt_rg.config.model import ModelSettings
from irt_rg.data.dataset import MISSING
from irt_rg.model.specification import build_model

SHORT = {"engine": "native", "chains": 2, "workers": 1, "quiet": True}


def row(fit, parameter, label=None):
    rows = fit.summary[fit.summary["parameter"] == parameter]
    return (rows if label is None else rows[rows["label"] == label]).iloc[0]


def names(count):
    return [f"q{j}" for j in range(count)]


def test_forms_of_different_populations_keep_their_gap_when_saved_scored_and_refitted(tmp_path):
    b = np.random.default_rng(3).normal(size=24)
    scores = np.vstack([rasch_scores(b + shift, 400, seed=k) for k, shift in enumerate((0.5, -0.5))])
    scores[:400, 14:] = scores[400:, :10] = MISSING
    responses = response_frame(scores, names(24))
    fit = irt_rg.fit(responses=responses, model="rasch", out=tmp_path / "fit", **SHORT)
    theta = fit.persons.set_index("person")["theta"][responses["person"]].to_numpy()
    error = row(fit, "effect_theta")["sd"]
    assert abs(theta[400:].mean() - theta[:400].mean() - 1) < 3 * error < 0.45
    assert (
        abs(fit.items["b"][14:].mean() - fit.items["b"][:10].mean() - b[14:].mean() + b[:10].mean())
        < 3 * error
    )

    new = irt_rg.score(tmp_path / "fit", responses=responses[350:450]).persons.set_index("person")["theta"]
    np.testing.assert_allclose(new[responses["person"][350:450]], theta[350:450], atol=0.15)
    same = irt_rg.fit(tmp_path / "fit" / "config.yaml", **SHORT)
    assert same.config.model.person_covariates == fit.config.model.person_covariates == "~ form_taken"
    items = pd.DataFrame({"item": names(24), "x": b})
    found = irt_rg.lltm(responses=responses, items=items, features="~ x")
    assert abs(abs(np.diff(found.forms["mean_rasch"])[0]) - abs(row(fit, "effect_theta")["mean"])) < error / 3


@pytest.mark.parametrize(("origin", "unit"), [(2019, 2.5), (0.02, 0.01)])
def test_a_feature_in_years_or_in_small_units_has_its_true_effect(origin, unit):
    z, residual = np.random.default_rng(4).normal(size=(2, 30))
    items = pd.DataFrame({"item": names(30), "x": origin + unit * z})
    responses = response_frame(rasch_scores(0.6 * z + 0.3 * residual, 400), names(30))
    found = irt_rg.lltm(responses=responses, items=items, features="~ x", residual=True, **SHORT)
    for effects in (found.residual.effects, found.random_items.effects):
        assert abs(effects["estimate"][1] - 0.6 / unit) < 3 * effects["se"][1] < 0.25 / unit
    assert " 0.000 " not in str(found).split("Which features")[0]


REGRESSIONS = {
    "eta": {"features": "~ length"},
    "eta_beta": {"time_features": "~ length"},
    "eta_a": {"discrimination_features": "~ length"},
    "effect_theta": {"person_covariates": "~ age * group"},
    "effect_tau": {"person_covariates": "~ age * group"},
    "delta": {"guess_covariates": "~ position + age"},
}


def moved(data, origin, unit):
    return replace(
        data,
        item_table=(data.item_table + origin) * unit,
        person_table=data.person_table.assign(age=(data.person_table["age"] + origin) * unit),
        response_columns={name: (grid + origin) * unit for name, grid in data.response_columns.items()},
    )


@pytest.mark.parametrize("name", REGRESSIONS)
@settings(max_examples=10, deadline=None)
@given(st.floats(-1e4, 1e4), st.floats(-5, 5), st.sampled_from([-1, 1]))
def test_no_unit_or_origin_changes_the_prior_of_what_a_regression_predicts(name, origin, power, sign):
    def prior_covariance(data):
        model = build_model(data, ModelSettings(**REGRESSIONS[name]))
        if guess := model.guess_covariates:
            matrix = guess.within + guess.between[model.cells.item]
        else:
            matrix = (model.person_covariates or next(iter(model.regressions.values())).design).matrix
        return (columns := matrix @ model.bases[name]) @ columns.T

    data = simulate(20).model.data
    found = prior_covariance(moved(data, origin, sign * 10**power))
    np.testing.assert_allclose(found, prior_covariance(data), atol=1e-6)


@pytest.mark.filterwarnings("ignore::irt_rg.errors.ConvergenceWarning")
@pytest.mark.parametrize("engine", ["native", pytest.param("jags", marks=pytest.mark.slow)])
def test_every_regression_gives_the_same_effects_in_other_units(engine):
    from irt_rg.config.sampler import SamplerSettings
    from irt_rg.engines.sampling.run import sample

    switches = {key: value for each in REGRESSIONS.values() for key, value in each.items()}
    simulated = simulate(150, **switches | {"person_covariates": "~ age"}).model
    sampler, found = SamplerSettings(engine=engine, chains=2, iterations=500, workers=1), []
    for origin, unit in ((0, 1), (2019, 1e-3)):
        summary = sample(
            build_model(moved(simulated.data, origin, unit), simulated.settings), sampler
        ).summary
        slopes = summary[summary["parameter"].isin(REGRESSIONS) & (summary["label"] != "intercept")]
        found.append((slopes["mean"] * unit, slopes["sd"] * unit / np.sqrt(slopes["ess_bulk"])))
    (plain, error), (other, other_error) = found
    assert len(plain) == 7
    assert (np.abs(other - plain) < 4 * np.hypot(error, other_error)).all()


def test_the_intraclass_correlation_of_schools_is_recovered():
    rng, school = np.random.default_rng(5), np.arange(900) // 15
    means = rng.normal(0, 0.7, 60)
    scores = rasch_scores(np.linspace(-1.5, 1.5, 15) - means[school, None], 900)
    responses = response_frame(scores, names(15)).assign(school=school + 1000)
    fit = irt_rg.fit(
        responses=responses, model={"name": "rasch", "person_covariates": "~ (1|school)"}, **SHORT
    )
    icc = row(fit, "icc_theta")
    assert abs(icc["mean"] - means.var() / (means.var() + 1)) < 2 * icc["sd"] < 0.12
