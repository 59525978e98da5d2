"""Bias, RMSE, coverage and power of the item and population parameters, for one model in one condition.

The Monte Carlo errors are the usual ones: SD / sqrt(n) of a mean, binomial of a share, and the delta
method's of an RMSE.
"""

import numpy as np
import pandas as pd

from irt_rg.study.monte_carlo import ALL, clustered_mean
from irt_rg.study.targets import on_boundary

COEFFICIENTS = ("eta", "eta_beta", "eta_a", "delta", "effect_theta", "effect_tau")
NOMINAL = 0.95
KEYS = ["parameter", "label"]


def scored(estimates: pd.DataFrame) -> pd.DataFrame:
    """`estimates` with each one's error, and whether its interval holds the truth and excludes 0."""
    true, lower, upper = estimates["true"], estimates["lower"], estimates["upper"]
    has_interval = lower.notna() & upper.notna()
    coverable = has_interval & true.notna()
    for name, rows in estimates.groupby("parameter").indices.items():
        coverable.iloc[rows] &= ~on_boundary(str(name), true.to_numpy()[rows])
    error = estimates["estimate"] - true
    rounding = 1e-9  # a value that the design fixes has an interval of no width
    return estimates.assign(
        error=error,
        squared_error=error**2,
        covered=true.between(lower - rounding, upper + rounding).astype(float).where(coverable),
        detected=((lower > 0) | (upper < 0))
        .astype(float)
        .where(has_interval & estimates["parameter"].isin(COEFFICIENTS)),
    )


def recovery(scores: pd.DataFrame) -> pd.DataFrame:
    """recovery.csv: a row for each parameter."""
    columns = ["true", "estimate", "se", "error", "squared_error", "covered", "detected"]
    groups = scores.groupby(KEYS, sort=False)[columns]
    mean, error, count = groups.mean(), groups.sem(), groups.count()
    rmse = np.sqrt(mean["squared_error"])
    shares = ["covered", "detected"]
    binomial = (mean[shares] * (1 - mean[shares]) / count[shares]).where(count[shares] > 1) ** 0.5
    table = {
        "true": mean["true"],
        "bias": mean["error"],
        "rmse": rmse,
        "coverage": mean["covered"],
        "replications": count["error"].where(count["error"] > 0, count["estimate"]),
        "bias_mcse": error["error"],
        "rmse_mcse": error["squared_error"] / (2 * rmse),
        "coverage_mcse": binomial["covered"],
        "power": mean["detected"],
        "power_mcse": binomial["detected"],
        "mean": mean["estimate"],
        "mean_mcse": error["estimate"],
        "se": mean["se"],
    }
    return pd.DataFrame(table).reset_index()


def families(scores: pd.DataFrame) -> pd.DataFrame:
    """families.csv: each kind of parameter over its labels, and over the items of each format."""
    rows = []
    for name, family in scores[scores["error"].notna()].groupby("parameter", sort=False):
        rows.append({"parameter": name, "format": ALL, **_family(family)})
        if family["format"].nunique() > 1:
            for form, part in family.groupby("format", sort=False):
                rows.append({"parameter": name, "format": form, **_family(part)})
    return pd.DataFrame(rows)


def _family(scores: pd.DataFrame) -> dict[str, float]:
    """Bias and RMSE are means over items, so that a page counts once for each of its items."""
    replication, items = scores["replication"], scores["items"]
    labels = scores.groupby("label")
    biases, rmses = labels["error"].mean(), labels["squared_error"].mean() ** 0.5
    own_rmse = scores["label"].map(rmses)
    # To first order, an RMSE is the mean of these over the replications.
    linearised = (own_rmse / 2 + scores["squared_error"] / (2 * own_rmse)).fillna(0)
    bias, bias_mcse = clustered_mean(scores["error"], replication, items)
    rmse, rmse_mcse = clustered_mean(linearised, replication, items)
    coverage, coverage_mcse = clustered_mean(scores["covered"], replication, items**0)
    return {
        "parameters": len(biases),
        **{"bias": bias, "bias_min": biases.min(), "bias_max": biases.max(), "bias_mcse": bias_mcse},
        **{"rmse": rmse, "rmse_min": rmses.min(), "rmse_max": rmses.max(), "rmse_mcse": rmse_mcse},
        **{"coverage": coverage, "coverage_mcse": coverage_mcse},
        "coverage_z": _coverage_z(coverage, coverage_mcse, scores["covered"].count(), len(biases)),
        "replications": replication.nunique(),
    }


def _coverage_z(coverage: float, error: float, intervals: int, labels: int) -> float:
    """Monte Carlo errors from 95%. The binomial error is exact for one label, and stands in for one of 0."""
    if not intervals or np.isnan(error):
        return np.nan
    if labels == 1 or error < 1e-12:
        error = np.sqrt(NOMINAL * (1 - NOMINAL) / intervals)
    return (coverage - NOMINAL) / error
