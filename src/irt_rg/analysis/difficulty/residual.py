"""What a Bayesian fit with an item residual, b = Q eta + e, says of the features."""

from dataclasses import dataclass

import pandas as pd

from irt_rg.present.fit_text import describe_model
from irt_rg.results.result import Posterior

COLUMNS = {"mean": "estimate", "sd": "se", "q2.5": "lower", "q97.5": "upper"}


@dataclass(frozen=True, eq=False)
class ResidualModel:
    """Posterior means, SDs and 95% intervals."""

    effects: pd.DataFrame
    sd: dict[str, float]  # of the residual
    explained: dict[str, float]  # the features' share of the variance of difficulty
    name: str  # of the model that holds the features
    converged: bool


def residual_model(posterior: Posterior) -> ResidualModel:
    summary = posterior.summary.set_index("parameter").rename(columns=COLUMNS | {"label": "feature"})
    numbers = list(COLUMNS.values())
    sd, explained = (
        {column: float(summary.loc[[name], column].iloc[0]) for column in numbers}
        for name in ("sd_b", "explained_b")
    )
    effects = summary.loc[["eta"], ["feature", *numbers]].reset_index(drop=True)
    return ResidualModel(
        effects, sd, explained, describe_model(posterior.model.settings), posterior.converged
    )
