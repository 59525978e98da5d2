"""A study's data set as files, with its true values and the configs that fit it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from irt_rg.config.formula import formula_columns
from irt_rg.config.model import ModelSettings
from irt_rg.config.study import FittedModel, Study
from irt_rg.config.study_design import Design
from irt_rg.config.yaml_file import dump_yaml, read_yaml
from irt_rg.data.dataset import MISSING
from irt_rg.data.export import write_dataset
from irt_rg.data.spreadsheet import write_csv
from irt_rg.study.layout import group_names
from irt_rg.study.replication import Replication
from irt_rg.study.simulated import as_frames, replicate
from irt_rg.study.store import file_name
from irt_rg.study.values import Seeds


def write_data_set(study: Study, condition: str, number: int, models: Sequence[str], out: Path) -> None:
    """The folder `out/CONDITION/NUMBER`. Its configs carry the study's seed, and so repeat its fits."""
    design, seeds = study.conditions[condition], Seeds((study.seed, condition, number))
    folder, replication = out / file_name(condition) / f"{number:04}", replicate(design, seeds)
    fitted = {
        label: replication.with_population(method.settings)
        for label in models
        if isinstance(method := study.models[label], FittedModel)
    }
    data = replication.data
    if isinstance(design, Design) and design.test.order == "fixed":
        formulas = [model.guess_covariates for model in (design.generate, *fitted.values())]
        if not any("position" in formula_columns(formula) for formula in formulas):
            data = replace(data, response_columns={})  # which allows the plainer, wide files
    sampler = study.sampler.model_copy(update={"seed": seeds.number("sampler")})
    write_dataset(data, next(iter(fitted.values()), ModelSettings()), sampler, folder)
    config = read_yaml(folder / "config.yaml")
    for label in list(fitted)[1:]:
        config["model"] = fitted[label].model_dump(mode="json", exclude_none=True)
        (folder / f"config-{file_name(label)}.yaml").write_text(dump_yaml(config), encoding="utf-8")
    _write_truth(replication, folder)


def _write_truth(replication: Replication, folder: Path) -> None:
    data, rows = replication.data, []
    persons = pd.DataFrame({"group": group_names(data)}, pd.Index(data.persons, name="person"))
    for name, value in as_frames(replication).truth.items():
        if isinstance(value, float):
            rows.append((name, "", value))
        elif isinstance(value, pd.DataFrame):
            persons = persons.join(value.add_prefix(f"{name}[").add_suffix("]"))
        elif value.index.name == "person" or value.index.equals(persons.index):
            persons[name] = value
        else:
            rows += [(name, label, true) for label, true in value.items()]
    if replication.generator:
        persons["guessing_rate"] = replication.guessing_rates("person")
    write_csv(pd.DataFrame(rows, columns=["parameter", "label", "true"]), folder / "truth.csv")
    write_csv(persons.reset_index(), folder / "true_persons.csv")
    if replication.guessed is not None:
        listed = (data.scores != MISSING) | replication.guessed
        person, item = np.nonzero(listed if replication.known is None else replication.known)
        guesses = {"person": persons.index[person], "item": pd.Index(data.test.items)[item]}
        guessed = replication.guessed[person, item].astype(int)
        write_csv(pd.DataFrame(guesses | {"guessed": guessed}), folder / "true_guesses.csv")
