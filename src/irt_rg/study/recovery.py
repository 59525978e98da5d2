"""Bias, RMSE, coverage and power of the parameters and the persons, for one model in one condition.

The Monte Carlo errors are the usual ones: SD / sqrt(n) of a mean, binomial of a share, and the delta
method's of an RMSE.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.priors import CoefficientPrior, Priors
from irt_rg.study.layout import ALL

COEFFICIENTS = [name for name, prior in Priors.model_fields.items() if prior.annotation is CoefficientPrior]
NOMINAL = 0.95
KEYS = ["parameter", "label"]
PERSON_MEASURES = ["correlation", "bias", "rmse", "se", "coverage"]
Z_95 = 1.959964


def average(table: pd.DataFrame, keys: list[str], columns: list[str]) -> pd.DataFrame:
    """For each value of `keys`, the mean and its standard error; `table` has a row for each replication."""
    groups = table.groupby(keys, sort=False)[columns]
    means, errors = groups.mean(), groups.sem()
    named = {
        name + suffix: part[name] for name in columns for suffix, part in (("", means), ("_mcse", errors))
    }
    return pd.DataFrame(named | {"replications": groups.size()}).reset_index()


def clustered_mean(values: pd.Series, replication: pd.Series, weights: pd.Series) -> tuple[float, float]:
    """A weighted mean, and an error that allows for dependence among the estimates of one replication."""
    weights = weights.where(values.notna(), 0)
    if not (total := weights.sum()):
        return np.nan, np.nan
    mean = (weights * values).sum() / total
    influence = (weights * (values - mean) / total)[weights > 0].groupby(replication).sum()
    count = len(influence)
    return mean, np.sqrt((influence**2).sum() * count / (count - 1)) if count > 1 else np.nan


def scored(estimates: pd.DataFrame) -> pd.DataFrame:
    """`estimates` with each one's error, and whether its interval holds the truth and excludes 0."""
    true, lower, upper = estimates["true"], estimates["lower"], estimates["upper"]
    has_interval = lower.notna() & upper.notna()
    coverable = has_interval & true.notna() & ~estimates["at_bound"]  # which no interval can reach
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


def person_recovery(persons: pd.DataFrame) -> list[dict]:
    """The measures of one fit, for each person parameter that has true values."""
    rows = []
    groups = list(_groups(persons["group"].to_numpy()))
    for name in (column.removesuffix("_true") for column in persons.columns if column.endswith("_true")):
        values = persons[[f"{name}_true", name, f"{name}_sd"]].to_numpy(float)
        known = np.isfinite(values[:, :2]).all(axis=1)
        for group, pooled, members in groups:
            if (chosen := values[members & known]).size:
                row = {"parameter": name, "group": group, "pooled": pooled}
                rows.append(row | _person_measures(name, *chosen.T))
    return rows


def _groups(group: NDArray) -> Iterator[tuple[str, bool, NDArray[np.bool_]]]:
    """Each group; the first two together, the first three, and so on; and everyone."""
    index, names = pd.factorize(group)
    if len(names) > 1:
        yield from ((name, False, index == k) for k, name in enumerate(names))
    yield from ((f"{names[0]} to {names[k]}", True, index <= k) for k in range(1, len(names) - 1))
    yield ALL, True, index >= 0


def _person_measures(name: str, true: NDArray, estimate: NDArray, se: NDArray) -> dict[str, float]:
    error = estimate - true
    both_vary = np.ptp(true) > 1e-6 and np.ptp(estimate) > 0
    return {
        "correlation": np.corrcoef(true, estimate)[0, 1] if both_vary else np.nan,
        "bias": error.mean(),
        "rmse": np.sqrt((error**2).mean()),
        "se": se.mean(),
        # A rate's posterior is too skewed for a normal interval.
        "coverage": (np.abs(error) <= Z_95 * se).mean() if name != "pi" and np.isfinite(se).all() else np.nan,
    }
