from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import hadamard
from scipy.stats import ttest_ind

from irt_rg.analysis.groups.sampling import Sample, replication
from irt_rg.errors import InputError

ROW = np.arange(48)
Y, COUNT, WEIGHT = np.sin(ROW**2) + ROW // 4 % 3, 1 + ROW % 5, 1.0 + ROW * 7 % 11
SCHOOL, ZONE = ROW // 4, ROW // 8
HALF = 1 - 2 * (SCHOOL % 2)[:, None]
SIGNS = HALF * hadamard(8)[:, ZONE + 1].T
FACTORS = {
    "the delete-one jackknife": (SCHOOL[:, None] != np.arange(12)) * 12 / 11,
    "Fay's method with k = 0.5": 1 + 0.5 * SIGNS,
    "the paired jackknife": 1 + HALF * (ZONE[:, None] == np.arange(6)),
}
# By svyby, svycontrast and svyratio of R's survey 4.5: the errors of two means, of their gap, of two ratios.
IN_R = {
    "clusters": [0.2093293801, 0.3213131554, 0.2748761517, 0.07121884088, 0.11496300334],
    "the delete-one jackknife": [0.2095458207, 0.3262485068, 0.2812496674, 0.07193973349, 0.11764858707],
    "Fay's method with k = 0.5": [0.2046496666, 0.3057839116, 0.1494180207, 0.07018759305, 0.11390310586],
    "the paired jackknife": [0.2065298810, 0.3120785874, 0.1462968929, 0.07510054272, 0.11884016797],
}
SAMPLE, PAIR = Sample(("a", "b"), ROW % 2, WEIGHT, SCHOOL), np.array([[1], [0]])


@pytest.mark.parametrize("design", IN_R)
def test_errors_are_those_of_the_survey_package(design):
    sample = SAMPLE
    if design in FACTORS:
        replicates = WEIGHT[:, None] * FACTORS[design]
        factor, name = replication(WEIGHT, replicates)
        assert name == design
        sample = replace(SAMPLE, replicates=replicates, factor=factor)
    means = sample.estimate(Y)
    assert means.value == pytest.approx([0.5495853678, 0.9453799162])
    errors = [means.columns("x"), means.columns("x", PAIR), sample.estimate(Y, COUNT).columns("x")]
    assert np.concatenate([found["x_se"] for found in errors]) == pytest.approx(IN_R[design])


def test_a_simple_sample_gives_the_interval_of_welch():
    first = ROW < 7
    found = Sample(("a", "b"), 1 - first, np.ones(48), ROW).estimate(Y).columns("x", PAIR, interval=True)
    expected = ttest_ind(Y[~first], Y[first], equal_var=False).confidence_interval()
    assert [*found["x_lower"], *found["x_upper"]] == pytest.approx(list(expected))


def test_the_factor_survives_adjustments_of_the_weights():
    signs = HALF * hadamard(80 + 48)[:80, ZONE + 1].T
    noise = np.random.default_rng(0).normal(1, 0.06, signs.shape)
    assert replication(WEIGHT, WEIGHT[:, None] * (1 + 0.5 * signs) * noise)[0] == pytest.approx(1 / 20)
    assert replication(WEIGHT, WEIGHT[:, None] * (1 + SIGNS))[0] == 1 / 8
    paired = FACTORS["the paired jackknife"]
    assert replication(WEIGHT, WEIGHT[:, None] * np.hstack([paired, 2 - paired]))[0] == 0.5


def test_replicates_of_no_one_method_are_refused():
    with pytest.raises(InputError, match="--replicate-factor"):
        replication(WEIGHT, WEIGHT[:, None] * (1 + SIGNS * ROW[:, None] / 48))


@pytest.mark.parametrize("factors", [None, *FACTORS.values()])
def test_a_group_within_one_cluster_has_no_error(factors):
    replicates = None if factors is None else WEIGHT[:, None] * factors
    sample = Sample(("a", "b"), (SCHOOL > 0).astype(int), WEIGHT, SCHOOL, replicates)
    assert np.isnan(sample.estimate(Y).columns("x")["x_se"]).tolist() == [True, False]
