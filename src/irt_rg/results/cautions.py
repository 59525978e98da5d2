"""Where a prior, and not the data, decides an estimate in a way that no PSRF shows."""

import numpy as np

from irt_rg.results.result import Posterior
from irt_rg.text import listing

HUGE_VARIANCE = 100.0  # an SD of 10 logits, at which a testlet is all right or all wrong
TAIL_SHARE = 0.005
WIDER = 1.5  # than `untimed_pi_sd`; a 95% interval that much too narrow covers 81%
COMMON_RATE = 0.02  # below it, even a rate that is off by half moves no difficulty


def prior_cautions(posterior: Posterior) -> list[str]:
    return [*_unbounded_variances(posterior), *_narrow_borrowing(posterior)]


def _unbounded_variances(posterior: Posterior) -> list[str]:
    """Where guessing can explain every mixed pattern in a testlet, the likelihood stays level as var_gamma
    grows. The posterior then has the prior's tail, and chains can agree while none has seen much of it.
    """
    draws = posterior.draws.get("var_gamma")
    if draws is None:
        return []
    unbounded = np.flatnonzero((draws > HUGE_VARIANCE).mean(axis=(0, 1)) > TAIL_SHARE)
    if not len(unbounded):
        return []
    testlets = posterior.model.testlet_effects["gamma"].testlets
    return [
        f"The data hardly bound var_gamma of {listing([testlets[d] for d in unbounded])}: its draws run past "
        f"{HUGE_VARIANCE:g}, into the prior's tail, which no chain explores in full. That variance and the "
        "testlet's difficulties are unreliable, whatever the PSRF. Give it a lighter tail, such as "
        "`model.priors.var_gamma: {inverse_gamma: {shape: 2, scale: 1}}`."
    ]


def _narrow_borrowing(posterior: Posterior) -> list[str]:
    model, draws = posterior.model, posterior.draws
    if not model.borrowing_items.any() or draws["pi"][..., model.informed_items].mean() < COMMON_RATE:
        return []
    assumed = model.priors.untimed_pi_sd
    if np.quantile(draws["sd_pi"], 0.025) < WIDER * assumed:
        return []
    return [
        f"The logit of pi has an SD of {draws['sd_pi'].mean():.1f} among the timed items, but the prior "
        f"holds the untimed ones to {assumed:g}. If those vary as much, their intervals for pi and b are too "
        "narrow. To allow for it, raise `model.priors.untimed_pi_sd`; pi may then absorb low discrimination."
    ]
