from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from factories import ROBUST, simulate
from known_posterior import known_posterior
from scipy.stats import norm

import irt_rg
from irt_rg.analysis.screening import screen
from irt_rg.config.model import ModelSettings
from irt_rg.data.dataset import MISSING
from irt_rg.errors import InputError
from irt_rg.model.specification import build_model
from irt_rg.model.thresholds import (
    agreement,
    cump,
    effort,
    fidelity,
    find_thresholds,
    mixture_thresholds,
    nt10,
    own_times,
    rapid_flags,
    threshold_agreement,
)


def lognormal(mean, sd, n):
    """Evenly spaced quantiles, so that there is no sampling error."""
    return np.exp(norm.ppf((np.arange(n) + 0.5) / n, mean, sd))


def test_nt10_is_a_tenth_of_the_mean_up_to_ten_seconds():
    assert (nt10(np.array([10.0, 20, 90])), nt10(np.array([500.0]))) == (4, 10)


def test_cump_is_where_accuracy_leaves_chance_for_good():
    scores = np.array([1, 0, 0, 0] * 5 + [1] * 40)  # above chance at first, and exactly at chance at 20 s
    assert cump(np.arange(1.0, 61), scores, 0.25) == (21, "")


@pytest.mark.parametrize(
    ("scores", "chance", "reason"),
    [
        ([1] * 40, 0.25, "above chance"),
        ([0] * 3 + [1] * 37, 0.25, "fewer than 10"),
        ([0, 0, 0, 1] * 10, 0.25, "still at chance"),
        ([0] * 40, np.nan, "options not given"),
    ],
)
def test_cump_says_why_it_has_no_threshold(scores, chance, reason):
    seconds, why = cump(np.arange(1.0, 41), np.array(scores), chance)
    assert np.isnan(seconds)
    assert reason in why


def test_the_mixture_threshold_is_the_dip_of_the_true_density():
    grid = np.linspace(1, 3.5, 5000)
    dip = grid[(0.15 * norm.pdf(grid, 1, 0.4) + 0.85 * norm.pdf(grid, 3.5, 0.6)).argmin()]
    ((seconds, _),) = mixture_thresholds([np.r_[lognormal(1, 0.4, 1500), lognormal(3.5, 0.6, 8500)]])
    assert np.log(seconds) == pytest.approx(dip, abs=0.01)  # two steps of its own grid


def test_the_mixture_says_why_it_has_no_threshold():
    samples = {
        "one component fits as well": lognormal(3, 0.5, 2000),
        "no dip between the components": np.r_[lognormal(2.5, 1, 2000), lognormal(3.5, 0.5, 8000)],
        "the fast component is the larger": np.r_[lognormal(2, 0.3, 800), np.full(200, 60.0)],
        "fewer than 30 times": lognormal(3, 0.5, 10),
    }
    assert [reason for _, reason in mixture_thresholds(list(samples.values()))] == list(samples)
    assert np.isnan(mixture_thresholds([np.full(50, 30.0)])[0][0])


def test_effort_and_fidelity_count_only_what_can_be_judged():
    times = np.array([[1, 3, 1], [9, np.nan, 1], [np.nan, np.nan, 1]])
    flags = rapid_flags(times, np.array([3, 3, np.nan]))
    np.testing.assert_array_equal(effort(flags), [0.5, 1, np.nan])
    np.testing.assert_array_equal(fidelity(flags), [0.5, 1, np.nan])


def test_items_that_share_a_page_have_no_threshold():
    data = simulate(300).model.data
    for found in find_thresholds(data).values():
        shared = ~data.test.has_own_page
        assert np.isnan(found.seconds[shared]).all()
        assert set(np.array(found.reasons)[shared]) == {"no time of its own"}


def _agreement(simulated):
    model = simulated.model
    return threshold_agreement(
        model.data, model.cells, known_posterior(model, simulated.truth).guess_probability
    )


def test_a_two_by_two_table():
    counts = [20, 5, 10, 15]  # both flag, only the model, only the method, neither
    model, method = (
        np.repeat([True, True, False, False], counts),
        np.repeat([True, False, True, False], counts),
    )
    assert agreement(model, method, np.arange(50) < 6) == pytest.approx(
        {
            "method_share": 0.6,
            "model_share": 0.5,
            "model_flags_shared": 0.8,
            "method_flags_shared": 2 / 3,
            "kappa": 0.4,
            "accuracy": 0.2,
        }
    )


def test_no_flags_leave_kappa_undefined():
    none = np.zeros(9, bool)
    assert np.isnan(agreement(none, none, np.ones(9))["kappa"])


def test_clear_guesses_give_agreement_on_the_items_with_their_own_time():
    simulated = simulate(500, missing=0.1, truth={"beta0": -1.0, "alpha0": 3.0, "beta": 4.5})
    rows = _agreement(simulated).set_index("method")
    clear = rows.loc[["fixed threshold", "log-normal mixture"]]
    assert (clear["items"] == 7).all() and (clear["kappa"] > 0.99).all()


def test_cump_counts_only_full_credit_as_right():
    data = simulate(3000, [(1,)] * 4, steps=[2], truth={"beta0": 0.0, "alpha0": 3.0, "b": -1.0}).model.data
    binary = replace(data, scores=(data.scores == 2).astype(np.int8), test=replace(data.test, steps=None))
    found = find_thresholds(data)["cump"].seconds
    assert np.isfinite(found).any()
    np.testing.assert_array_equal(found, find_thresholds(binary)["cump"].seconds)


def test_check_and_the_report_give_a_rule_one_rate():
    simulated = simulate(400, omits=True, **ROBUST)
    assert simulated.model.data.omitted.mean() > 0.05
    in_check = screen(simulated.model.data).methods["rapid_share"]
    np.testing.assert_allclose(_agreement(simulated)["method_share"], in_check)


def test_moderation_sets_aside_just_the_responses_under_the_threshold():
    data = simulate(200, omits=True, **ROBUST).model.data
    model = build_model(data, ModelSettings(name="effort-moderated", threshold=4, omissions="wrong"))
    rapid = own_times(data) < 4
    assert (rapid & data.omitted).any() and model.recorded is data
    scored = np.full(data.scores.shape, MISSING)
    scored[model.cells.person, model.cells.item] = model.cells.score
    np.testing.assert_array_equal(scored, np.where(rapid, MISSING, np.where(data.omitted, 0, data.scores)))


def test_filtering_takes_persons_whole_and_keeps_those_at_the_cut():
    data = simulate(200, [(1,)] * 10).model.data
    model = build_model(data, ModelSettings(name="effort-filtered", threshold=4))
    rapid = (data.seconds < 4).sum(axis=1)
    assert {0, 1, 2} <= set(rapid)
    np.testing.assert_array_equal(model.data.scores, np.where(rapid[:, None] > 1, MISSING, data.scores))


def test_new_persons_meet_the_thresholds_of_the_calibration():
    data, settings = simulate(200).model.data, ModelSettings(name="effort-moderated")
    calibration = build_model(data, settings)
    hasty = build_model(replace(data, seconds=data.seconds / 1000), settings, calibration)
    assert (hasty.data.scores[:, data.test.has_own_page] == MISSING).all()


def test_a_rule_that_cannot_apply_is_refused():
    data = simulate(20).model.data
    with pytest.raises(InputError, match="fewer than 30 times"):
        build_model(data, ModelSettings(name="effort-moderated", threshold="mixture"))
    with pytest.raises(InputError, match="no times"):
        build_model(replace(data, seconds=None), ModelSettings(name="effort-filtered"))
    with pytest.raises(InputError, match="Nobody has an effort"):
        build_model(data, ModelSettings(name="effort-filtered", threshold=1e6))
    with pytest.raises(ValueError, match="take the place of a model of guessing"):
        ModelSettings(min_effort=0.9)


@pytest.mark.filterwarnings("ignore::irt_rg.ConvergenceWarning")
def test_a_filtered_fit_keeps_its_raw_data_and_scores_nobody_it_left_out(tmp_path):
    data = simulate(80, [(1,)] * 8).model.data
    tables = {"responses": pd.DataFrame(data.scores), "times": pd.DataFrame(data.seconds)}
    tables = {role: table.add_prefix("q").rename_axis("id") for role, table in tables.items()}
    short = {"iterations": 30, "burn_in": 30, "chains": 2, "workers": 1}
    irt_rg.fit(**tables, model="effort-filtered", threshold="2", out=tmp_path / "fit", **short)
    fit = irt_rg.load(tmp_path / "fit")
    low = fit.persons["effort"] < 0.9
    assert 0 < low.sum() < 80 and (fit.posterior.model.recorded.scores != MISSING).all()
    assert f"{low.sum()} persons with an effort under 0.9" in " ".join(repr(fit).split())
    assert fit.guesses["probability"].mean() == pytest.approx(1 - fit.persons["effort"].mean())
    scores = irt_rg.score(fit, quiet=True)
    for column in (fit.persons["theta"], scores.persons["theta"], scores.plausible_values["theta_1"]):
        assert column.isna().equals(low)
