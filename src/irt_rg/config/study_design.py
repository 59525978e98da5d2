"""One condition of a study: the test, the persons, the generating model and its true values."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from irt_rg.config.base import Settings
from irt_rg.config.formula import FEATURE_KEYS, is_formula
from irt_rg.config.model import ModelSettings
from irt_rg.config.study_values import Label, Value

type Options = Annotated[int, Field(ge=2)] | Literal["open"]

GENERATING_PRIORS = {"untimed_pi_sd"}  # a spread of the items that is a setting, and not a parameter


class Block(Settings):
    """Independent items, or one testlet, `repeat` times over."""

    items: PositiveInt | None = None
    format: Literal["independent", "one/page", "all/page"] | None = None
    pages: tuple[PositiveInt, ...] | None = Field(default=None, min_length=1)  # a testlet's page sizes
    name: Label | None = None
    options: Options | None = None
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


class Design(Settings):
    """Everything that determines a condition's data, but the seed."""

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
        return given | {"priors": priors | {"pi": "pooled"}}  # which allows every kind of guessing

    @field_validator("generate")
    @classmethod
    def _reads_no_files(cls, model: ModelSettings) -> ModelSettings:
        return with_formulas_only(model)

    @field_validator("item_columns", "person_columns")
    @classmethod
    def _names_are_free(cls, columns: dict[str, Value]) -> dict[str, Value]:
        taken = {"item", "testlet", "options", "time", "response", "correct", "person", "group", "position"}
        if clashes := sorted(taken & set(columns)):
            raise ValueError(f"`{clashes[0]}` is a column that the study makes itself: choose another name")
        return columns


def with_formulas_only(model: ModelSettings) -> ModelSettings:
    """A study stands alone, so that it can be sent to machines that share no disk."""
    for setting in FEATURE_KEYS:
        features = getattr(model, setting)
        if features and not is_formula(features):
            raise ValueError(f"in a study, `{setting}` is a formula over `item_columns`, such as `~ length`")
    return model
