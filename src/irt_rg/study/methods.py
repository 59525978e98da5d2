"""The ways of analysing a data set in a study. Each gives its estimates in one form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.sampler import SamplerSettings
from irt_rg.config.study import Method, OwnMethod, ThresholdMethod
from irt_rg.data.dataset import MISSING
from irt_rg.errors import InputError
from irt_rg.model.checks import check_model
from irt_rg.model.specification import Model
from irt_rg.model.thresholds import own_times, rapid_flags, thresholds_by
from irt_rg.study.replication import Replication, on_grid
from irt_rg.study.simulated import PERSON_PARAMETERS, aligned, as_frames, with_labels
from irt_rg.study.values import Seeds
from irt_rg.text import listing

ESTIMATE_COLUMNS = ["parameter", "label", "estimate", "se", "lower", "upper", "psrf", "ess_bulk"]
SUFFIXES = {"estimate": "", "se": "_se", "lower": "_lower", "upper": "_upper"}  # of a user's estimates
RATE = ("rate", "rate_lower", "rate_upper")


@dataclass(frozen=True, eq=False)
class Estimates:
    parameters: pd.DataFrame = field(default_factory=pd.DataFrame)  # those of ESTIMATE_COLUMNS that it has
    persons: pd.DataFrame = field(default_factory=pd.DataFrame)  # as in persons.csv, in the data's order
    guessed: NDArray | None = None  # persons x items: the probability of a guess or of a rapid skip
    stated: dict[str, float] = field(default_factory=dict)  # those of RATE that it tells its user
    converged: bool = True
    details: dict[str, Any] = field(default_factory=dict)  # further columns of fits.csv
    model: Model | None = None


def estimate(method: Method, replication: Replication, sampler: SamplerSettings, seeds: Seeds) -> Estimates:
    if isinstance(method, OwnMethod):
        found = method.method(as_frames(replication), seeds.for_user("method"), **method.arguments)
        if not isinstance(found, Mapping):
            raise InputError(f"`{method.method.name}` returned {type(found).__name__}, not a dict.")
        return _from_mapping(dict(found), replication)
    if isinstance(method, ThresholdMethod):
        return Estimates(guessed=_flags(replication, method.method, method.seconds))
    model = replication.model(method.settings)
    check_model(model)
    if method.method == "ml":
        from irt_rg.analysis.difficulty.analysis import estimate as maximise

        return Estimates(maximise(model), model=model)
    return _bayes(model, sampler.model_copy(update={"seed": seeds.number("sampler"), "workers": 1}))


def _flags(replication: Replication, rule: str, seconds: float) -> NDArray:
    """An item for which the rule finds no threshold has no flags."""
    if not replication.data.timed_pages.any():
        raise InputError("A threshold needs response times, and the data have none.")
    thresholds = thresholds_by(replication.data, seconds if rule == "fixed" else rule).seconds
    return (rapid_flags(own_times(replication.data), thresholds) == 1).astype(float)


def _bayes(model: Model, sampler: SamplerSettings) -> Estimates:
    from irt_rg.analysis.guessing.check import assess_guessing
    from irt_rg.analysis.guessing.extent import rated_cells
    from irt_rg.engines.sampling.run import sample

    posterior = sample(model, sampler)
    names = {"mean": "estimate", "sd": "se", "q2.5": "lower", "q97.5": "upper"}
    run = posterior.run
    details = {"engine": run["engine"], "iterations": run["iterations"], "dic": run["dic"]["dic"]}
    details["divergences"] = run["statistics"]["divergences"]
    guessed, stated = None, {}
    if model.moderation:
        guessed = (model.moderation.flags == 1).astype(float)
    if (check := assess_guessing(posterior)) and posterior.guess_probability is not None:
        guessed, details["verdict"] = on_grid(model, posterior.guess_probability), check.verdict
        if check.rate is not None:
            # The check's shares count the omissions of a model with skips, and a study's count answers.
            rated = rated_cells(model)
            scale = rated.sum() / (model.cells.score[rated] != MISSING).sum()
            stated = dict(zip(RATE, scale * np.array([check.rate, check.lower, check.upper]), strict=True))
    summary = posterior.summary.rename(columns=names)
    return Estimates(summary, posterior.persons, guessed, stated, posterior.converged, details, model)


def _from_mapping(found: dict[str, Any], replication: Replication) -> Estimates:
    converged = bool(found.pop("converged", True))
    details = {"verdict": str(found.pop("verdict"))} if "verdict" in found else {}
    guessed = aligned("guessed", found.pop("guessed"), replication) if "guessed" in found else None
    if guessed is not None and ((guessed < 0) | (guessed > 1)).any():
        raise InputError("`guessed` holds flags or probabilities, from 0 to 1.")
    stated = {name: float(value) for name in RATE if (value := found.pop(name, None)) is not None}
    extras = {name + suffix for name in found for suffix in SUFFIXES.values() if suffix}
    parameters, persons = [], pd.DataFrame(index=list(replication.data.persons))
    for name in (name for name in found if name not in extras):
        columns = {
            column: _as_series(name, found[name + suffix], replication)
            for column, suffix in SUFFIXES.items()
            if name + suffix in found
        }
        table = pd.DataFrame(columns, dtype=float)
        if name not in PERSON_PARAMETERS:
            parameters.append(table.rename_axis("label").reset_index().assign(parameter=name))
        elif len(strangers := table.index.difference(persons.index)):
            raise InputError(f"`{name}` is given for {listing(strangers)}, who are not among the persons.")
        else:
            persons[name], persons[f"{name}_sd"] = table["estimate"], table.get("se", np.nan)
    table = pd.concat(parameters, ignore_index=True) if parameters else pd.DataFrame()
    return Estimates(table, persons.reset_index(drop=True), guessed, stated, converged, details)


def _as_series(name: str, value: Any, replication: Replication) -> pd.Series:
    value = with_labels(name, value, replication)
    if isinstance(value, pd.DataFrame):
        raise InputError(f"the estimate `{name}` is a table. Give a number, an array or a Series.")
    return value if isinstance(value, pd.Series) else pd.Series({"": value})


def as_mapping(found: Estimates, replication: Replication) -> dict[str, Any]:
    """Any method's estimates, in the form that a user's method returns."""
    persons, items = pd.Index(replication.data.persons, name="person"), list(replication.data.test.items)
    mapping: dict[str, Any] = {"converged": found.converged, **found.stated}
    if "verdict" in found.details:
        mapping["verdict"] = found.details["verdict"]
    if found.guessed is not None:
        mapping["guessed"] = pd.DataFrame(found.guessed, persons, items, copy=True)
    for name, rows in found.parameters.groupby("parameter", sort=False) if len(found.parameters) else ():
        rows = rows.fillna({"label": ""}).set_index("label")
        for column in rows.columns.intersection(list(SUFFIXES)):
            mapping[f"{name}{SUFFIXES[column]}"] = rows[column].get("", rows[column])
    for name in found.persons.columns.intersection(list(PERSON_PARAMETERS)):
        mapping[name] = found.persons[name].set_axis(persons)
        mapping[f"{name}_se"] = found.persons[f"{name}_sd"].set_axis(persons)
    return mapping
