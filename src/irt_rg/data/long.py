"""A data file with a row for each response."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.data import LongColumns
from irt_rg.config.structure import TestSettings
from irt_rg.data.items import Item
from irt_rg.data.names import Names, lookalikes, respelling_hint
from irt_rg.data.scores import Answers
from irt_rg.data.sheet import (
    IF_DUPLICATE,
    Sheet,
    as_grid,
    check_distinct,
    constant_within,
    fill,
    names_in,
    no_person_column,
)
from irt_rg.data.structure import items_by_page
from irt_rg.data.table import Table
from irt_rg.data.times import read_times
from irt_rg.errors import InputError
from irt_rg.text import listing, quoted, suggestion


class LongSheet(Sheet):
    """A page's time may stand on any or all of its items' rows, or on a row that names the page."""

    def __init__(
        self,
        table: Table,
        test: TestSettings,
        has_item_table: bool,
        columns: LongColumns,
        has_responses: bool,
    ) -> None:
        super().__init__(table, test, has_item_table)
        if not self.person_column:
            raise no_person_column(table)
        self.columns = columns
        self.item_column = table.require(columns.item, "data.long.item")
        self.response_column = table.require(columns.response, "data.long.response") if has_responses else ""
        table.load([self.person_column, self.item_column, self.response_column or None])
        self.row_person, self.persons = table.names(self.person_column, "person")
        self._row_slot, self.slots = table.names(self.item_column, "item")
        self._known = Names(self.slots)
        for what, names in (("IDs", self.persons), ("items", [] if has_item_table else self.slots)):
            if pair := lookalikes(names):
                table.notes.append(
                    f"{table.name}: the {what} {listing(pair)} differ only in case or spacing, and are "
                    "kept apart."
                )

    def item_names(self, covariates: Collection[str]) -> list[str]:
        pages = Names(
            testlet.time or testlet.name for testlet in self.test.testlets if testlet.format == "all/page"
        )
        members = Names(item for testlet in self.test.testlets for item in testlet.items)
        slots = [slot for slot in self.slots if slot in members or slot not in pages]
        return list(names_in(slots, self.test.patterns.response).values()) or slots

    def response_slot(self, item: Item) -> str | None:
        positions = (self._known.find(name) for name in self._spellings(item))
        return next((self.slots[position] for position in positions if position is not None), None)

    def load(self, items: list[Item], declared: list[Item], alone: bool) -> None:
        slots = {item.name: slot for item in declared if (slot := self.response_slot(item))}
        check_distinct(slots, "items", self.table.name)
        found, owners = Names(slots.values()), [*slots, ""]
        self._slot_items = [owners[position] for position in self._slot_positions(found)]

    def answers(self, items: list[Item]) -> Iterator[Answers]:
        row_item = self._row_item(items)
        order = np.argsort(row_item.astype(np.int16), kind="stable")  # a radix sort; MAX_ITEMS fits the type
        bounds = np.searchsorted(row_item[order], np.arange(len(items) + 1))
        codes, texts = self.table.coded(self.response_column)
        last_row = np.empty(len(self.persons), np.intp)
        for item, start, stop in zip(items, bounds, bounds[1:], strict=False):
            rows = order[start:stop]
            persons = self.row_person[rows]
            last_row[persons] = rows
            if (repeated := last_row[persons] != rows).any():
                first = rows[np.argmax(repeated)]
                raise self._clash(
                    first, last_row[self.row_person[first]], f"duplicate response to {quoted(item.name)}"
                )
            yield Answers(self.table, self.response_column, rows, persons, codes[rows], texts)

    def times(self, items: list[Item], own_file: bool) -> NDArray[np.float64] | None:
        if not (self.columns.time or own_file or self.table.find("time")):
            return None
        pages = list(items_by_page(items))
        position = {page: k for k, page in enumerate(pages)}
        row_item = self._row_item(items)
        item_page = np.array([position[item.page] for item in items])
        row_page = np.where(
            row_item >= 0, item_page[row_item], self._slot_positions(Names(pages))[self._row_slot]
        )
        values = read_times(
            self.table, self.table.require(self.columns.time or "time", "data.long.time"), row_page >= 0
        )
        times = np.full((len(self.persons), len(pages)), np.nan)
        for wanted in (values == 0, values > 0):  # a page's real time replaces a 0 on another of its rows
            rows = np.flatnonzero(wanted & (row_page >= 0))
            times[self.row_person[rows], row_page[rows]] = values[rows]
        if (differs := times[self.row_person[rows], row_page[rows]] != values[rows]).any():
            first = rows[np.argmax(differs)]
            same = rows[
                (self.row_person[rows] == self.row_person[first]) & (row_page[rows] == row_page[first])
            ]
            raise self._clash(
                first, same[-1], f"a second, different time for {quoted(pages[row_page[first]])}"
            )
        return times

    def response_covariate(self, name: str, items: list[Item]) -> tuple[NDArray, tuple[str, ...]] | None:
        if (column := self.table.find(name)) is None:
            return None
        row_item = self._row_item(items)
        used = row_item >= 0
        shape = (len(self.persons), len(items))
        return as_grid(self.table.covariate(column)[used], shape, self.row_person[used], row_item[used])

    def item_covariate(self, name: str, items: list[Item]) -> pd.Series | None:
        column = self.table.find(name)
        return (
            None
            if column is None
            else constant_within(self.table.covariate(column), self._row_item(items), len(items))
        )

    def check_unused(self, declared: list[Item], covariates: Collection[str]) -> None:
        names = [name for item in declared for name in (*self._spellings(item), item.page)]
        known = Names([*names, *self.test.exclude])
        unknown = [slot for slot in self.slots if slot not in known]
        if unknown and not self.test.include:
            where = self.table.where(
                int(np.argmax(self._row_slot == self.slots.index(unknown[0]))), self.item_column
            )
            near = respelling_hint(unknown[0], names) or suggestion(unknown[0], names)
            raise InputError(
                f"{where}: unknown item {listing(unknown)}.{near} Add it to the item table, or name it in "
                "`test.exclude`."
            )

    def _spellings(self, item: Item) -> list[str]:
        return [
            name for name in (item.response, fill(self.test.patterns.response, item.name), item.name) if name
        ]

    def _row_item(self, items: list[Item]) -> NDArray[np.intp]:
        """For each row, the position of its item, or -1."""
        position = {item.name: k for k, item in enumerate(items)}
        return np.array([position.get(name, -1) for name in self._slot_items])[self._row_slot]

    def _slot_positions(self, names: Names) -> NDArray[np.intp]:
        return np.array([-1 if (position := names.find(slot)) is None else position for slot in self.slots])

    def _clash(self, first: int, second: int, what: str) -> InputError:
        person = quoted(self.persons[self.row_person[first]])
        return InputError(
            f"{self.table.where(second)}: {what} by person {person}, after row {self.table.row(first)}. "
            + IF_DUPLICATE
        )
