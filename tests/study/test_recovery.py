import numpy as np
import pandas as pd
import pytest

from irt_rg.study.recovery import families, person_recovery, recovery, scored


def estimates(errors, parameter="b", true=1.0, half_width=1.0, items=1):
    """From errors by replication and label."""
    replications, labels = np.shape(errors)
    estimate = (true + np.asarray(errors, float)).ravel()
    return scored(
        pd.DataFrame(
            {
                "replication": np.repeat(np.arange(replications), labels),
                "parameter": parameter,
                "label": np.tile(np.arange(labels).astype(str), replications),
                "true": true,
                "estimate": estimate,
                "se": half_width / 1.96,
                "lower": estimate - half_width,
                "upper": estimate + half_width,
                "format": "",
                "at_bound": true == 0,
                "items": np.resize(items, len(estimate)),
            }
        )
    )


def test_measures_match_a_calculation_by_hand():
    row = recovery(estimates([[0.5], [-0.5], [2], [0.2]], "eta")).iloc[0]
    assert row[["bias", "rmse", "coverage", "power", "replications"]].tolist() == pytest.approx(
        [0.55, np.sqrt(4.54 / 4), 0.75, 0.75, 4]
    )
    assert row["coverage_mcse"] == pytest.approx(np.sqrt(0.75 * 0.25 / 4))


def test_a_true_value_on_the_boundary_has_bias_and_no_coverage():
    scores = estimates([[0.1], [0.3]], "pi", true=0.0)
    for row in (recovery(scores).iloc[0], families(scores).iloc[0]):
        assert row["bias"] == pytest.approx(0.2)
        assert np.isnan(row["coverage"])
    assert np.isnan(recovery(scores)["power"]).all()


def test_an_estimate_without_a_truth_is_only_averaged():
    scores = estimates([[1], [3]]).assign(true=np.nan).pipe(scored)
    row = recovery(scores).iloc[0]
    assert (row["mean"], row["replications"]) == (3, 2)
    assert row[["bias", "rmse", "coverage"]].isna().all()
    assert families(scores).empty


def test_a_page_counts_once_for_each_item_in_bias_and_once_in_coverage():
    row = families(estimates([[0, 2], [0, 2]], items=[1, 3])).iloc[0]
    measures = ["bias", "rmse", "bias_min", "bias_max", "coverage"]
    assert row[measures].tolist() == pytest.approx([1.5, 1.5, 0, 2, 0.5])


def test_monte_carlo_errors_match_the_spread_over_repeated_studies():
    """The labels share most of their error, so errors that ignored the clustering would be far too small."""
    rng, studies = np.random.default_rng(1), 100
    pooled, single = [], []
    for _ in range(studies):
        scores = estimates(0.9 * rng.normal(size=(60, 1)) + 0.4 * rng.normal(size=(60, 8)), half_width=1.5)
        pooled.append(families(scores).iloc[0])
        single.append(recovery(scores).iloc[0])
    for table in map(pd.DataFrame, (pooled, single)):
        for measure in ("bias", "rmse", "coverage"):
            ratio = table[f"{measure}_mcse"].mean() / table[measure].std()
            assert ratio == pytest.approx(1, abs=4 / np.sqrt(2 * studies)), measure


def test_groups_are_measured_alone_and_pooled_in_their_order():
    persons = pd.DataFrame(
        {
            "theta_true": [0, 1, 0, 1, 0, 1],
            "theta": [0, 1, 1, 2, 1, 0],
            "theta_sd": [0.1, 0.1, 0.2, 0.2, 0.6, 0.6],
            "group": ["z", "z", "m", "m", "a", "a"],
        }
    )
    table = pd.DataFrame(person_recovery(persons)).set_index("group")
    assert table.index.tolist() == ["z", "m", "a", "z to m", "all"]
    assert table["correlation"].iloc[:4].tolist() == pytest.approx([1, 1, -1, np.sqrt(0.5)])
    assert table["bias"].tolist() == pytest.approx([0, 1, 0, 0.5, 1 / 3])
    assert table["se"].tolist() == pytest.approx([0.1, 0.2, 0.6, 0.15, 0.3])
    assert table["coverage"].iloc[:3].tolist() == [1, 0, 1]
