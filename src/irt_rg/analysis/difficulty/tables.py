"""The three models' estimates and comparisons, labelled by feature, model and item."""

from dataclasses import asdict

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc, ndtri

from irt_rg.analysis.difficulty.estimation import ThreeModels
from irt_rg.analysis.difficulty.item_fit import FIT_RANGE, item_fit
from irt_rg.data.dataset import Dataset

Z95 = float(ndtri(0.975))
COMPARISONS = (("null", "rasch"), ("null", "lltm"), ("lltm", "rasch"))
NO_GAIN = 1e-6  # a smaller fall in deviance is rounding


def effects_table(fits: ThreeModels, features: tuple[str, ...]) -> pd.DataFrame:
    """Wald intervals on the difficulty scale: positive is harder."""
    estimate, se = fits.lltm.effects, fits.lltm.effects_se
    limits = {"lower": estimate - Z95 * se, "upper": estimate + Z95 * se}
    return pd.DataFrame({"feature": features, "estimate": estimate, "se": se, **limits})


def variances_table(fits: ThreeModels) -> pd.DataFrame:
    """The variance of ability. Its interval is Wald's for the SD, squared, which cannot fall under 0."""
    sd, se = np.array([(fit.sd, fit.sd_se) for fit in fits.by_name().values()]).T
    limits = {"lower": np.maximum(sd - Z95 * se, 0) ** 2, "upper": (sd + Z95 * se) ** 2}
    return pd.DataFrame({"model": list(fits.by_name()), "estimate": sd**2, "se": 2 * sd * se, **limits})


def models_table(fits: ThreeModels) -> pd.DataFrame:
    rows = [(name, fit.deviance, fit.parameters) for name, fit in fits.by_name().items()]
    table = pd.DataFrame(rows, columns=["model", "deviance", "parameters"])
    table["aic"] = table["deviance"] + 2 * table["parameters"]
    table["bic"] = table["deviance"] + np.log(fits.persons) * table["parameters"]
    return table


def ratio_tests_table(fits: ThreeModels) -> pd.DataFrame:
    """The likelihood-ratio tests, with no statistic where one model does not contain the other."""
    models, rows = fits.by_name(), []
    for restricted, general in COMPARISONS:
        nested = fits.nests_null or general == "rasch"
        chi2 = max(models[restricted].deviance - models[general].deviance, 0.0) if nested else np.nan
        df = models[general].parameters - models[restricted].parameters
        rows.append((restricted, general, chi2, df, chdtrc(df, chi2) if df > 0 else np.nan))
    return pd.DataFrame(rows, columns=["restricted", "general", "chi2", "df", "p"])


def incremental_fit(null: float, lltm: float, rasch: float) -> float:
    """Embretson's delta, from three deviances: the LLTM's share of what the Rasch model gains on the null.

    Its square root is comparable to a multiple correlation.

    >>> round(incremental_fit(158.81, 158.81 - 92.21, 0), 2)
    0.58
    """
    if null - rasch < NO_GAIN or null - lltm < -NO_GAIN:
        return np.nan
    return float(np.clip((null - lltm) / (null - rasch), 0, 1))


def items_table(fits: ThreeModels, data: Dataset) -> pd.DataFrame:
    groups, rasch, lltm = fits.groups, fits.rasch, fits.lltm
    finite = np.isfinite(rasch.b)
    found = item_fit(data.scores[:, finite], fits.rasch_groups, rasch.b[finite], rasch.sd)
    statistics = pd.DataFrame(asdict(found), np.flatnonzero(finite)).reindex(range(len(finite)))
    mean_squares = statistics[["infit", "outfit"]]
    return pd.DataFrame(
        {
            "item": data.test.items,
            "responses": groups.answered.astype(int),
            "proportion_correct": groups.right / np.where(groups.answered > 0, groups.answered, np.nan),
            "point_biserial": statistics.pop("point_biserial"),
            "b_rasch": rasch.b,
            "se_rasch": rasch.b_se,
            "b_lltm": lltm.b,
            "se_lltm": lltm.b_se,
            **dict(statistics.items()),
            "misfit": ((mean_squares < FIT_RANGE[0]) | (mean_squares > FIT_RANGE[1])).any(axis=1),
            "note": _why_no_estimate(groups.right, groups.answered),
        }
    )


def _why_no_estimate(right: NDArray, answered: NDArray) -> NDArray:
    cases = {"no responses": answered == 0, "all wrong": right == 0, "all right": right == answered}
    return np.select(list(cases.values()), list(cases), "")
