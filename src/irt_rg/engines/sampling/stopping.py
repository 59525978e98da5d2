"""When to stop, and otherwise how far to go before looking again."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.sampler import SamplerSettings
from irt_rg.model.specification import Model, Values
from irt_rg.results import diagnostics
from irt_rg.results.summary import as_columns, is_fixed

MARGIN = 1.05  # a little more than predicted, since an estimate of the ESS is noisy
MIN_GROWTH = 1.1
MAX_GROWTH = 2.0
STILL = 200  # iterations without a move, in a chain that is frozen
SHORTEST_TRIAL = 400  # iterations before modes or slowness are judged
NEAR_MODES, FAR_MODES = 3.0, 10.0  # gaps, in SDs within a chain
PATIENCE = 0.05  # the share of `max_iterations` that chains get to cross between near modes
SETTLED_ESS = 25  # of a chain's later half, in a mode
FAR_BEYOND = 3  # times `max_iterations`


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


def why_hopeless(model: Model, draws: Values, settings: SamplerSettings) -> dict[str, Any] | None:
    """run.json's `stopped_early`, if the chains will not converge by `max_iterations`."""
    judged = ~is_fixed(model, draws)
    names = np.repeat(list(draws), [value[0, 0].size for value in draws.values()])[judged]
    if found := find_obstacle(as_columns(draws)[..., judged], settings):
        reason, columns, details = found
        return {"reason": reason, "parameters": list(dict.fromkeys(names[columns].tolist())), **details}
    return None


def find_obstacle(columns: NDArray, settings: SamplerSettings) -> tuple[str, NDArray, dict[str, Any]] | None:
    """In chain x draw x column: a reason to give up, the columns that show it, and its details.

    Each must hold in the later half by itself, which spares chains that are still finding their way.
    """
    length = columns.shape[1]
    if length < STILL:
        return None
    still = np.ptp(columns[:, -max(STILL, length // 2) :], axis=1) == 0
    if still.any():
        return "frozen", still.any(axis=0), {"chains": (np.flatnonzero(still.any(axis=1)) + 1).tolist()}
    if length < SHORTEST_TRIAL:
        return None
    early, late = np.array_split(columns, 2, axis=1)
    least_gap = FAR_MODES if length < PATIENCE * settings.max_iterations else NEAR_MODES
    if (apart := _in_separate_modes(early, late, least_gap)).any():
        return "separate modes", apart, {}
    # PSRF^2 - 1 shrinks as 1 / length. The ESS is no guide: a run that is short of it has still converged.
    excess = np.minimum(diagnostics.psrf(columns) ** 2 - 1, (diagnostics.psrf(late) ** 2 - 1) / 2)
    needed = length * excess / (settings.max_psrf**2 - 1)
    if (slow := needed > FAR_BEYOND * settings.max_iterations).any():
        return "too slow", slow, {"forecast": int(needed[slow].max())}
    return None


def _in_separate_modes(early: NDArray, late: NDArray, least_gap: float) -> NDArray[np.bool_]:
    """Far apart, no nearer than before, and each mixing well where it is, which a slow chain does not."""
    before, gap = (np.diff(np.sort(half.mean(axis=1), axis=0), axis=0).max(axis=0) for half in (early, late))
    spread = np.sqrt(late.var(axis=1).mean(axis=0))
    apart = (np.minimum(before, gap) > least_gap * spread) & (gap > 0.8 * before)
    if apart.any():
        alone = [diagnostics.ess_bulk(chain[:, apart][None]) for chain in late]
        apart[apart] = np.min(alone, axis=0) > SETTLED_ESS
    return apart
