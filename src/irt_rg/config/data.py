"""Where the data are, and how to read them."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, field_validator, model_validator

from irt_rg.config.base import Settings, Text, Texts
from irt_rg.text import listing

type TimeUnit = Literal["s", "ms", "min"]

DATA_PATHS = ("responses", "times", "persons", "original")


def _listed_apart(given: Any) -> Any:
    """YAML reads `8, 9` and `[8 9]` as one code, which would match no cell and go unnoticed."""
    for code in given if isinstance(given, list | tuple) else [given]:
        if isinstance(code, str) and re.fullmatch(r"-?[0-9.]+([,;\s]+-?[0-9.]+)+", code.strip()):
            raise ValueError(
                f"{code!r} is not one code: write a list, such as [8, 9], with points for decimals"
            )
    return given


Codes = Annotated[Texts, BeforeValidator(_listed_apart)]


class LongColumns(Settings):
    """The columns of a file with a row for each response. `time` defaults to a column named time, if any."""

    item: Text = "item"
    response: Text = "response"
    time: Text | None = None


class MissingCodes(Settings):
    responses: Codes = ()
    times: Codes = ()


class DataSettings(Settings):
    responses: Text | None = None
    times: Text | None = None
    persons: Text | None = None
    person: Text | None = None
    long: LongColumns | None = None
    time_unit: TimeUnit | None = None  # unstated means seconds, provided that the times look like seconds
    missing: MissingCodes = MissingCodes()
    correct: Codes = ()
    incorrect: Codes = ()
    covariates: Texts = ()  # columns of a wide file that are no items, though no formula may name them
    categories: dict[Text, Texts] = {}  # noqa: RUF012  (pydantic copies defaults)
    order: Literal["sorted", "file"] = "sorted"
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    # Set in a fit's folder: irt-rg wrote these files, and `original` says how their sources were read.
    cleaned: bool = False
    original: Text | None = None

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding; try utf-8, cp1252, cp932 or gbk") from None
        return name

    @model_validator(mode="after")
    def _codes_have_one_meaning(self) -> Self:
        codes = [*set(self.correct), *set(self.incorrect), *set(self.missing.responses)]
        if twice := sorted({code for code in codes if codes.count(code) > 1}):
            raise ValueError(f"{listing(twice)} is in two of `correct`, `incorrect` and `missing.responses`")
        return self
