"""Several fits side by side."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

from irt_rg.analysis.differences import parameter_differences, person_differences, summarise_differences
from irt_rg.analysis.loo import Loo, loo_by_person
from irt_rg.analysis.ranking import comparable_groups, ranking_table
from irt_rg.config.integration import CompareSettings
from irt_rg.results.result import Posterior


@dataclass(frozen=True, eq=False, repr=False)
class ComparedFits:
    posteriors: Mapping[str, Posterior]  # the first is the reference for differences in estimates
    loos: Mapping[str, Loo]
    refusals: dict[tuple[int, int], str]  # why two groups, counted from 0, are not ranked together
    models: pd.DataFrame
    loo: pd.DataFrame
    parameters: pd.DataFrame
    persons: pd.DataFrame
    differences: pd.DataFrame


def compare_fits(
    posteriors: Mapping[str, Posterior], settings: CompareSettings, advance: Callable[[int], None]
) -> ComparedFits:
    groups, refusals = comparable_groups(posteriors)
    loos = {name: loo_by_person(p.model, p.draws, settings, advance) for name, p in posteriors.items()}
    by_person = pd.concat({name: loo.persons for name, loo in loos.items()}, names=["model"])
    parameters, persons = parameter_differences(posteriors), person_differences(posteriors)
    return ComparedFits(
        posteriors,
        loos,
        refusals,
        ranking_table(posteriors, loos, groups),
        by_person.reset_index("model").reset_index(drop=True),
        parameters,
        persons,
        summarise_differences(parameters, persons),
    )
