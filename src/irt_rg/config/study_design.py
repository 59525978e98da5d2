"""One condition of a study: data from a model, from a real test with planted guesses, or from a function."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Discriminator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    StrictBool,
    StrictInt,
    Tag,
    field_validator,
    model_validator,
)

from irt_rg.config.base import Settings, Text
from irt_rg.config.formula import FEATURE_KEYS, is_formula
from irt_rg.config.model import ModelSettings
from irt_rg.config.priors import Normal
from irt_rg.config.study_functions import Function

GENERATING_PRIORS = {"untimed_pi_sd"}  # a spread of the items that is a setting, and not a parameter

type Options = Annotated[int, Field(ge=2)] | Literal["open"]
type Share = Annotated[float, Field(ge=0, le=1)]
type Label = Annotated[Text, Field(min_length=1)]
type Entry = Annotated[float | str, Field(union_mode="left_to_right")]  # a number wherever it can be one
type Argument = Annotated[
    StrictBool | StrictInt | float | str | list[Argument] | dict[str, Argument] | None,
    Field(union_mode="left_to_right"),
]
type Entries = Annotated[tuple[Entry, ...], Field(min_length=1)]


class Clusters(Settings):
    """Labels for runs of equal length: schools, or families of items."""

    count: int = Field(ge=2)


class Distribution(Settings):
    """Exactly one way of making as many values as are needed."""

    normal: Normal | None = None
    lognormal: Normal | None = None  # the moments are those of the logarithm
    uniform: tuple[float, float] | None = None
    beta: tuple[PositiveFloat, PositiveFloat] | None = None
    choice: Entries | None = None  # drawn with equal probabilities
    cycle: Entries | None = None  # repeated in order
    clusters: Clusters | None = None

    @model_validator(mode="after")
    def _is_one_distribution(self) -> Self:
        kinds = type(self).model_fields
        if sum(getattr(self, kind) is not None for kind in kinds) != 1:
            raise ValueError(f"give exactly one of {', '.join(kinds)}")
        if self.uniform and self.uniform[0] > self.uniform[1]:
            raise ValueError("`uniform` is [lowest, highest]")
        return self


def _form(value: Any) -> str:
    if isinstance(value, dict):
        by_label = value and not any(isinstance(entry, dict | list | tuple) for entry in value.values())
        return "by label" if by_label else "distribution"
    if isinstance(value, Distribution):
        return "distribution"
    return "list" if isinstance(value, list | tuple) else "number"


type Value = Annotated[
    Annotated[float, Tag("number")]
    | Annotated[Entries, Tag("list")]
    | Annotated[dict[Label, Entry], Tag("by label")]
    | Annotated[Distribution, Tag("distribution")],
    Discriminator(_form),
]


class Block(Settings):
    """Independent items, or one testlet, `repeat` times over."""

    items: PositiveInt | None = None
    format: Literal["independent", "one/page", "all/page"] | None = None
    pages: tuple[PositiveInt, ...] | None = Field(default=None, min_length=1)  # a testlet's page sizes
    name: Label | None = None
    options: Options | None = None
    max_score: int = Field(default=1, ge=1, le=20)
    repeat: PositiveInt = 1

    @model_validator(mode="after")
    def _is_described_once(self) -> Self:
        if (self.items is None) == (self.pages is None) or (self.pages and self.format):
            raise ValueError("give either `items` and a `format`, or the sizes of a testlet's `pages`")
        if self.name and (self.repeat > 1 or not self.is_testlet):
            raise ValueError("only a single testlet takes a `name`")
        return self

    @property
    def is_testlet(self) -> bool:
        return self.pages is not None or self.format in ("one/page", "all/page")

    @property
    def item_count(self) -> int:
        return self.items or sum(self.pages or ())

    @property
    def page_sizes(self) -> tuple[int, ...]:
        return self.pages or ((self.item_count,) if self.format == "all/page" else (1,) * self.item_count)


class Layout(Settings):
    blocks: tuple[Block, ...] = Field(min_length=1)
    options: Options | None = None
    order: Literal["fixed", "random"] = "fixed"


class Booklet(Settings):
    items: tuple[Label, ...] = Field(min_length=1)  # items or testlets
    share: PositiveFloat = 1.0


class Departures(Settings):
    """Ways in which the data break the generating model."""

    skewed_times: float | None = Field(default=None, ge=0.1)  # the shape of gamma solution times
    breaks: Share = 0.0
    break_seconds: tuple[PositiveFloat, PositiveFloat] = (120.0, 900.0)
    return_visits: Share = 0.0
    whole_test_guessers: Share = 0.0
    giving_up: Share = 0.0
    guess_accuracy: Share | None = None
    rapid_skips: Share = 0.0
    rapid_seconds: PositiveFloat = 2.5
    time_limit: PositiveFloat | None = None
    rounding: NonNegativeFloat = 0.0


class Design(Settings):
    """Everything that determines a condition's simulated data, but the seed."""

    persons: int = Field(ge=2)
    test: Layout
    booklets: tuple[Booklet, ...] = ()
    groups: dict[Label, PositiveFloat] = Field(default_factory=dict)  # each group's share of the persons
    missing: float = Field(default=0.0, ge=0, lt=1)
    item_columns: dict[Label, Value] = Field(default_factory=dict)
    person_columns: dict[Label, Value] = Field(default_factory=dict)
    draw_items: Literal["once", "each"] = "once"
    generate: ModelSettings
    truth: dict[str, Value]
    departures: Departures = Departures()

    @field_validator("groups", mode="before")
    @classmethod
    def _listed_groups_are_equal(cls, given: Any) -> Any:
        return dict.fromkeys(map(str, given), 1.0) if isinstance(given, list) else given

    @field_validator("generate", mode="before")
    @classmethod
    def _generates_without_priors(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        priors = given.get("priors", {})
        if not isinstance(priors, dict) or set(priors) - GENERATING_PRIORS:
            raise ValueError("data are generated from `truth`; priors belong to the fitted `models`")
        # The pooled prior allows every kind of guessing.
        return {"name": "mtm-rg"} | given | {"priors": priors | {"pi": "pooled"}}

    @field_validator("generate")
    @classmethod
    def _can_generate(cls, model: ModelSettings) -> ModelSettings:
        if model.moderated or model.min_effort:
            raise ValueError("a threshold is a way of scoring, and makes no data: list it under `models`")
        return with_formulas_only(model)

    @field_validator("item_columns", "person_columns")
    @classmethod
    def _names_are_free(cls, columns: dict[str, Value]) -> dict[str, Value]:
        taken = {"item", "testlet", "options", "time", "response", "correct", "person", "group", "position"}
        if clashes := sorted(taken & set(columns)):
            raise ValueError(f"`{clashes[0]}` is a column that the study makes itself: choose another name")
        return columns


class Planting(Settings):
    config: Any = Field(default=None, exclude=True)  # as for a fit; the data count, and not their place
    rate: Share
    seconds: PositiveFloat = 2.5
    doubtful_seconds: NonNegativeFloat = 5.0


class PlantedDesign(Settings):
    planted: Planting
    # The real test and its fingerprint, once it is read. It travels with each task.
    dataset: Any = Field(default=None, exclude=True)
    data: str = ""


class OwnDesign(Settings):
    generator: Function
    arguments: dict[Label, Argument] = Field(default_factory=dict)


type AnyDesign = Design | PlantedDesign | OwnDesign

DESIGN_KEYS = {
    Design: (*Design.model_fields,),
    PlantedDesign: ("planted",),
    OwnDesign: (*OwnDesign.model_fields,),
}


def design_kind(given: dict[str, Any]) -> type[AnyDesign]:
    return PlantedDesign if "planted" in given else OwnDesign if "generator" in given else Design


def with_formulas_only(model: ModelSettings) -> ModelSettings:
    """A study stands alone, so that it can be sent to machines that share no disk."""
    for setting in FEATURE_KEYS:
        features = getattr(model, setting)
        if features and not is_formula(features):
            raise ValueError(f"in a study, `{setting}` is a formula over `item_columns`, such as `~ length`")
    return model
