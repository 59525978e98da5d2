"""When to stop, and otherwise how far to go before looking again."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.sampler import SamplerSettings
from irt_rg.model.specification import Model, Values
from irt_rg.results import diagnostics
from irt_rg.results.summary import as_columns, is_fixed

MARGIN = 1.05  # a little more than predicted, since an estimate of the ESS is noisy
MIN_GROWTH = 1.1
MAX_GROWTH = 2.0


@dataclass(frozen=True)
class Verdict:
    """The worst diagnostics over the item and population parameters: NaN if any is, which meets no target."""

    psrf: float
    ess: float
    settings: SamplerSettings

    @classmethod
    def of(cls, psrf: NDArray, ess: NDArray, fixed: NDArray, settings: SamplerSettings) -> "Verdict":
        return cls(float(psrf[~fixed].max()), float(ess[~fixed].min()), settings)

    @property
    def converged(self) -> bool:
        return self.psrf <= self.settings.max_psrf

    @property
    def enough_ess(self) -> bool:
        return self.ess >= self.settings.min_ess

    @property
    def growth_needed(self) -> float:
        """How many times its length the run should need: ESS grows with it, and PSRF^2 - 1 shrinks."""
        by_psrf = (self.psrf**2 - 1) / (self.settings.max_psrf**2 - 1)
        growth = MARGIN * float(np.maximum(self.settings.min_ess / self.ess, by_psrf))
        return max(growth, MIN_GROWTH) if np.isfinite(growth) else MAX_GROWTH

    @property
    def growth_before_next_look(self) -> float:
        return min(self.growth_needed, MAX_GROWTH)


def judge(model: Model, draws: Values, settings: SamplerSettings) -> Verdict:
    columns = as_columns(draws)
    return Verdict.of(
        diagnostics.psrf(columns), diagnostics.ess_bulk(columns), is_fixed(model, draws), settings
    )
