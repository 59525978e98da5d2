"""The ways of estimating a model in a study. Each gives its estimates in one form."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.sampler import SamplerSettings
from irt_rg.model.specification import Model

ESTIMATE_COLUMNS = ["parameter", "label", "estimate", "se", "lower", "upper", "psrf", "ess_bulk"]


@dataclass(frozen=True, eq=False)
class Estimates:
    parameters: pd.DataFrame  # those of ESTIMATE_COLUMNS that the method has
    converged: bool = True
    persons: pd.DataFrame | None = None  # as in a fit's persons.csv
    guess_probability: NDArray | None = None  # for each of `model.cells`
    details: dict[str, Any] = field(default_factory=dict)  # further columns of fits.csv


def _bayes(model: Model, sampler: SamplerSettings) -> Estimates:
    from irt_rg.engines.sampling.run import sample

    posterior = sample(model, sampler)
    names = {"mean": "estimate", "sd": "se", "q2.5": "lower", "q97.5": "upper"}
    run = posterior.run
    details = {"engine": run["engine"], "iterations": run["iterations"], "dic": run["dic"]["dic"]}
    details["divergences"] = run["statistics"]["divergences"]
    return Estimates(
        posterior.summary.rename(columns=names),
        posterior.converged,
        posterior.persons,
        posterior.guess_probability,
        details,
    )


def _marginal_likelihood(model: Model, _: SamplerSettings) -> Estimates:
    from irt_rg.analysis.difficulty.replication import estimate

    return Estimates(estimate(model))


METHODS: dict[str, Callable[[Model, SamplerSettings], Estimates]] = {
    "bayes": _bayes,
    "ml": _marginal_likelihood,
}
