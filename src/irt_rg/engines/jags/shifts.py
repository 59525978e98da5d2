"""Which redundant means a model can take without a change to its posterior."""

import numpy as np
from numpy.typing import NDArray

from irt_rg.model.specification import Model


def shifted_parameters(model: Model) -> set[str]:
    """The person parameters whose mean the item parameters can absorb.

    Features without a residual absorb a common mean only if they span the constant, and a testlet's never.
    """
    exact = {name: r.design.matrix for name, r in model.regressions.items() if not r.residual_sd}
    absorbs = {name: name not in exact or constant_weights(exact[name]) is not None for name in ("b", "beta")}
    possible = {"theta": absorbs["b"], "tau": absorbs["beta"], "zeta": True, "lambda": "beta" not in exact}
    return {name for name in (*model.traits, *model.testlet_effects) if possible.get(name)}


def follows_ridge(model: Model) -> bool:
    """Whether some item has both a b and a pi of its own, and only its scores to tell them apart."""
    exact = "b" in model.regressions and not model.regressions["b"].residual_sd
    return model.settings.guessing == "item" and not exact and not model.informed_items.all()


def constant_weights(design: NDArray) -> NDArray | None:
    """The coefficients that make every fitted value 1, if any do."""
    weights = np.linalg.lstsq(design, np.ones(len(design)))[0]
    return weights if np.abs(design @ weights - 1).max() < 1e-10 else None
