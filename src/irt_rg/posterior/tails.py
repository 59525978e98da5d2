"""Testlet variances that the data do not bound from above.

Where guessing can explain every mixed pattern in a testlet, the likelihood stays level as var_gamma grows,
and the posterior has the prior's tail. The default prior's has no mean, and chains can agree while none of
them has seen much of it.
"""

import numpy as np

from irt_rg.posterior.result import Posterior

HUGE = 100.0  # an SD of 10 logits, at which a testlet is all right or all wrong
TAIL_SHARE = 0.005
MOST_NAMED = 5


def tail_warnings(posterior: Posterior) -> list[str]:
    draws = posterior.draws.get("var_gamma")
    if draws is None:
        return []
    testlets = posterior.model.testlet_effects["gamma"].testlets
    names = [repr(testlets[d]) for d in np.flatnonzero((draws > HUGE).mean(axis=(0, 1)) > TAIL_SHARE)]
    if not names:
        return []
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return [
        f"The data hardly bound var_gamma of {', '.join(names[:MOST_NAMED])}{more}: its draws run past "
        f"{HUGE:g}, into the prior's tail, which no chain explores in full. That variance and the testlet's "
        "difficulties are unreliable, whatever the PSRF. Give it a lighter tail, such as "
        "`model.priors.var_gamma: {inverse_gamma: {shape: 2, scale: 1}}`."
    ]
