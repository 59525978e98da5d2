"""Whether two runs sampled the same distribution, judged by their own Monte Carlo errors."""

import numpy as np
import pandas as pd
from scipy import stats

from irt_rg.results.diagnostics import mcse

FALSE_ALARM = 0.001  # for a whole comparison, by Bonferroni's bound
# An error estimated from autocorrelated draws is itself uncertain: about as if from so many fewer.
EFFECTIVE_DRAWS_PER_DF = 4


def differences(first, second):
    """A row for the mean and one for the SD of each element. Draws are chain x draw x ..., by name.

    `z` is the difference in Monte Carlo errors, and `limit` what chance allows it. Variances, whose tails are
    too heavy for that, are compared as logarithms.
    """
    tables = []
    for name in first:
        runs = [np.reshape(run[name], (*np.shape(run[name])[:2], -1)) for run in (first, second)]
        runs = [np.log(run) for run in runs] if name.startswith("var_") else runs
        moving = np.flatnonzero(np.ptp(runs[0], axis=(0, 1)) + np.ptp(runs[1], axis=(0, 1)))
        runs = [run[..., moving] for run in runs]
        centre = sum(run.mean(axis=(0, 1)) for run in runs) / 2
        for moment, values in (("mean", runs), ("sd", [(run - centre) ** 2 for run in runs])):
            tables.append(pd.DataFrame({"name": name, "element": moving, "moment": moment} | _welch(values)))
    table = pd.concat(tables, ignore_index=True)
    return table.assign(limit=stats.t.isf(FALSE_ALARM / 2 / len(table), table["df"]))


def disagreements(table):
    return table[~(table["z"].abs() <= table["limit"])]


def assert_same_distribution(first, second):
    table = differences(first, second)
    assert disagreements(table).empty, disagreements(table).to_string()
    assert table["limit"].median() < 7, "the runs are too short to show a difference"


def _welch(runs):
    means = [run.mean(axis=(0, 1)) for run in runs]
    variances = [run.var(axis=(0, 1)) for run in runs]
    sizes = [variance / mcse(run) ** 2 for run, variance in zip(runs, variances, strict=True)]
    # A run that missed a long tail understates its variance; if the runs agree, they share the greater one.
    errors = [np.maximum(*variances) / size for size in sizes]
    df = sum(errors) ** 2 / sum(error**2 / size for error, size in zip(errors, sizes, strict=True))
    return {
        "z": (means[0] - means[1]) / np.sqrt(sum(errors)),
        "df": np.maximum(df / EFFECTIVE_DRAWS_PER_DF, 1),
    }
