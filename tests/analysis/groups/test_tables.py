"""The items are known here. benchmarks/groups.py repeats the question with whole fits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from factories import ROBUST, simulate
from known_posterior import known_posterior
from scipy.stats import binom

from irt_rg.analysis.groups.sampling import Sample
from irt_rg.analysis.groups.tables import group_tables
from irt_rg.config.groups import GroupSettings
from irt_rg.model.generate import draw_data
from irt_rg.model.specification import build_model

GAP = -0.8
TRUTH = {"b": -0.8, "beta0": 0.5, "mu_pi": -3.0, "rho_theta_zeta": -0.6}


def two_groups(persons, seed=0, schools=0.0, **settings):
    """The odd persons are less able, and disengage more. Returns a fit that knows nothing of them."""
    made = simulate(
        persons, [(1,)] * 10, seed=seed, truth=TRUTH, omits=True, steps=[1, 1, 2], **ROBUST | settings
    )
    group, by_school = np.arange(persons) % 2, np.random.default_rng([seed, 2]).normal(0, schools, 30)
    truth = made.truth | {
        "theta": made.truth["theta"] + GAP * (group - 0.5) + np.resize(by_school, persons),
        "zeta": made.truth["zeta"] + 2 * (group - 0.5),
    }
    data, guessed = draw_data(made.model, truth, np.random.default_rng(seed + 1))
    pooled = {"var_theta": 1 + GAP**2 / 4 + schools**2, "var_zeta": 2.0}
    pooled["rho_theta_zeta"] = (-0.6 + GAP / 2) / np.sqrt(2 * pooled["var_theta"])
    posterior = known_posterior(build_model(data, made.model.settings), truth, draws=2, **pooled)
    return posterior, Sample(("0", "1"), group, np.ones(persons), np.arange(persons)), truth, guessed


def tables(posterior, sample, **settings):
    return group_tables(
        posterior, sample, GroupSettings(by="g", threshold="nt10", **settings), lambda *_: None
    )


@pytest.mark.parametrize("known", [None, "~ age + (1|school)"])
def test_the_adjusted_gap_does_not_shrink_and_the_unadjusted_one_is_biased(known):
    posterior, sample, truth, _ = two_groups(3000, person_covariates=known)
    found = tables(posterior, sample)
    gap, true = found.gaps.iloc[0], np.diff(sample.average(truth["theta"]))[0]
    assert gap["mean"] == pytest.approx(true, abs=3 * gap["mean_se"] / 2)  # the measurement's part of it
    assert 3 * gap["mean_se"] / 2 < 0.1  # averaged scores would be 0.15 off
    assert gap["adjustment"] > 4 * gap["adjustment_se"]
    assert found.groups["disengaged"].tolist() == pytest.approx(
        found.groups.eval("guessing + skips").tolist()
    )
    by_method = found.methods.query("group == '1'").set_index("method")["gap"]
    assert by_method[["model", "unadjusted"]].tolist() == gap[["mean", "unadjusted"]].tolist()


def test_a_weight_counts_as_so_many_persons():
    posterior, sample, truth, guessed = two_groups(3000)
    sample = replace(sample, weight=np.where((truth["theta"] > 0) == sample.group, 4.0, 1.0))
    found = tables(posterior, sample, scale=(500, 100))
    slope, intercept = found.scale
    true = sample.average(truth["theta"])
    assert true[1] > true[0]  # the weights turn the gap round
    assert (abs(found.groups["mean"] - slope * true - intercept) < 3 * found.groups["mean_se"]).all()
    assert found.everyone["mean"] == pytest.approx(500)
    assert 100 / slope == pytest.approx(np.sqrt(np.cov(truth["theta"], aweights=sample.weight)), rel=0.08)
    share = sample.average(guessed.reshape(3000, -1).mean(axis=1))
    assert (abs(found.groups["disengaged"] - share) < 3 * found.groups["disengaged_se"]).all()


def test_many_small_groups_keep_their_spread():
    posterior, _, truth, _ = two_groups(2000)
    order = np.argsort(np.argsort(truth["theta"] + np.random.default_rng(0).normal(size=2000)))
    sample = Sample(tuple(map(str, range(200))), order // 10, np.ones(2000), np.arange(2000))
    (slope, _), covariance = np.polyfit(
        sample.average(truth["theta"]), tables(posterior, sample).groups["mean"], 1, cov=True
    )
    assert slope == pytest.approx(1, abs=3 * np.sqrt(covariance[0, 0]))
    assert covariance[0, 0] < 0.03**2


@pytest.mark.slow
@pytest.mark.parametrize("survey", [False, True])
def test_intervals_cover(survey):
    rows = []
    for seed in range(0, 200, 2):
        posterior, sample, truth, _ = two_groups(300, seed, schools=0.5 * survey)
        if survey:  # of 30 schools; the weights undo a selection that favours the able in one group
            chance = np.where((truth["theta"] > 0) == sample.group, 1.0, 0.5)
            drawn = np.random.default_rng([seed, 3]).random(300) < chance
            sample = replace(sample, weight=drawn / chance, cluster=np.arange(300) % 30)
        rows.append(tables(posterior, sample).gaps.iloc[0])
    gaps = pd.DataFrame(rows)
    covered = ((gaps["mean_lower"] < GAP) & (gaps["mean_upper"] > GAP)).sum()
    assert covered >= binom.ppf(0.001, len(gaps), 0.95)
    assert gaps["mean"].mean() == pytest.approx(GAP, abs=3 * gaps["mean"].sem())
    assert gaps["mean_se"].mean() == pytest.approx(gaps["mean"].std(), rel=3 / np.sqrt(2 * len(gaps)))
