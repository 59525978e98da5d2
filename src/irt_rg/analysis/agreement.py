"""How far the model and the threshold methods flag the same responses."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.analysis.thresholds import METHODS, UNKNOWN, find_thresholds, own_times, rapid_flags
from irt_rg.data.dataset import MISSING
from irt_rg.model.grouped import ratio
from irt_rg.results.result import Posterior


def threshold_agreement(posterior: Posterior) -> pd.DataFrame:
    """A row for each method, over the scored responses that it can judge."""
    assert posterior.guess_probability is not None
    data, cells = posterior.model.data, posterior.model.cells
    times, rows = own_times(data), []
    for method, thresholds in find_thresholds(data).items():
        flags = rapid_flags(times, thresholds.seconds)[cells.person, cells.item]
        judged = (flags != UNKNOWN) & (cells.score != MISSING)
        about = {"method": METHODS[method], "items": np.isfinite(thresholds.seconds).sum()}
        by_model = posterior.guess_probability[judged] > 0.5
        rows.append(about | agreement(by_model, flags[judged] == 1, cells.score[judged]))
    return pd.DataFrame(rows)


def agreement(model: NDArray[np.bool_], method: NDArray[np.bool_], score: NDArray) -> dict[str, float]:
    """Shares flagged, their overlap, Cohen's kappa and the accuracy of the method's flags, or NaN."""
    count, first, second, both = (
        float(n) for n in (len(model), model.sum(), method.sum(), (model & method).sum())
    )
    fractions = {
        "method_share": (second, count),
        "model_share": (first, count),
        "model_flags_shared": (both, first),
        "method_flags_shared": (both, second),
        "kappa": (2 * (count * both - first * second), count * (first + second) - 2 * first * second),
        "accuracy": (score[method].sum(), second),
    }
    return dict(zip(fractions, ratio(*np.array(list(fractions.values())).T).tolist(), strict=True))
