"""What `lltm` is asked to do, read and checked before anything is estimated."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from irt_rg.api.check import screen_data
from irt_rg.api.inputs import ConfigSource, Table, input_paths, read_settings
from irt_rg.config.fit import FitConfig
from irt_rg.config.formula import fixed_part, formula_columns, grouping_columns
from irt_rg.config.model import ModelSettings
from irt_rg.config.sampler import SamplerSettings
from irt_rg.config.validation import validate
from irt_rg.data.dataset import Dataset
from irt_rg.data.load import load_dataset, load_new_items
from irt_rg.errors import InputError
from irt_rg.model.checks import ignored_families
from irt_rg.model.designs import Design, new_item_design
from irt_rg.model.forms import with_form_means
from irt_rg.model.linking import check_linking
from irt_rg.model.specification import Model, build_model

if TYPE_CHECKING:
    from irt_rg.api.fit import Fit

type Source = "ConfigSource | Fit"

NOT_MODELLED = {"discrimination": "discriminations", "person_covariates": "person covariates"}


@dataclass(eq=False)
class Job:
    plain: Model  # the LLTM with no residual
    config: FitConfig  # of the Bayesian model, which is wanted if it has a residual
    inputs: list[Path]
    warnings: list[str]
    data: Dataset  # of the Bayesian model
    saved: "Fit | None" = None  # that model, already sampled
    new_items: tuple[pd.Index, Design] | None = None


def read_job(source: Source, new_items: Table, residual: bool, given: dict[str, Any]) -> Job:
    given = {name: value for name, value in given.items() if value is not None}
    residual = residual or new_items is not None
    job = _from_fit(source, given) if is_fit(source) else _from_config(source, given)  # type: ignore[arg-type]
    if residual:
        job.config = _with(job.config, model=job.config.model.model_copy(update={"residual": True}))
    if "engine" not in job.config.sampler.model_fields_set:
        job.config = _with(job.config, sampler=job.config.sampler.model_copy(update={"engine": "native"}))
    equivalent = "The Rasch difficulties assume that their takers are equally able."
    job.warnings += [f"{warning} {equivalent}" for warning in check_linking(job.plain)]
    job.warnings += ignored_families(job.plain)
    if new_items is not None:
        formula = job.plain.settings.features or ""
        families = set(grouping_columns(formula)) - set(formula_columns(fixed_part(formula)))
        table = load_new_items(new_items, job.config.data, families)
        job.new_items = table.index, new_item_design(table, job.plain.data, job.plain.settings)
        job.inputs += [Path(new_items)] if isinstance(new_items, str | PathLike) else []
    return job


def is_fit(source: Source) -> bool:
    return Path(source).is_dir() if isinstance(source, str | PathLike) else hasattr(source, "posterior")


def _from_config(source: ConfigSource, given: dict[str, Any]) -> Job:
    if "guessing" in given:
        raise InputError("`lltm` has no guessing. Fit a guessing model with features, and give it that fit.")
    config, frames = read_settings(source, "lltm", **given)
    settings, inputs = config.model, input_paths(source, config)
    warnings = [
        f"The LLTM has no {what}, so that part of `model:` is not used. `irt-rg fit` fits it."
        for name, what in NOT_MODELLED.items()
        if getattr(settings, name)
    ]
    config = _with(config, model=_plain(settings))
    data = load_dataset(config, frames, read_times=False)
    warnings += screen_data(data, config)
    plain = build_model(*with_form_means(data, config.model))
    config = _with(config, model=plain.settings.model_copy(update={"residual": settings.residual}))
    return Job(plain, config, inputs, warnings, plain.data)


def _from_fit(source: "str | PathLike | Fit", given: dict[str, Any]) -> Job:
    from irt_rg.api.fit import load

    fit = load(source) if isinstance(source, str | PathLike) else source
    model, where = fit.posterior.model, fit.folder or "this fit"
    if "b" not in model.regressions:
        raise InputError(f"{where} has no item features. Give `lltm` a config, with `model.features`.")
    saved = fit if model.settings.residual else None
    if refused := sorted(set(given) - set(() if saved else SamplerSettings.model_fields)):
        raise InputError(f"{where} is used as it was fitted, so `{refused[0]}` cannot be set. Leave it out.")
    config = _with(fit.config, sampler=validate(SamplerSettings, given, "settings"))
    inputs = [fit.folder] if fit.folder else []
    plain = build_model(*with_form_means(model.data, _plain(model.settings)))
    return Job(plain, config, inputs, [], model.recorded, saved)


def _plain(settings: ModelSettings) -> ModelSettings:
    kept = ("features", "intercept", "omissions", "population", "priors")
    return ModelSettings(name="lltm", **{name: getattr(settings, name) for name in kept})


def _with(config: FitConfig, **sections: Any) -> FitConfig:
    return config.model_copy(update=sections)
