"""Fits ranked by LOO, among those of the same observations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from irt_rg.analysis.comparable import why_not_comparable
from irt_rg.analysis.loo import Loo, standard_error
from irt_rg.results.result import Posterior

RANKING = ("rank", "elpd_diff", "elpd_diff_se", "elpd_diff_mcse", "dic_diff")


def comparable_groups(
    posteriors: Mapping[str, Posterior],
) -> tuple[list[list[str]], dict[tuple[int, int], str]]:
    """The names of the fits in groups that can be ranked, and why each pair of groups cannot."""
    groups: list[list[str]] = []
    refusals: dict[tuple[int, int], str] = {}
    for name, posterior in posteriors.items():
        reasons = [why_not_comparable(posteriors[group[0]].model, posterior.model) for group in groups]
        if None in reasons:
            groups[reasons.index(None)].append(name)
        else:
            refusals |= {(k, len(groups)): str(reason) for k, reason in enumerate(reasons)}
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
            standing = rank, *_difference(loos[name], loos[ordered[0]]), criteria["dic"] - least_dic
            ranking = (
                dict(zip(RANKING, standing, strict=True))
                if len(group) > 1
                else dict.fromkeys(RANKING, np.nan)
            )
            rows.append({"model": name, "group": number, **ranking, **criteria})
    return pd.DataFrame(rows).astype({"rank": "Int64", "dic_mcse": float, "worst_psrf": float})


def _difference(loo: Loo, best: Loo) -> tuple[float, float, float]:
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
