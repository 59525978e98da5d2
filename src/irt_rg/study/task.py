"""The unit of work: one model fitted to one replication. It needs no files, and so runs anywhere."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from irt_rg import __version__
from irt_rg.config.sampler import SamplerSettings
from irt_rg.config.study import FittedModel, Study
from irt_rg.config.study_design import Design
from irt_rg.errors import IrtRgError
from irt_rg.model.checks import check_model
from irt_rg.model.parameters import parameters
from irt_rg.model.specification import Model, Values
from irt_rg.study.classification import tally_guesses
from irt_rg.study.layout import group_names, page_formats
from irt_rg.study.methods import ESTIMATE_COLUMNS, METHODS, Estimates
from irt_rg.study.record import Record
from irt_rg.study.replication import Replication, generate
from irt_rg.study.targets import labelled, true_values

CONVERGED, NOT_CONVERGED, FAILED = "converged", "not converged", "failed"


@dataclass(frozen=True)
class Task:
    condition: str
    replication: int
    model: str
    seed: int
    design: Design
    fitted: FittedModel
    sampler: SamplerSettings

    @classmethod
    def of(cls, study: Study, condition: str, replication: int, model: str) -> "Task":
        design, fitted = study.conditions[condition], study.models[model]
        return cls(condition, replication, model, study.seed, design, fitted, study.sampler)

    def generate(self) -> Replication:
        return generate(self.design, self.seed, self.condition, self.replication)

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
    replication = task.generate()
    began, cpu_began = time.perf_counter(), time.thread_time()
    model = replication.model(task.fitted.settings)
    check_model(model)
    sampler = task.sampler.model_copy(update={"seed": replication.sampler_seed, "workers": 1})
    found = METHODS[task.fitted.method](model, sampler)
    timing = {"seconds": time.perf_counter() - began, "cpu_seconds": time.thread_time() - cpu_began}

    truth = true_values(replication, model)
    estimates = _estimates_table(model, found, truth)
    tables = {"estimates": estimates}
    if found.persons is not None:
        tables["persons"] = _persons_table(replication, model, found.persons, truth)
    if found.guess_probability is not None:
        tables["guesses"] = tally_guesses(model, replication.guessed, found.guess_probability)
    facts = task.facts(CONVERGED if found.converged else NOT_CONVERGED) | found.details | timing
    facts |= {"max_psrf": estimates["psrf"].max(), "min_ess": estimates["ess_bulk"].min()}
    return Record(facts | {"data": replication.fingerprint()}, tables)


def _estimates_table(model: Model, found: Estimates, truth: Values) -> pd.DataFrame:
    """Each estimate with its true value, and the format and the number of the items that it describes."""
    table = found.parameters.reindex(columns=ESTIMATE_COLUMNS).fillna({"label": ""})
    rows = list(zip(table["parameter"], table["label"], strict=True))
    true, test = labelled(model, truth), model.test
    formats = page_formats(test)
    units = {
        "item": {item: (formats[page], 1) for item, page in zip(test.items, test.item_page, strict=True)},
        "page": dict(zip(test.pages, zip(formats, test.page_size, strict=True), strict=True)),
    }
    unit_of = {name: units.get(p.dims[0], {}) for name, p in parameters(model).items() if p.dims}
    described = [unit_of.get(name, {}).get(label, ("", 1)) for name, label in rows]
    table.insert(2, "true", [true.get(row, np.nan) for row in rows])
    return table.assign(format=[str(form) for form, _ in described], items=[size for _, size in described])


def _persons_table(
    replication: Replication, model: Model, found: pd.DataFrame, truth: Values
) -> pd.DataFrame:
    true = {trait: truth[trait] for trait in model.traits if trait in truth}
    if model.settings.guessing == "person" and not model.guess_covariates:
        true["pi"] = replication.guessing_rates("person")
    columns: dict[str, Any] = {}
    for name, values in true.items():
        columns |= {f"{name}_true": values, name: found[name], f"{name}_sd": found[f"{name}_sd"]}
    return pd.DataFrame(columns, dtype=np.float32).assign(group=group_names(model.data))
