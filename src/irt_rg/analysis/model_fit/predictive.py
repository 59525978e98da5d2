"""Posterior predictive checks: statistics of the data against those of data simulated from the fit.

Each replicate has new persons from the fitted population, with the real pattern of missing cells. Keeping
the fitted persons would let their testlet effects reproduce any dependence, and blunt the checks. Where
items were chosen to suit the persons, new ones would not suit them, so the fitted traits are kept.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from irt_rg.analysis.draws import joint_draws, population_draws, recorded_seconds
from irt_rg.analysis.model_fit.statistics import DataStatistics
from irt_rg.model.generate import draw_data
from irt_rg.model.grouped import group_mean
from irt_rg.model.population import draw_persons, trait_means
from irt_rg.results.result import Posterior
from irt_rg.results.tables import scored_cells

FALSE_ALARM = 0.01  # for a whole check, however many items it has
MOST_REPLICATES, FEWEST_REPLICATES, SIMULATED_CELLS = 200, 60, 7_200_000
TAILORED = 0.05  # the share of the variance of ability that lies between the takers of different items
# A right answer brings a harder item, which no replicate imitates.
SHAPED_BY_TAILORING = ("score_distribution", "discrimination", "score_dependence")


@dataclass(frozen=True, eq=False)
class Check:
    name: str
    labels: tuple[str, ...]
    observed: NDArray
    replicated: NDArray  # replicates x labels; NaN where a replicate has no value

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each label that has a value. A flag needs a large z and a place beyond the replicates."""
        frame = pd.DataFrame(self.replicated)
        count, mean, spread = frame.count(), frame.mean(), frame.std()
        low, lower, upper, high = frame.quantile([0.005, 0.025, 0.975, 0.995]).to_numpy()
        usable = np.isfinite(self.observed) & (count >= len(frame) / 2)
        z = (self.observed - mean) / (spread.clip(lower=1e-9) * np.sqrt(1 + 1 / count))
        critical = -stdtrit(count - 1, FALSE_ALARM / (2 * max(int(usable.sum()), 1)))
        flagged = (z.abs() > critical) & ((self.observed < low) | (self.observed > high))
        columns = {"check": self.name, "label": self.labels, "observed": self.observed, "expected": mean}
        return pd.DataFrame(columns | {"lower": lower, "upper": upper, "z": z, "flagged": flagged})[usable]


def predictive_checks(posterior: Posterior, seed: int = 0) -> dict[str, Check]:
    """The checks that apply to this test and model, by name."""
    model, rng = posterior.model, np.random.default_rng(seed)
    data = replace(model.data, seconds=recorded_seconds(model)) if model.settings.times else model.data
    cells, scores = model.cells, data.scores.copy()
    wrong = cells.omitted & scored_cells(model)  # omissions that the model takes for plain wrong answers
    scores[cells.person[wrong], cells.item[wrong]] = 0
    data, model = (
        replace(data, scores=scores),
        replace(model, cells=replace(cells, omitted=cells.omitted & ~wrong)),
    )
    statistics = DataStatistics(model)
    count = int(np.clip(SIMULATED_CELLS // len(model.cells.item), FEWEST_REPLICATES, MOST_REPLICATES))
    tailored, replicates = is_tailored(posterior), []
    for values in (joint_draws if tailored else population_draws)(posterior, count):
        kept = {trait: values[trait] for trait in model.traits if tailored}
        for _ in range(
            -(-FEWEST_REPLICATES // posterior.person_draws["theta"][..., 0].size) if tailored else 1
        ):
            replicates.append(
                statistics(draw_data(model, values | draw_persons(model, values, rng) | kept, rng)[0])
            )
    checks = [
        Check(name, statistics.labels[name], observed, np.array([each[name] for each in replicates]))
        for name, observed in statistics(data).items()
        if not (tailored and name in SHAPED_BY_TAILORING)
    ]
    return {check.name: check for check in checks if np.isfinite(check.observed).any() and len(check.table)}


def is_tailored(posterior: Posterior) -> bool:
    """Whether who met which item goes with ability, beyond what covariates and chance explain."""
    model, values = posterior.model, next(joint_draws(posterior, 1))
    ability = (values["theta"] - trait_means(model, values)[:, 0])[model.cells.person]
    between = group_mean(model.cells.item, ability)[model.cells.item].var() / ability.var()
    return bool(between > TAILORED + 2 * len(model.test.items) / len(ability))
