import numpy as np
import pytest
from lltm_data import linear_design, rasch_scores
from scipy.stats import chi2

from irt_rg.analysis.difficulty.analysis import incremental_fit, models_table, ratio_tests_table
from irt_rg.analysis.difficulty.estimation import fit_three_models

SCORES = rasch_scores(np.linspace(-1, 1, 6) + 0.5, 200)


def test_the_papers_deviances_give_its_delta():
    assert incremental_fit(2000, 2000 - 92.21, 2000 - 158.81) == pytest.approx(0.58, abs=0.005)


@pytest.mark.parametrize("deviances", [(100, 100, 100), (100, 120, 80)])
def test_delta_is_undefined_without_a_gain_on_the_null(deviances):
    assert np.isnan(incremental_fit(*deviances))


def test_criteria_count_the_variance_and_bic_is_on_persons():
    table = models_table(fit_three_models(SCORES, linear_design(6)))
    assert table["parameters"].tolist() == [2, 3, 7]
    np.testing.assert_allclose(table["aic"] - table["deviance"], [4, 6, 14])
    np.testing.assert_allclose(table["bic"] - table["deviance"], np.log(200) * np.array([2, 3, 7]))


def test_ratio_tests():
    fits = fit_three_models(SCORES, linear_design(6))
    table = ratio_tests_table(fits)
    assert table["df"].tolist() == [5, 1, 4]
    assert table["chi2"][2] == pytest.approx(fits.lltm.deviance - fits.rasch.deviance)
    np.testing.assert_allclose(table["p"], chi2.sf(table["chi2"], table["df"]))


def test_features_without_a_constant_are_not_tested_against_the_null():
    table = ratio_tests_table(fit_three_models(SCORES, linear_design(6)[:, 1:]))
    assert table["p"].isna().tolist() == [False, True, False]


def test_a_saturated_design_is_the_rasch_model_and_has_no_test():
    fits = fit_three_models(SCORES, np.tri(6))
    np.testing.assert_allclose([fits.lltm.b, fits.lltm.b_se], [fits.rasch.b, fits.rasch.b_se], rtol=1e-3)
    assert ratio_tests_table(fits)["p"].isna().tolist() == [False, False, True]
