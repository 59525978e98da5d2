"""The maximum likelihood analysis as one replication of a study."""

import numpy as np
import pandas as pd

from irt_rg.analysis.difficulty.analysis import LEVEL, analyse
from irt_rg.errors import RunError
from irt_rg.model.specification import Model


def estimate(model: Model) -> pd.DataFrame:
    """`parameter, label, estimate, se, lower, upper`: the LLTM's parameters, then the statistics of fit."""
    found = analyse(model.data, model.regressions["b"].design)
    if infinite := found.effects.loc[found.effects["estimate"].isna(), "feature"].tolist():
        raise RunError(f"no finite estimate of the effect of {', '.join(infinite)}")
    effects = found.effects.rename(columns={"feature": "label"}).assign(parameter="eta")
    variance = found.variances[found.variances["model"] == "lltm"].assign(parameter="var_theta", label="")
    rows = [("delta_root", "", found.delta_root), ("correlation", "", found.correlation)]
    for restricted, general, chi2, df, p in found.tests.itertuples(index=False):
        label, rejects = f"{restricted}-{general}", np.nan if np.isnan(p) else float(p < LEVEL)
        rows += [("lr_df", label, df), ("lr_chi2", label, chi2), ("lr_rejects", label, rejects)]
    statistics = pd.DataFrame(rows, columns=["parameter", "label", "estimate"])
    table = pd.concat([effects, variance, statistics], ignore_index=True)
    return table[["parameter", "label", "estimate", "se", "lower", "upper"]]
