"""The `test:` section: the items, their pages and their testlets."""

import re
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from irt_rg.config.base import Settings, Text, Texts, as_text
from irt_rg.text import fold

ITEM_COLUMNS = ("item", "testlet", "options", "correct", "response", "time")
CREDIT_COLUMNS = ("partial", "scores")  # read only under `data.partial_credit`
PLACEHOLDER = "{item}"


def parse_options(value: Any) -> int | str:
    """A number of options, or "open"."""
    text = fold(str(as_text(value)))
    if text == "open":
        return text
    if (whole := re.fullmatch(r"([0-9]{1,9})([.,]0*)?", text)) and int(whole[1]) >= 2:
        return int(whole[1])
    raise ValueError(f"the number of options is a whole number from 2 up, or `open`, not {value!r}")


Options = Annotated[int | Literal["open"], BeforeValidator(parse_options)]


class ItemColumns(Settings):
    """The item table's own headers, where they are not the standard ones."""

    item: Text | None = None
    testlet: Text | None = None
    options: Text | None = None
    correct: Text | None = None
    response: Text | None = None
    time: Text | None = None
    partial: Text | None = None
    scores: Text | None = None


class Patterns(Settings):
    """How the columns of a wide file are named after their items."""

    response: Text | None = None
    time: Text | None = None
    covariates: dict[Text, Text] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _name_the_item(self) -> Self:
        for pattern in (self.response, self.time, *self.covariates.values()):
            if pattern is not None and pattern.count(PLACEHOLDER) != 1:
                raise ValueError(f'a pattern holds {PLACEHOLDER} once, as in "RT{PLACEHOLDER}": {pattern!r}')
        return self


class ListedTestlet(Settings):
    name: Text
    format: Literal["one/page", "all/page"] = "one/page"
    items: Texts = Field(min_length=1)
    time: Text | None = None  # the time column of an all/page testlet; by default its name

    @field_validator("format", mode="before")
    @classmethod
    def _any_separator(cls, given: Any) -> Any:
        return re.sub(r"[-_ ](per[-_ ])?", "/", given) if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_time_means_one_page(self) -> Self:
        if self.time and self.format != "all/page":
            raise ValueError("`time` is the one time that a testlet shares: it needs `format: all/page`")
        return self


class TestSettings(Settings):
    __test__ = False  # not a test case, though pytest would collect it by name

    name: Text = ""  # the report's title
    options: Options | None = None
    items: Any = None  # a path, or rows: each a mapping from column to text (or to a list, for codes)
    testlets: tuple[ListedTestlet, ...] = ()
    columns: ItemColumns = ItemColumns()
    blank_options: Options | None = None
    patterns: Patterns = Patterns()
    position: Text | None = None  # the column that holds where in the test an item stood
    include: Texts = ()
    exclude: Texts = ()
    skip_absent: bool = False

    @field_validator("items")
    @classmethod
    def _path_or_rows(cls, given: Any) -> Any:
        given = as_text(given)
        if given is None or isinstance(given, str):
            return given
        if isinstance(given, dict):
            given = _named_rows(given, "item", shorthand="testlet")
        if not isinstance(given, list | tuple) or not given:
            raise ValueError("give the path of the item table, or a list of its rows")
        rows = tuple(_item_row(row) for row in given)
        _refuse_misspelt_keys(rows)
        return rows

    @field_validator("testlets", mode="before")
    @classmethod
    def _listed_or_by_name(cls, given: Any) -> Any:
        return _named_rows(given, "name", shorthand="items") if isinstance(given, dict) else given or ()


def _named_rows(by_name: dict, key: str, shorthand: str) -> list[dict]:
    return [
        {key: name, **(row if isinstance(row, dict) else {shorthand: row})} for name, row in by_name.items()
    ]


def _item_row(row: Any) -> dict[str, Any]:
    def cell(value: Any) -> Any:
        text = "" if value is None else as_text(value)
        if not isinstance(text, str):
            raise ValueError(f"a cell of an item's row is text or a number, not {value!r}")
        return text

    cells = row if isinstance(row, dict) else {"item": row}
    if "correct" in cells and (
        stray := [
            key for key, value in cells.items() if value is None and key not in ITEM_COLUMNS + CREDIT_COLUMNS
        ]
    ):
        raise ValueError(f"the key `{stray[0]}` has no value. Several codes are a list: `correct: [10, 11]`")
    return {
        cell(column): tuple(map(cell, value)) if isinstance(value, list | tuple) else cell(value)
        for column, value in cells.items()
    }


def _refuse_misspelt_keys(rows: tuple[dict[str, Any], ...]) -> None:
    """Any key may be a column for formulas, but not one that stands where other rows have a standard key."""
    for standard in ITEM_COLUMNS:
        if beside := {key for row in rows if standard in row for key in row}:
            instead = {fold(key): key for row in rows for key in row if key not in beside}
            if near := get_close_matches(standard, instead, n=1, cutoff=0.75):
                raise ValueError(
                    f"unknown key `{instead[near[0]]}`. Did you mean `{standard}`, as in other rows?"
                )
