"""How a study gives a value: a number, a list, a value for each label, or a distribution."""

from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, PositiveFloat, Tag, model_validator

from irt_rg.config.base import Settings, Text
from irt_rg.config.priors import Normal

type Label = Annotated[Text, Field(min_length=1)]
type Entry = Annotated[float | str, Field(union_mode="left_to_right")]  # a number wherever it can be one
type Entries = Annotated[tuple[Entry, ...], Field(min_length=1)]


class Distribution(Settings):
    """Exactly one way of making as many values as are needed."""

    normal: Normal | None = None
    lognormal: Normal | None = None  # the moments are those of the logarithm
    uniform: tuple[float, float] | None = None
    beta: tuple[PositiveFloat, PositiveFloat] | None = None
    choice: Entries | None = None  # drawn with equal probabilities
    cycle: Entries | None = None  # repeated in order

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
