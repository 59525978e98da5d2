"""Terao's (2020) analysis of a data set, whole: three models, their comparison and the items' statistics."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from irt_rg.analysis.difficulty import tables
from irt_rg.analysis.difficulty.estimation import fit_three_models
from irt_rg.analysis.difficulty.item_fit import correlation
from irt_rg.data.dataset import Dataset
from irt_rg.model.designs import Design

LEVEL = 0.05


@dataclass(eq=False)
class Analysis:
    """Marginal maximum likelihood results. Effects are on the difficulty scale: positive is harder."""

    effects: pd.DataFrame
    models: pd.DataFrame
    tests: pd.DataFrame
    variances: pd.DataFrame
    items: pd.DataFrame
    persons: int  # those with any response
    delta: float
    correlation: float  # of the Rasch and LLTM difficulties

    @property
    def delta_root(self) -> float:
        """The incremental fit index."""
        return float(np.sqrt(self.delta))

    @property
    def features_fall_short(self) -> bool:
        """Whether the likelihood-ratio test rejects the LLTM in favour of the Rasch model."""
        return bool((self.tests.loc[self.tests["restricted"] == "lltm", "p"] < LEVEL).any())


def analyse(data: Dataset, design: Design) -> Analysis:
    fits = fit_three_models(data.scores, design.matrix)
    return Analysis(
        effects=tables.effects_table(fits, design.names),
        models=tables.models_table(fits),
        tests=tables.ratio_tests_table(fits),
        variances=tables.variances_table(fits),
        items=tables.items_table(fits, data),
        persons=fits.persons,
        delta=tables.incremental_fit(fits.null.deviance, fits.lltm.deviance, fits.rasch.deviance),
        correlation=correlation(fits.rasch.b, fits.lltm.b),
    )
