"""Fits side by side: which are of the same observations, their ranking, and how their estimates differ."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.analysis.loo import Loo, loo_by_person, standard_error
from irt_rg.config.integration import CompareSettings
from irt_rg.data.dataset import MISSING
from irt_rg.model.specification import Model
from irt_rg.results.result import Posterior
from irt_rg.results.tables import counted_cells

_SAME_TIME = 1e-6  # relative: leaves room for a change of unit, or for a file saved in single precision
RANKING = ("rank", "elpd_diff", "elpd_diff_se", "elpd_diff_mcse", "dic_diff")
_PERSON_PARAMETERS = ("theta", "tau", "pi", "zeta", "effort")


@dataclass(frozen=True)
class Obstacle:
    """Why two likelihoods are of different things: one fit alone models something, or their data differ."""

    kind: Literal["times", "skips", "intervals", "omissions", "item", "page", "person", "values"]
    cell: str = ""  # "score", "time" or "omission", where the data differ
    names: tuple[str, ...] = ()  # the items, pages or persons concerned
    count: int = 0  # of unequal values


@dataclass(frozen=True, eq=False, repr=False)
class ComparedFits:
    posteriors: Mapping[str, Posterior]  # the first is the reference for differences in estimates
    loos: Mapping[str, Loo]
    refusals: dict[tuple[int, int], Obstacle]  # why two groups, counted from 0, are not ranked together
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


def why_not_comparable(first: Model, second: Model) -> Obstacle | None:
    """The first difference in what the two model; None if there is none, in any order of rows and columns."""
    if difference := _difference(_scores(first), _scores(second), "item", "score"):
        return difference
    if first.settings.times != second.settings.times:
        return Obstacle("times")
    if first.settings.times and (difference := _difference(_times(first), _times(second), "page", "time")):
        return difference
    if first.has_skips != second.has_skips:
        return Obstacle("skips")
    if first.settings.times and _difference(_times(first, True), _times(second, True), "page", "time"):
        return Obstacle("intervals")
    if difference := _difference(_omissions(first), _omissions(second), "item", "omission"):
        return difference if first.settings.omissions == second.settings.omissions else Obstacle("omissions")
    return None


def _omissions(model: Model) -> pd.DataFrame:
    """Those that the likelihood holds: as outcomes, where they may be skips, or as scores of 0."""
    cells, grid = model.cells, np.full(model.data.scores.shape, np.nan, np.float32)
    held = cells.omitted & counted_cells(model)
    grid[cells.person[held], cells.item[held]] = 1
    return _observed(grid, model, model.test.items)


def _scores(model: Model) -> pd.DataFrame:
    scores = model.data.scores
    return _observed(np.where(scores == MISSING, np.float32("nan"), scores), model, model.test.items)


def _times(model: Model, upper: bool = False) -> pd.DataFrame:
    """As recorded, or their `upper` bounds as the model takes them. A page goes by its items' names."""
    test, seconds = model.test, np.asarray(model.data.seconds)
    if upper and model.settings.intervals:
        seconds = model.data.clock.bounds(seconds, np.arange(len(test.pages)))[1]
    members = pd.Series(test.items).groupby(test.item_page).agg(lambda items: " + ".join(sorted(items)))
    return _observed(seconds, model, tuple(members))


def _observed(grid: NDArray, model: Model, columns: tuple[str, ...]) -> pd.DataFrame:
    table = pd.DataFrame(grid, index=pd.Index(model.data.persons), columns=pd.Index(columns))
    return table.dropna(how="all").dropna(how="all", axis=1)


def _difference(
    first: pd.DataFrame, second: pd.DataFrame, column: Literal["item", "page"], cell: str
) -> Obstacle | None:
    if len(unshared := first.columns.symmetric_difference(second.columns)):
        return Obstacle(column, cell, tuple(unshared))
    if len(unshared := first.index.symmetric_difference(second.index)):
        return Obstacle("person", cell, tuple(unshared))
    unequal = ~np.isclose(first, second.reindex_like(first), rtol=_SAME_TIME, atol=0, equal_nan=True)
    persons = tuple(first.index[unequal.any(axis=1)])
    return Obstacle("values", cell, persons, int(unequal.sum())) if persons else None


def comparable_groups(
    posteriors: Mapping[str, Posterior],
) -> tuple[list[list[str]], dict[tuple[int, int], Obstacle]]:
    """The names of the fits in groups that can be ranked, and why each pair of groups cannot."""
    groups: list[list[str]] = []
    refusals: dict[tuple[int, int], Obstacle] = {}
    for name, posterior in posteriors.items():
        reasons = [why_not_comparable(posteriors[group[0]].model, posterior.model) for group in groups]
        if None in reasons:
            groups[reasons.index(None)].append(name)
        else:
            refusals |= {(k, len(groups)): reason for k, reason in enumerate(reasons) if reason}
            groups.append([name])
    return groups, refusals


def ranking_table(
    posteriors: Mapping[str, Posterior], loos: Mapping[str, Loo], groups: list[list[str]]
) -> pd.DataFrame:
    """A row for each fit, the best of each group first. A fit that is alone in its group has no rank."""
    rows = []
    for number, group in enumerate(groups, start=1):
        ordered = sorted(group, key=lambda name: -loos[name].elpd)
        least_dic = min(posteriors[name].run["dic"]["dic"] for name in group)
        for rank, name in enumerate(ordered, start=1):
            criteria = _criteria(posteriors[name], loos[name])
            standing = rank, *_behind(loos[name], loos[ordered[0]]), criteria["dic"] - least_dic
            ranking = (
                dict(zip(RANKING, standing, strict=True))
                if len(group) > 1
                else dict.fromkeys(RANKING, np.nan)
            )
            rows.append({"model": name, "group": number, **ranking, **criteria})
    return pd.DataFrame(rows).astype({"rank": "Int64", "dic_mcse": float, "worst_psrf": float})


def _behind(loo: Loo, best: Loo) -> tuple[float, float, float]:
    """The difference in elpd, its standard error over persons, and its Monte Carlo error."""
    if loo is best:
        return 0.0, 0.0, 0.0
    own, other = (each.persons.set_index("person")["elpd"] for each in (loo, best))
    return loo.elpd - best.elpd, standard_error(own - other), float(np.hypot(loo.mcse, best.mcse))


def _criteria(posterior: Posterior, loo: Loo) -> dict[str, Any]:
    dic, persons = posterior.run["dic"], loo.persons
    return {
        "elpd_loo": loo.elpd,
        "elpd_se": standard_error(persons["elpd"]),
        "elpd_mcse": loo.mcse,
        "integration_mcse": loo.integration_mcse,
        "p_loo": persons["p_loo"].sum(),
        "max_k": persons["pareto_k"].max(),
        "k_limit": loo.k_limit,
        "high_k": int((persons["pareto_k"] > loo.k_limit).sum()),
        "draws": loo.n_draws,
        "persons": len(persons),
        "dic": dic["dic"],
        "dic_mcse": dic["mcse"],
        "p_d": dic["p_d"],
        "converged": posterior.converged,
        "worst_psrf": posterior.run["worst_psrf"],
    }


def parameter_differences(posteriors: Mapping[str, Posterior]) -> pd.DataFrame:
    """Each fit's item and population estimates, beside the first fit's where it has them."""
    keys = ["parameter", "label"]
    return _beside_first(
        {name: p.summary[[*keys, "mean", "sd", "q2.5", "q97.5"]] for name, p in posteriors.items()}, keys
    )


def person_differences(posteriors: Mapping[str, Posterior]) -> pd.DataFrame:
    estimates = {name: _person_estimates(p.persons) for name, p in posteriors.items()}
    return _beside_first(estimates, ["parameter", "person"])


def summarise_differences(parameters: pd.DataFrame, persons: pd.DataFrame) -> pd.DataFrame:
    """For each fit but the first, a row for each kind of parameter that the two share."""
    both = pd.concat([parameters.assign(of="test"), persons.assign(of="persons")])
    shared = both[both["difference"].notna()]
    columns = ["model", "of", "parameter", "n", "mean", "min", "max", "rms", "correlation", "sd_ratio"]
    shared = shared.iloc[pd.factorize(shared["model"])[0].argsort(kind="stable")]
    groups = shared.groupby(columns[:3], sort=False)
    return pd.DataFrame([(*key, *_summary(rows)) for key, rows in groups], columns=columns)


def _person_estimates(persons: pd.DataFrame) -> pd.DataFrame:
    parts = [
        pd.DataFrame(
            {
                "parameter": name,
                "person": persons["person"],
                "mean": persons[name],
                "sd": persons.get(f"{name}_sd", np.nan),
            }
        )
        for name in _PERSON_PARAMETERS
        if name in persons
    ]
    return pd.concat(parts).dropna(subset="mean")


def _beside_first(estimates: Mapping[str, pd.DataFrame], keys: list[str]) -> pd.DataFrame:
    first_name, first = next(iter(estimates.items()))
    reference = first[[*keys, "mean", "sd"]].rename(columns={"mean": "reference_mean", "sd": "reference_sd"})
    table = pd.concat([own.assign(model=name) for name, own in estimates.items()]).merge(
        reference, "left", keys
    )
    table["difference"] = (table["mean"] - table["reference_mean"]).where(table["model"] != first_name)
    return table[["model", *first.columns, "reference_mean", "reference_sd", "difference"]]


def _summary(rows: pd.DataFrame) -> tuple[float, ...]:
    difference, own, reference = rows["difference"], rows["mean"], rows["reference_mean"]
    varies = min(own.nunique(), reference.nunique()) > 2
    spread = rows["reference_sd"].mean()
    return (
        len(rows),
        difference.mean(),
        difference.min(),
        difference.max(),
        np.sqrt((difference**2).mean()),
        own.corr(reference) if varies else np.nan,
        rows["sd"].mean() / spread if spread > 0 else np.nan,
    )
