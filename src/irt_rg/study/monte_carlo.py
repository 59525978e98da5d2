"""Means over replications, with their Monte Carlo errors."""

import numpy as np
import pandas as pd

ALL = "all"  # the group, or the format, that pools the others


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
