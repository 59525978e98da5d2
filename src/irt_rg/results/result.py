"""A finished run, in memory."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.model.specification import Model, Values


@dataclass(frozen=True, eq=False)
class Posterior:
    """What sampling found. A fit's folder holds all of it."""

    model: Model
    draws: Values  # item and population parameters, derived ones too: chain x draw x ...
    person_draws: Values  # a bounded set of joint draws of the person parameters: chain x kept x person x ...
    person_draw_index: NDArray[np.intp]  # where along `draws` each of those was taken
    summary: pd.DataFrame  # summary.csv
    persons: pd.DataFrame  # persons.csv, in the order of `model.data.persons`
    guess_probability: NDArray[np.float32] | None  # for each of `model.cells`
    timed_guess_probability: NDArray[np.float32] | None  # the same with the cell's score left out
    run: dict[str, Any]  # run.json
    chain_states: tuple[Values, ...] = ()  # with the draws above, what each chain needs to go on
    sample_stats: Values = field(default_factory=dict)  # the engine's own series: chain x draw
    quick_probability: NDArray[np.float32] | None = None  # of a quick solution, for each of `model.cells`

    @property
    def converged(self) -> bool:
        return bool(self.run["converged"])

    def stacked(self) -> Values:
        """`draws` with the chains end to end."""
        return {name: draws.reshape(-1, *draws.shape[2:]) for name, draws in self.draws.items()}

    def means(self) -> Values:
        return {name: draws.mean(axis=(0, 1)) for name, draws in self.draws.items()}
