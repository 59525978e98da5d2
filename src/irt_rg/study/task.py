"""The unit of work: one method applied to one replication. It needs no files, and so runs anywhere."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from irt_rg import __version__
from irt_rg.config.sampler import SamplerSettings
from irt_rg.config.study import Method, Study
from irt_rg.config.study_design import AnyDesign
from irt_rg.config.study_functions import Function
from irt_rg.errors import InputError, IrtRgError
from irt_rg.model.parameters import parameters
from irt_rg.study.classification import guessing_outcomes, tally_guesses
from irt_rg.study.layout import group_names, page_formats
from irt_rg.study.methods import ESTIMATE_COLUMNS, Estimates, as_mapping, estimate
from irt_rg.study.record import CONVERGED, FAILED, NOT_CONVERGED, Record
from irt_rg.study.replication import Labelled, Replication
from irt_rg.study.simulated import PERSON_PARAMETERS, as_frames, replicate
from irt_rg.study.targets import labelled, true_values
from irt_rg.study.values import Seeds
from irt_rg.text import listing

FIT_COLUMNS = [
    *(
        "condition",
        "model",
        "replication",
        "status",
        "max_psrf",
        "min_ess",
        "iterations",
        "divergences",
        "dic",
    ),
    *("seconds", "cpu_seconds", "engine", "version", "data", "error", "verdict"),
]


@dataclass(frozen=True)
class Task:
    condition: str
    replication: int
    model: str
    seed: int
    design: AnyDesign
    method: Method
    sampler: SamplerSettings
    outcomes: tuple[Function, ...] = ()

    @classmethod
    def of(cls, study: Study, condition: str, replication: int, model: str) -> "Task":
        design, method = study.conditions[condition], study.models[model]
        return cls(condition, replication, model, study.seed, design, method, study.sampler, study.outcomes)

    @property
    def seeds(self) -> Seeds:
        return Seeds((self.seed, self.condition, self.replication))

    def failure(self, reason: str) -> Record:
        return Record(self.facts(FAILED) | {"error": reason})

    def facts(self, status: str) -> dict[str, Any]:
        names = {"condition": self.condition, "model": self.model, "replication": self.replication}
        return names | {"status": status, "version": __version__}


def run_task(task: Task) -> Record:
    """Generate and fit. Whatever goes wrong with this one fit is recorded, and the study goes on."""
    try:
        return _fit(task)
    except IrtRgError as error:
        return task.failure(str(error))
    except Exception as error:
        return task.failure(f"{type(error).__name__}: {error}")


def _fit(task: Task) -> Record:
    replication = replicate(task.design, task.seeds)
    began, cpu_began = time.perf_counter(), time.thread_time()
    found = estimate(task.method, replication, task.sampler, task.seeds)
    facts = task.facts(CONVERGED if found.converged else NOT_CONVERGED) | found.details
    facts |= {"seconds": time.perf_counter() - began, "cpu_seconds": time.thread_time() - cpu_began}

    truth, tables, outcomes = replication.other_truth, {}, {}
    if model := replication.generator and (found.model or replication.generator):
        truth = labelled(model, true_values(replication, model)) | truth
    if len(found.parameters):
        tables["estimates"] = estimates = _estimates_table(replication, found, truth)
        facts |= {"max_psrf": estimates["psrf"].max(), "min_ess": estimates["ess_bulk"].min()}
    if len((persons := _persons_table(replication, found, truth)).columns):
        tables["persons"] = persons.assign(group=group_names(replication.data))
    if replication.guessed is not None:
        outcomes = guessing_outcomes(replication, found)
        if found.guessed is not None:
            tables["guesses"] = tally_guesses(replication, found.guessed)
    for function in task.outcomes:
        task.seeds.for_user("outcome")
        own = _own_outcomes(function, replication, found)
        if clashes := own.keys() & {*outcomes, *FIT_COLUMNS}:
            raise InputError(f"the outcome {listing(sorted(clashes))} is there already: choose another name.")
        outcomes |= own
    return Record(facts | {"data": replication.fingerprint(), "outcomes": outcomes}, tables)


def _own_outcomes(function: Function, replication: Replication, found: Estimates) -> dict[str, float]:
    value = function(as_frames(replication), as_mapping(found, replication))
    named = value if isinstance(value, Mapping) else {function.name: value}
    if not all(number is None or isinstance(number, Real | np.bool_) for number in named.values()):
        raise InputError(f"`{function.name}` must return a number, a dict of numbers, or None.")
    return {str(name): float(number) for name, number in named.items() if number is not None}


def _estimates_table(replication: Replication, found: Estimates, truth: Labelled) -> pd.DataFrame:
    """Each estimate with its true value, and the format and the number of the items that it describes."""
    table = found.parameters.reindex(columns=ESTIMATE_COLUMNS).fillna({"label": ""})
    table.insert(2, "true", np.nan)
    table["format"], table["items"], table["at_bound"] = "", 1, False
    known = parameters(model) if (model := found.model or replication.generator) else {}
    test = replication.data.test
    pages = pd.DataFrame({"format": page_formats(test), "items": test.page_size}, list(test.pages))
    items = pages.iloc[test.item_page].set_axis(list(test.items)).assign(items=1)
    for name, labels in table.groupby("parameter")["label"]:
        true: Any = truth.get(str(name), np.nan)
        if isinstance(true, pd.Series):
            if found.model is None and (strangers := set(labels) - set(true.index)):
                raise InputError(
                    f"`{name}` has the labels {listing(sorted(strangers))}, and its truth has not."
                )
            true = true.reindex(labels).to_numpy()
        table.loc[labels.index, "true"] = true
        if parameter := known.get(str(name)):
            table.loc[labels.index, "at_bound"] = np.isin(
                true, [parameter.support.lower, parameter.support.upper]
            )
        for units in (pages, items):
            if labels.isin(units.index).all():
                table.loc[labels.index, ["format", "items"]] = units.loc[labels].set_axis(labels.index)
    return table


def _persons_table(replication: Replication, found: Estimates, truth: Labelled) -> pd.DataFrame:
    model, persons = found.model, list(replication.data.persons)
    names = [name for name in (model.traits if model else PERSON_PARAMETERS) if name in found.persons]
    true = {name: pd.Series(truth[name]).reindex(persons).to_numpy() for name in names if name in truth}
    if replication.generator and model and model.settings.guessing == "person" and not model.guess_covariates:
        true["pi"] = replication.guessing_rates("person")
    columns: dict[str, Any] = {}
    for name, values in true.items():
        columns |= {
            f"{name}_true": values,
            name: found.persons[name],
            f"{name}_sd": found.persons[f"{name}_sd"],
        }
    return pd.DataFrame(columns, dtype=np.float32)
