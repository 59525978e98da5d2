"""A replication study: its conditions, and the models fitted in each."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator, model_validator

from irt_rg.config.base import Settings, Text
from irt_rg.config.model import PRESETS, ModelSettings
from irt_rg.config.sampler import SamplerSettings
from irt_rg.config.study_design import (
    DESIGN_KEYS,
    AnyDesign,
    Argument,
    Design,
    Label,
    OwnDesign,
    design_kind,
    with_formulas_only,
)
from irt_rg.config.study_functions import Function, Functions, find_function, load_functions
from irt_rg.config.validation import validate
from irt_rg.config.yaml_file import read_yaml
from irt_rg.errors import InputError
from irt_rg.text import fold, listing, quoted, suggestion

type Changes = dict[str, Any]

MAX_CONDITIONS = 5_000
MAX_FITS = 2_000_000
BASE_CONDITION = "base"
# A condition changes these one key at a time, and replaces any other setting whole.
MERGED_SETTINGS = (
    *("test", "generate", "truth", "item_columns", "person_columns"),
    *("departures", "planted", "arguments"),
)
THRESHOLD_METHODS = ("fixed", "nt10", "cump", "mixture")


class FittedModel(ModelSettings):
    """A model, and the method that estimates it."""

    method: Literal["bayes", "ml"] = "bayes"

    @model_validator(mode="after")
    def _can_be_fitted(self) -> Self:
        with_formulas_only(self)
        extras = ("times", "testlets", "discrimination", "person_covariates")
        is_plain = self.features and self.guessing == "none" and not any(getattr(self, e) for e in extras)
        if self.method == "ml" and not is_plain:
            raise ValueError(
                "`method: ml` fits the plain LLTM: give `name: lltm`, `features` and at most `residual`"
            )
        return self

    @property
    def settings(self) -> ModelSettings:
        return ModelSettings(**{name: getattr(self, name) for name in ModelSettings.model_fields})


class ThresholdMethod(Settings):
    """A rule that flags responses, and fits nothing."""

    method: str
    seconds: PositiveFloat = 3.0

    @model_validator(mode="after")
    def _only_fixed_has_seconds(self) -> Self:
        if self.seconds != type(self).model_fields["seconds"].default and self.method != "fixed":
            raise ValueError("only `method: fixed` takes `seconds`")
        return self


class OwnMethod(Settings):
    method: Function
    arguments: dict[Label, Argument] = Field(default_factory=dict)


type Method = FittedModel | ThresholdMethod | OwnMethod


class StudySettings(Settings):
    """What a study's file holds beside the design that its conditions share."""

    title: Text = ""
    seed: NonNegativeInt = 1
    replications: PositiveInt
    conditions: dict[Label, Changes | None] = Field(default_factory=dict)
    factors: dict[Label, list[Any] | dict[Label, Changes | None]] = Field(default_factory=dict)
    models: dict[Label, Changes | None] = Field(min_length=1)
    outcomes: list[Any] = Field(default_factory=list)
    priors: Changes = Field(default_factory=dict)
    sampler: SamplerSettings = SamplerSettings(engine="native")

    @field_validator("models", mode="before")
    @classmethod
    def _listed_models_are_presets(cls, given: Any) -> Any:
        if not isinstance(given, list):
            return given
        return {str(getattr(m, "__name__", m)): {"method": m} if callable(m) else None for m in given}

    @field_validator("factors")
    @classmethod
    def _have_distinct_levels(cls, factors: dict[str, Any]) -> dict[str, Any]:
        for name, levels in factors.items():
            if not levels or len(set(map(str, levels))) < len(levels):
                raise ValueError(f"`{name}` needs one or more levels, all different")
            if isinstance(levels, list) and any(isinstance(level, dict | list) for level in levels):
                raise ValueError(f"name the levels of `{name}`, as in {{low: {{truth: ...}}, high: ...}}")
        return factors

    @field_validator("sampler")
    @classmethod
    def _leaves_seeds_to_the_study(cls, sampler: SamplerSettings) -> SamplerSettings:
        if "seed" in sampler.model_fields_set:
            raise ValueError("each replication derives its own seed: give `seed` at the top of the study")
        if "workers" in sampler.model_fields_set:
            raise ValueError("a study runs whole fits in parallel: use --workers")
        # One engine for every model, condition and machine.
        return sampler.model_copy(update={"engine": sampler.engine or "native"})


@dataclass(frozen=True)
class Study:
    source: str  # for messages
    title: str
    seed: int
    replications: int
    conditions: dict[str, AnyDesign]
    models: dict[str, Method]
    sampler: SamplerSettings
    outcomes: tuple[Function, ...] = ()


def load_study(
    source: str | Path | Mapping[str, Any],
    replications: int | None = None,
    engine: str | None = None,
    defaults: Callable[[Changes], Changes] = dict,
    functions: Functions = (),
) -> Study:
    """The study in a YAML file or a mapping, with every condition and model spelled out.

    `defaults` fills in what the file leaves out, for a study that an earlier version began.
    """
    written = source if isinstance(source, Mapping) else read_yaml(source)
    given = defaults({fold(str(key)): value for key, value in written.items()})
    name = "the study" if isinstance(source, Mapping) else str(source)
    if replications is not None:
        given["replications"] = replications
    if engine and isinstance(sampler := given.get("sampler", {}), dict):
        given["sampler"] = sampler | {"engine": engine}
    design_keys = [key for keys in DESIGN_KEYS.values() for key in keys]
    for key in given:
        choose(key, [*StudySettings.model_fields, *design_keys], f"{name}: unknown key")
    shared = {key: given.pop(key) for key in design_keys if key in given}
    settings = validate(StudySettings, given, name)

    cells = math.prod(map(len, settings.factors.values())) * max(len(settings.conditions), 1)
    if cells > MAX_CONDITIONS or cells * len(settings.models) * settings.replications > MAX_FITS:
        raise InputError(
            f"{name}: {cells:,} conditions x {len(settings.models)} models x {settings.replications:,} "
            f"replications is over the limits of {MAX_CONDITIONS:,} conditions and {MAX_FITS:,} fits."
        )
    known, conditions = load_functions(functions), {}
    for condition, changes in _cross(settings).items():
        where = name if condition == BASE_CONDITION else f"{name}, condition {condition}"
        design = _changed(shared, changes)
        conditions[condition] = _design(design, known, where)
        if lost := [setting for change in changes for setting in _overruled(change, design)]:
            raise InputError(
                f"{where}: a later factor replaces `{lost[0]}`, so the condition would not be what its name "
                "says. Set it in one factor only, or list the combinations in `conditions`."
            )
    models = {
        label: _method(label, model or {}, settings.priors, known, f"{name}, model {label}")
        for label, model in settings.models.items()
    }
    with located(f"{name}, outcomes"):
        outcomes = tuple(
            find_function(given, known, ["data", "estimates"], {}) for given in settings.outcomes
        )
    title, seed, count = settings.title, settings.seed, settings.replications
    return Study(name, title, seed, count, conditions, models, settings.sampler, outcomes)


@contextmanager
def located(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def choose(name: str, known: list[str], complaint: str) -> str:
    """The one of `known` that `name` is, but perhaps for its letter case."""
    alike = [name] if name in known else [other for other in known if fold(other) == fold(name)]
    if len(alike) != 1:
        advice = suggestion(name, known) or f" Choose from {listing(known, 30)}."
        raise InputError(f"{complaint} {quoted(name)}.{advice}")
    return alike[0]


def _cross(settings: StudySettings) -> dict[str, list[Changes]]:
    """Each listed condition with each level of each factor, and the changes that make it."""
    axes = [list(settings.conditions.items())] if settings.conditions else []
    for factor, levels in settings.factors.items():
        named = levels if isinstance(levels, dict) else {str(v): _setting(factor, v) for v in levels}
        axes.append([(f"{factor}={level}", changes) for level, changes in named.items()])
    return {
        ",".join(name for name, _ in cell) or BASE_CONDITION: [changes or {} for _, changes in cell]
        for cell in product(*axes)
    }


def _setting(path: str, value: Any) -> Changes:
    section, _, key = path.partition(".")
    return {section: {key: value} if key else value}


def _changed(shared: Changes, changes: list[Changes]) -> Changes:
    design: Changes = {}
    for change in [shared, *changes]:
        for key, value in change.items():
            if key == "generate" and isinstance(value, str):
                value = {"name": value}
            elif key in MERGED_SETTINGS and isinstance(value, dict) and isinstance(design.get(key, {}), dict):
                value = _without_nulls(design.get(key, {}) | value)
            design[key] = value
    return _without_nulls(design)


def _overruled(change: Changes, design: Changes) -> Iterator[str]:
    """The settings of `change` that `design` does not have."""
    for key, value in change.items():
        own = {"name": value} if key == "generate" and isinstance(value, str) else value
        if key in MERGED_SETTINGS and isinstance(own, dict):
            kept = design.get(key, {})
            yield from (f"{key}.{name}" for name in own if kept.get(name) != own[name])
        elif design.get(key) != own:
            yield key


def _without_nulls(settings: Changes) -> Changes:
    return {key: value for key, value in settings.items() if value is not None}


def _design(given: Changes, known: Mapping[str, Callable], where: str) -> AnyDesign:
    kind = design_kind(given)
    own = DESIGN_KEYS[kind]
    with located(where):
        if kind is not Design and (foreign := [key for key in given if key not in own]):
            raise InputError(f"`{foreign[0]}` cannot go with `{own[0]}`, which makes the data alone.")
        if kind is OwnDesign:
            generator = find_function(given["generator"], known, ["rng"], given.get("arguments"))
            given = given | {"generator": generator}
    return validate(kind, given, where)


def _method(label: str, given: Changes, priors: Changes, known: Mapping[str, Callable], where: str) -> Method:
    """A label that is no preset may stand for the method."""
    is_method = fold(label) in THRESHOLD_METHODS or (label in known and label not in PRESETS)
    method = given.get("method", label if is_method and "name" not in given else "bayes")
    if isinstance(method, str) and fold(method) in THRESHOLD_METHODS:
        return validate(ThresholdMethod, given | {"method": fold(method)}, where)
    if not (isinstance(method, str) and fold(method) in ("bayes", "ml")):
        with located(where):
            built_in = ("bayes", "ml", *THRESHOLD_METHODS)
            function = find_function(method, known, ["data", "rng"], given.get("arguments"), built_in)
        return validate(OwnMethod, given | {"method": function}, where)
    own_priors = given.get("priors", {})
    priors = priors | own_priors if isinstance(own_priors, dict) else own_priors
    return validate(FittedModel, {"name": label} | given | {"priors": priors}, where)
