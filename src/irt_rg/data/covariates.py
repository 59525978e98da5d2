"""The columns that formulas name, gathered from whichever table has them."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.formula import (
    FEATURE_KEYS,
    fixed_part,
    formula_columns,
    grouping_columns,
    is_formula,
    item_formula_columns,
)
from irt_rg.config.model import ModelSettings
from irt_rg.data.items import Item, ItemTable
from irt_rg.data.long import LongSheet
from irt_rg.data.names import Names, lookalikes
from irt_rg.data.sheet import Sheet, match_persons, no_person_column, person_column, unique_persons
from irt_rg.data.table import Table
from irt_rg.data.values import to_number
from irt_rg.errors import InputError
from irt_rg.text import listing, quoted, suggestion

MOST_NUMBERED_LEVELS = 12  # more distinct numbers than these are a measurement, whatever stands among them


@dataclass(frozen=True)
class Wanted:
    """Columns by what they must describe. Those in `anything` may describe items, persons or responses."""

    item: tuple[str, ...] = ()
    person: tuple[str, ...] = ()
    response: tuple[str, ...] = ()
    anything: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # those of the above that only name groups, so that 01 is not 1
    families: bool = False  # every column that describes items, as any may group them into families

    @classmethod
    def by(cls, model: ModelSettings) -> Self:
        item, person = item_formula_columns(model), formula_columns(model.person_covariates)
        person += [name for name in grouping_columns(model.guess_covariates) if name not in person]
        anything = [name for name in formula_columns(model.guess_covariates) if name not in item + person]
        keys = (*FEATURE_KEYS, "person_covariates", "guess_covariates")
        formulas = [formula for key in keys if is_formula(formula := getattr(model, key))]
        fixed = {name for formula in formulas for name in formula_columns(fixed_part(formula))}
        labels = [name for formula in formulas for name in grouping_columns(formula) if name not in fixed]
        families = any(getattr(model, key) for key in FEATURE_KEYS)
        return cls(tuple(item), tuple(person), (), tuple(anything), tuple(labels), families)

    @property
    def names(self) -> tuple[str, ...]:
        return self.item + self.person + self.response + self.anything


@dataclass
class Covariates:
    """Persons are in the order of the responses file."""

    item: dict[str, pd.Series] = field(default_factory=dict)
    person: dict[str, pd.Series] = field(default_factory=dict)
    response: dict[str, NDArray] = field(default_factory=dict)
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)


class CovariateFinder:
    """Looks in the item table and the person table first, and then in the responses file."""

    def __init__(
        self, sheet: Sheet, items: list[Item], listed: ItemTable | None, persons: Table | None
    ) -> None:
        self.sheet, self.items, self.listed, self.persons = sheet, items, listed, persons
        self.found = Covariates()
        if listed:
            row = {item.name: position for position, item in enumerate(listed.items)}
            self._item_rows = np.array([row[item.name] for item in items])
        if persons is not None:
            self._id_column = person_column(persons)
            persons.load([self._id_column])
            if (ids := unique_persons(persons, self._id_column)) is None:
                raise no_person_column(persons)
            self._person_rows = match_persons(sheet.persons, sheet.table.name, ids, persons.name, spare=True)

    def gather(self, wanted: Wanted) -> Covariates:
        if self.sheet.table.settings.cleaned:
            self._take_everything()
        for name in wanted.anything:
            self._anything(name)
        for name in wanted.item:
            # A long file's `item` may be the template of the clones that the item table's `item` names.
            names_items = self.listed and self.listed.table.find(name) == self.listed.roles.get("item", "")
            if names_items and self._item_from_sheet(name):
                continue
            if not (self._from_item_table(name) or self._item_from_sheet(name)):
                raise self._absent(name, "item")
        for name in wanted.person:
            if not (self._from_person_table(name) or self._person_from_sheet(name)):
                raise self._absent(name, "person")
        for name in wanted.response:
            if not self._response(name):
                raise self._absent(name, "response")
        self._refuse_doubtful_categories(wanted)
        self._take_rest_of_item_table()
        if wanted.families and isinstance(self.sheet, LongSheet):
            self._take_items_from_sheet(self.sheet)
        return self.found

    def position(self, named: str | None) -> str:
        """The column of the items' positions. Unless one is named, a numeric `position` or `trial` serves."""
        found = self.found
        for name in [named] if named else ("position", "trial"):
            before = dict(found.item), dict(found.response), dict(found.categories)
            with suppress(*(() if named else (InputError,))):
                if name not in found.item | found.response | found.person and not self._from_item_table(name):
                    _ = self._item_from_sheet(name) or self._response(name)
            values = found.item.get(name, found.response.get(name))
            if values is not None and values.dtype == float:
                return name
            found.item, found.response, found.categories = before
        if named:
            raise InputError(
                f"`test.position`: {quoted(named)} is not a column of numbers in the item table, in a long "
                "file or in `test.patterns.covariates`."
            )
        return ""

    def _anything(self, name: str) -> None:
        if name in self.found.response or (
            name in self.sheet.test.patterns.covariates and self._response(name)
        ):
            return
        of_items, of_persons = self._from_item_table(name), self._from_person_table(name)
        if of_items and of_persons:
            raise InputError(
                f"Both the item table and the person table have a column {quoted(name)}. Rename one."
            )
        if not (
            of_items
            or of_persons
            or self._person_from_sheet(name)
            or self._item_from_sheet(name)
            or self._response(name)
        ):
            raise self._absent(name, "response")

    def _from_item_table(self, name: str) -> bool:
        if not self.listed or (column := self.listed.table.find(name)) is None:
            return False
        if column == self.listed.roles.get("options"):
            return _keep(self.found.item, name, pd.Series([item.options for item in self.items]))
        return _keep(self.found.item, name, self.listed.table.covariate(column).iloc[self._item_rows])

    def _from_person_table(self, name: str) -> bool:
        if self.persons is None or (column := self.persons.find(name)) is None:
            return False
        return _keep(self.found.person, name, self.persons.covariate(column).iloc[self._person_rows])

    def _item_from_sheet(self, name: str) -> bool:
        return _keep(self.found.item, name, self.sheet.item_covariate(name, self.items))

    def _person_from_sheet(self, name: str) -> bool:
        return _keep(self.found.person, name, self.sheet.person_covariate(name))

    def _response(self, name: str) -> bool:
        if (found := self.sheet.response_covariate(name, self.items)) is None:
            return False
        self.found.response[name], levels = found
        if levels:
            self.found.categories[name] = levels
        return True

    def _take_everything(self) -> None:
        """The files of a fit's folder hold nothing but what was kept for formulas."""
        for name in self.persons.columns if self.persons is not None else ():
            if name != self._id_column:
                self._from_person_table(name)
        if isinstance(sheet := self.sheet, LongSheet):
            fixed = (sheet.person_column, sheet.item_column, sheet.response_column, sheet.columns.time)
            for name in sheet.table.columns:
                if name not in fixed:
                    self._response(name)

    def _take_items_from_sheet(self, sheet: LongSheet) -> None:
        found, roles = self.found, (sheet.person_column or "", sheet.item_column, sheet.response_column)
        taken = Names([*roles, *found.item, *found.person, *found.response])
        for name in sheet.table.columns:
            if name not in taken and name != sheet.columns.time:
                with suppress(InputError):  # no formula uses this column
                    self._item_from_sheet(name)

    def _take_rest_of_item_table(self) -> None:
        if not self.listed:
            return
        taken = {*self.listed.roles.values(), *self.found.item, *self.found.person, *self.found.response}
        for name in self.listed.table.columns:
            if name not in taken:
                try:
                    self._from_item_table(name)
                except InputError:  # no formula uses this column, so how to read its numbers does not matter
                    self.found.item[name] = (
                        pd.Series(self.listed.table.texts(name), dtype="category")
                        .iloc[self._item_rows]
                        .reset_index(drop=True)
                    )

    def _refuse_doubtful_categories(self, wanted: Wanted) -> None:
        """One stray word turns a column of numbers into categories, and a slip of case splits a category."""
        table = self.sheet.table
        levels = self.found.categories | {
            name: tuple(values.cat.categories)
            for name, values in (self.found.item | self.found.person).items()
            if values.dtype == "category"
        }
        for name in wanted.names:
            if name not in levels or name in table.settings.categories:
                continue
            words = [
                level for level in levels[name] if to_number(level) is None and to_number(level, ",") is None
            ]
            if words and len(levels[name]) - len(words) > min(2 * len(words), MOST_NUMBERED_LEVELS):
                raise InputError(
                    f"The column {quoted(name)} holds numbers, but also {listing(words)}. Correct or empty "
                    "those cells; if it does hold categories, list it in `data.categories`."
                )
            if pair := lookalikes(levels[name]):
                raise InputError(
                    f"The column {quoted(name)} has the categories {listing(pair)}, which differ only in "
                    "letter case or spacing. Respell one, or list the categories in `data.categories`."
                )

    def _absent(self, name: str, unit: str) -> InputError:
        table = self.sheet.table
        if table.find(name) and isinstance(self.sheet, LongSheet):
            return InputError(
                f"{table.name}: a formula needs one {quoted(name)} for each {unit}, but it varies within "
                f"{unit}s."
            )
        item_table = self.listed.table if self.listed and unit != "person" else None
        tables = [t for t in (item_table, self.persons if unit != "item" else None, table) if t is not None]
        near = suggestion(name, [column for t in tables for column in t.columns])
        homes = {
            "item": "the item table (`test.items`)",
            "person": "the responses file or a person table (`data.persons`)",
            "response": "the item table, a person table, a long file, or `test.patterns.covariates`",
        }
        return InputError(
            f"{' and '.join(t.name for t in tables)}: a formula names {quoted(name)}, but no such column "
            f"describes each {unit}.{near} It belongs in {homes[unit]}."
        )


def _keep(columns: dict[str, pd.Series], name: str, values: pd.Series | None) -> bool:
    if values is not None:
        columns[name] = values.reset_index(drop=True)
    return values is not None
