from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lltm_data import linear_design, rasch_scores
from scipy.special import logit
from scipy.stats import chi2

from irt_rg.analysis.difficulty.estimation import fit_three_models
from irt_rg.analysis.difficulty.marginal import marginal_derivatives
from irt_rg.data.dataset import MISSING
from irt_rg.errors import InputError

DESIGN = linear_design(8)
ETA = np.array([0.3, 0.9])


@pytest.fixture
def scores():
    return rasch_scores(DESIGN @ ETA, 300, missing=0.2)


def test_estimates_are_stationary_points(scores):
    fits = fit_three_models(scores, DESIGN)
    for fit, design in ((fits.null, DESIGN[:, :1]), (fits.lltm, DESIGN), (fits.rasch, np.eye(8))):
        there = marginal_derivatives(fits.sample.forms[0], fit.b, fit.sd)
        np.testing.assert_allclose([*design.T @ there.gradient[:-1], there.gradient[-1]], 0, atol=1e-4)
        assert fit.deviance == pytest.approx(-2 * there.log_likelihood, abs=1e-6)


def test_intervals_cover_and_the_ratio_test_holds_its_level():
    runs = 400
    fits = [fit_three_models(rasch_scores(DESIGN @ ETA, 300, 1.3, 0.2, seed), DESIGN) for seed in range(runs)]
    covered = [np.abs(fit.lltm.effects - ETA) < 1.96 * fit.lltm.effects_se for fit in fits]
    sd_covered = [abs(fit.lltm.sd - 1.3) < 1.96 * fit.lltm.sd_se for fit in fits]
    kept = [fit.lltm.deviance - fit.rasch.deviance < chi2.ppf(0.95, 6) for fit in fits]
    shares = np.column_stack([covered, sd_covered, kept]).mean(axis=0)
    np.testing.assert_allclose(shares, 0.95, atol=3 * np.sqrt(0.95 * 0.05 / runs))


def test_a_long_test_with_a_large_variance():
    design = linear_design(200)
    fit = fit_three_models(rasch_scores(design @ ETA, 500, sd=4), design).lltm
    assert abs(fit.sd - 4) < 3 * fit.sd_se < 0.6
    assert (np.abs(fit.effects - ETA) < 3 * fit.effects_se).all()


def test_a_variance_on_its_boundary_gives_logistic_regression():
    scores = np.tile(np.array([[1, 0, 0], [0, 1, 0], [1, 0, 1], [1, 1, 0]], np.int8), (25, 1))
    fit, p = fit_three_models(scores, linear_design(3)).rasch, scores.mean(axis=0)
    assert fit.sd == 0
    assert np.isnan(fit.sd_se)
    np.testing.assert_allclose(fit.b, -logit(p), atol=1e-6)
    np.testing.assert_allclose(fit.b_se, 1 / np.sqrt(100 * p * (1 - p)), rtol=1e-3)


def test_an_item_that_all_get_right_keeps_its_parameter_and_adds_no_deviance(scores):
    without = fit_three_models(scores[:, 1:], DESIGN[1:])
    scores[:, 0] = 1
    fits = fit_three_models(scores, DESIGN)
    assert np.isnan(fits.rasch.b[0])
    np.testing.assert_allclose(fits.rasch.b[1:], without.rasch.b, atol=1e-6)
    assert fits.rasch.deviance == pytest.approx(without.rasch.deviance)
    assert fits.rasch.parameters == without.rasch.parameters + 1
    assert np.isfinite(fits.lltm.b).all()
    assert fits.lltm.deviance > without.lltm.deviance + 100  # the LLTM must still account for it


def test_an_item_or_a_person_with_no_responses_counts_for_nothing(scores):
    without = fit_three_models(scores[1:, 1:], DESIGN[1:])
    scores[:, 0] = scores[0] = MISSING
    fits = fit_three_models(scores, DESIGN)
    assert fits.persons == without.persons == 299
    for name, fit in fits.by_name().items():
        assert fit.parameters == without.by_name()[name].parameters
        assert fit.deviance == pytest.approx(without.by_name()[name].deviance)
    assert fits.lltm.b[0] == pytest.approx(DESIGN[0] @ without.lltm.effects)


@pytest.mark.parametrize(("second", "separated"), [(0, True), (1, False)])
def test_a_feature_of_extreme_items_only_is_infinite_if_they_agree(scores, second, separated):
    without = fit_three_models(scores[:, 2:], DESIGN[2:]).lltm
    scores[:, 0], scores[:, 1] = 0, second
    fit = fit_three_models(scores, np.column_stack([DESIGN, np.arange(8) < 2])).lltm
    assert np.isnan(fit.effects).tolist() == [False, False, separated]
    assert np.isnan(fit.b).sum() == 2 * separated
    assert fit.parameters == 4
    if separated:
        np.testing.assert_allclose(fit.effects[:2], without.effects, atol=1e-6)
        assert fit.deviance == pytest.approx(without.deviance)


def test_a_separated_reference_category_takes_the_intercept_with_it(scores):
    scores[:, :2] = 1
    fit = fit_three_models(scores, np.column_stack([DESIGN, np.arange(8) >= 2])).lltm
    assert np.isnan(fit.effects).tolist() == [True, False, True]
    assert np.isfinite(fit.b[2:]).all()


def test_the_unit_of_a_feature_changes_only_its_effect(scores):
    plain, scaled = (fit_three_models(scores, DESIGN * [1, unit]).lltm for unit in (1, 1e9))
    np.testing.assert_allclose(scaled.effects * [1, 1e9], plain.effects, rtol=1e-6)
    np.testing.assert_allclose(scaled.effects_se * [1, 1e9], plain.effects_se, rtol=1e-6)


def test_perfectly_ordered_responses_are_refused():
    scores = np.tile(np.tri(5, 4, -1, dtype=np.int8), (20, 1))
    with pytest.raises(InputError, match="variance of ability has no finite estimate"):
        fit_three_models(scores, linear_design(4))


def test_one_response_a_person_is_refused(scores):
    scores[np.arange(300)[:, None] % 8 != np.arange(8)] = MISSING
    with pytest.raises(InputError, match="nobody answered two items"):
        fit_three_models(scores, DESIGN)


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.integers(3, 40), st.integers(3, 9), st.sampled_from([0, 0.5, 1, 3]))
def test_tiny_data_give_nested_deviances_or_a_message(seed, persons, items, sd):
    design = linear_design(items)
    scores = rasch_scores(design @ [0.5, 2], persons, sd, missing=0.2, seed=seed)
    with suppress(InputError):
        fits = fit_three_models(scores, design)
        assert fits.null.deviance + 1e-6 >= fits.lltm.deviance >= fits.rasch.deviance - 1e-6
        assert np.nanmax(np.abs([fits.rasch.b, fits.lltm.b])) < 60


def test_derivatives_in_the_forms_means_match_finite_differences(scores):
    sample = fit_three_models(scores, DESIGN, np.arange(300) % 7 // 3).sample
    point = np.r_[DESIGN @ ETA, 0.4, -0.7, 1.2]
    pairs = [
        (sample.derivatives(point + step), sample.derivatives(point - step)) for step in 1e-4 * np.eye(11)
    ]
    slopes = [(up.log_likelihood - down.log_likelihood) / 2e-4 for up, down in pairs]
    curvatures = [(down.gradient - up.gradient) / 2e-4 for up, down in pairs]
    np.testing.assert_allclose(sample.derivatives(point).gradient, slopes, atol=1e-4)
    np.testing.assert_allclose(sample.derivatives(point).information, curvatures, atol=1e-4)


def test_forms_with_their_own_means_give_the_true_effects():
    b = DESIGN @ ETA
    scores = np.vstack([rasch_scores(b + 0.25, 3000, seed=1), rasch_scores(b - 0.75, 1000, seed=2)])
    scores[:3000, 5:] = scores[3000:, :3] = MISSING
    fits, pooled = (fit_three_models(scores, DESIGN, form) for form in (np.arange(4000) // 3000, None))
    assert (np.abs(fits.lltm.effects - ETA) < 3 * fits.lltm.effects_se).all()
    assert (np.abs(fits.rasch.b - b) < 3.5 * fits.rasch.b_se).all()
    assert (np.abs(pooled.rasch.b - b) > 3.5 * pooled.rasch.b_se).any()
    assert [fit.parameters for fit in fits.by_name().values()] == [3, 4, 10]
