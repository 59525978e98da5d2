"""What a PSRF does not tell: which chains settled apart, and where a prior decides an estimate."""

from dataclasses import dataclass

import numpy as np

from irt_rg.results.result import Posterior
from irt_rg.results.summary import as_columns

SEPARATION = 3.0  # the gap between two groups' means, in SDs within a chain
HUGE_VARIANCE = 100.0  # an SD of 10 logits, at which a testlet is all right or all wrong
TAIL_SHARE = 0.005
WIDER = 1.5  # than `untimed_pi_sd`; a 95% interval that much too narrow covers 81%
COMMON_RATE = 0.02  # below it, even a rate that is off by half moves no difficulty


@dataclass(frozen=True)
class Disagreement:
    groups: tuple[tuple[int, ...], tuple[int, ...]]  # chains, counted from 0
    rows: tuple[int, ...]  # of the summary, on which the groups are apart: the farthest first
    means: tuple[tuple[float, float], ...]  # of each group, on each of those rows


def find_disagreement(posterior: Posterior) -> Disagreement | None:
    """The clearest split of the chains in two, or None where they overlap, however slowly they mix."""
    columns = as_columns(posterior.draws)
    means = columns.mean(axis=1)
    spread = np.sqrt(columns.var(axis=1, ddof=1).mean(axis=0))
    gaps = np.diff(np.sort(means, axis=0), axis=0)
    separation = gaps.max(axis=0) / np.maximum(spread, 1e-9)
    apart = np.flatnonzero(separation > SEPARATION)
    if not len(apart):
        return None
    clearest = apart[separation[apart].argmax()]
    order, cut = means[:, clearest].argsort().tolist(), gaps[:, clearest].argmax() + 1
    first, second = sorted([sorted(order[:cut]), sorted(order[cut:])])
    centres = np.array([means[first].mean(axis=0), means[second].mean(axis=0)])
    distance = np.abs(centres[0] - centres[1]) / np.maximum(spread, 1e-9)
    rows = sorted(apart[distance[apart] > SEPARATION].tolist(), key=lambda row: -distance[row])
    return Disagreement(
        (tuple(first), tuple(second)), tuple(rows), tuple((centres[0, k], centres[1, k]) for k in rows)
    )


def unbounded_testlets(posterior: Posterior) -> list[str]:
    """Those whose var_gamma has its prior's tail, of which chains can agree while none has seen much.

    Where guessing can explain every mixed pattern in a testlet, the likelihood stays level as it grows.
    """
    if (draws := posterior.draws.get("var_gamma")) is None:
        return []
    unbounded = np.flatnonzero((draws > HUGE_VARIANCE).mean(axis=(0, 1)) > TAIL_SHARE)
    return [posterior.model.testlet_effects["gamma"].testlets[k] for k in unbounded]


def borrows_too_tightly(posterior: Posterior) -> bool:
    """Whether the prior holds untimed items' pi much closer together than the timed items' lie."""
    model, draws = posterior.model, posterior.draws
    if not model.borrowing_items.any() or draws["pi"][..., model.informed_items].mean() < COMMON_RATE:
        return False
    return bool(np.quantile(draws["sd_pi"], 0.025) >= WIDER * model.priors.widest_untimed)
