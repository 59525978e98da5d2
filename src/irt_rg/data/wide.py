"""A data file with a row for each person."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.structure import TestSettings
from irt_rg.data.items import Item
from irt_rg.data.names import Names, naturally_sorted, respelling_hint
from irt_rg.data.scores import Answers
from irt_rg.data.sheet import (
    IF_DUPLICATE,
    Sheet,
    as_grid,
    check_distinct,
    fill,
    names_in,
    no_person_column,
    unique_persons,
)
from irt_rg.data.structure import items_by_page
from irt_rg.data.table import Table
from irt_rg.data.times import read_times
from irt_rg.errors import InputError
from irt_rg.text import counted, listing, quoted, suggestion

IF_LONG = f"{IF_DUPLICATE} If the file has a row for each response, name its columns in `data.long`."


class WideSheet(Sheet):
    def __init__(self, table: Table, test: TestSettings, has_item_table: bool) -> None:
        super().__init__(table, test, has_item_table)
        self.slots = [column for column in table.columns if column != self.person_column]
        self._responses: dict[str, str] = {}
        self._used: set[str | None] = set()

    def item_names(self, covariates: Collection[str]) -> list[str]:
        patterns = self.test.patterns
        taken = set(map(self.table.find, [*covariates, *self.table.filter_columns]))
        for other in filter(None, (patterns.time, *patterns.covariates.values())):
            if len(other) > len(patterns.response or "{item}"):  # RT1 fits "R{item}" too, but less closely
                taken |= set(names_in(self.slots, other))
        names = list(names_in([slot for slot in self.slots if slot not in taken], patterns.response).values())
        if not names:
            fault = (
                f"no column fits the pattern {quoted(patterns.response)}"
                if patterns.response
                else "it has no items"
            )
            raise InputError(f"{self.table.name}: {fault}. The columns are {listing(self.table.columns)}.")
        return names

    def response_slot(self, item: Item) -> str | None:
        column = self.table.find(item.response or fill(self.test.patterns.response, item.name))
        return None if column == self.person_column else column

    def load(self, items: list[Item], declared: list[Item], alone: bool) -> None:
        table = self.table
        self._responses = {item.name: slot for item in items if (slot := self.response_slot(item))}
        check_distinct(self._responses, "items", table.name)
        self._used.update(self._responses.values())
        table.load([self.person_column, *self._responses.values()])
        persons = unique_persons(table, self.person_column, IF_LONG)
        if persons is None and not alone:
            raise no_person_column(table)
        if persons is None:
            persons = list(map(str, table.row_numbers))
            skipped = table.row_numbers[-1] - table.n_rows
            blanks = f", counting {counted(skipped, 'row')} left out" if skipped else ""
            table.notes.append(f"{table.name}: no ID column, so persons are numbered by row from 1{blanks}.")
        self.persons, self.row_person = persons, np.arange(len(persons))

    def answers(self, items: list[Item]) -> Iterator[Answers]:
        for item in items:
            column = self._responses[item.name]
            yield Answers(self.table, column, self.row_person, self.row_person, *self.table.coded(column))

    def times(self, items: list[Item], own_file: bool) -> NDArray[np.float64] | None:
        pages = items_by_page(items)
        columns = {page: slot for page, (item, *_) in pages.items() if (slot := self._time_slot(item))}
        if not columns and not own_file and not self.test.patterns.time:
            return None
        if absent := [members[0] for page, members in pages.items() if page not in columns]:
            raise self._no_time_column(absent, set(columns.values()))
        check_distinct(columns, "pages", self.table.name)
        self._used.update(columns.values())
        self.table.fetch(columns.values())
        times = np.empty((len(self.persons), len(pages)), order="F")
        for position, column in enumerate(columns.values()):
            times[:, position] = read_times(self.table, column)
        return times

    def response_covariate(self, name: str, items: list[Item]) -> tuple[NDArray, tuple[str, ...]] | None:
        if (pattern := self.test.patterns.covariates.get(name)) is None:
            return None
        setting = f"test.patterns.covariates.{name}"
        columns = [self.table.require(fill(pattern, item.name), setting) for item in items]
        self._used.update(columns)
        self.table.fetch(columns)
        levels = self.table.settings.categories.get(name)
        parts = [self.table.covariate(column, levels) for column in columns]
        if any(part.dtype == "category" for part in parts):
            parts = [self.table.covariate(column, levels or ()) for column in columns]
            levels = levels or tuple(
                naturally_sorted({level for part in parts for level in part.cat.categories})
            )
            parts = [part.cat.set_categories(pd.Index(levels, dtype=object)) for part in parts]
        item, person = np.divmod(np.arange(len(items) * len(self.persons)), len(self.persons))
        return as_grid(pd.concat(parts), (len(self.persons), len(items)), person, item)

    def check_unused(self, declared: list[Item], covariates: Collection[str]) -> None:
        expected = self._used | set(
            map(self.table.find, [*covariates, *self.test.exclude, *self.table.filter_columns])
        )
        expected |= {slot for item in declared for slot in (self.response_slot(item), self._time_slot(item))}
        self.unused = unused = [slot for slot in self.slots if slot not in expected]
        patterns = self.test.patterns
        if (
            unused
            and not self._responses
            and not self.has_item_table
            and not (patterns.time or patterns.response)
        ):
            raise InputError(
                f"{self.table.name}: unknown item {listing(unused)}: there is a time but no response. "
                "Remove the column, or name it in `test.exclude`."
            )
        if unused:
            self.table.notes.append(
                f"{self.table.name}: {counted(len(unused), 'column')} not used: {listing(unused)}."
            )

    def _time_slot(self, item: Item) -> str | None:
        for name in filter(None, (item.time, fill(self.test.patterns.time, item.page))):
            column = self.table.find(name)
            if column not in (None, self.person_column) and column not in self._responses.values():
                return column
        return None

    def _no_time_column(self, absent: list[Item], used: set[str]) -> InputError:
        wanted = [item.time or fill(self.test.patterns.time, item.name) for item in absent]
        spare = [
            slot for slot in self.slots if slot not in used and slot not in Names(self._responses.values())
        ]
        near = respelling_hint(wanted[0], spare) or suggestion(wanted[0], spare)
        return InputError(
            f"{self.table.name}: there is no time column {listing(wanted)}.{near} Name each item's time "
            "column in the item table's `time` (the same one for items on one page) or in "
            "`test.patterns.time`; leave out what is no item with `test.exclude`."
        )
