"""A study's data sets as files, each with its true values and the configs that fit it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import pandas as pd

from irt_rg.config.formula import formula_columns
from irt_rg.config.study import Study
from irt_rg.config.yaml_file import dump_yaml, read_yaml
from irt_rg.data.export import write_dataset
from irt_rg.data.spreadsheet import write_csv
from irt_rg.model.parameters import with_derived
from irt_rg.present.progress import show_progress
from irt_rg.results.tables import guess_table
from irt_rg.store.folder import staged_folder
from irt_rg.study.layout import group_names
from irt_rg.study.replication import Replication, generate
from irt_rg.study.store import file_name
from irt_rg.study.targets import labelled


def write_data_sets(
    study: Study, conditions: Sequence[str], models: Sequence[str], out: Path, overwrite: bool, quiet: bool
) -> None:
    """A folder `out/CONDITION/NUMBER` for each replication."""
    with (
        staged_folder(out, overwrite, kind="simulated data") as scratch,
        show_progress("Data sets", len(conditions) * study.replications, quiet=quiet) as progress,
    ):
        for condition, number in product(conditions, range(1, study.replications + 1)):
            replication = generate(study.conditions[condition], study.seed, condition, number)
            folder = scratch / file_name(condition) / f"{number:04}"
            _write_inputs(study, condition, models, replication, folder)
            _write_truth(replication, folder)
            progress.advance()


def _write_inputs(
    study: Study, condition: str, models: Sequence[str], replication: Replication, folder: Path
) -> None:
    """The configs carry the study's own seed for the sampler, and so repeat its fits."""
    design, data = study.conditions[condition], replication.data
    formulas = [model.guess_covariates for model in (design.generate, *study.models.values())]
    if design.test.order == "fixed" and not any("position" in formula_columns(f) for f in formulas):
        data = replace(data, response_columns={})  # which allows the plainer, wide files
    sampler = study.sampler.model_copy(update={"seed": replication.sampler_seed})
    write_dataset(data, study.models[models[0]].settings, sampler, folder)
    config = read_yaml(folder / "config.yaml")
    for label in models[1:]:
        config["model"] = study.models[label].settings.model_dump(mode="json", exclude_none=True)
        (folder / f"config-{file_name(label)}.yaml").write_text(dump_yaml(config), encoding="utf-8")


def _write_truth(replication: Replication, folder: Path) -> None:
    generator, truth = replication.generator, replication.truth
    rows = [(*row, value) for row, value in labelled(generator, with_derived(generator, truth)).items()]
    write_csv(pd.DataFrame(rows, columns=["parameter", "label", "true"]), folder / "truth.csv")

    persons = {"person": replication.data.persons, "group": group_names(replication.data)}
    persons |= {trait: truth[trait] for trait in generator.traits}
    persons["guessing_rate"] = replication.guessing_rates("person")
    for name, effect in generator.testlet_effects.items():
        persons |= {f"{name}[{t}]": column for t, column in zip(effect.testlets, truth[name].T, strict=True)}
    write_csv(pd.DataFrame(persons), folder / "true_persons.csv")

    guesses = guess_table(generator, replication.guessed.astype(int))
    write_csv(guesses.rename(columns={"probability": "guessed"}), folder / "true_guesses.csv")
