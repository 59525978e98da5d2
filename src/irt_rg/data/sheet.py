"""What wide and long data files have in common: persons, and a place for each item's answers and times."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.structure import PLACEHOLDER, TestSettings
from irt_rg.data.items import Item, counts_rows
from irt_rg.data.names import Names, respelling_hint
from irt_rg.data.scores import Answers
from irt_rg.data.table import Table
from irt_rg.errors import InputError
from irt_rg.text import counted, listing, quoted

IF_DUPLICATE = (
    "If these are different persons, as where IDs start again in each school, give each an ID of their own "
    "(school and number together). If they are attempts by one person, choose one with `data.keep_rows`."
)


class Sheet(ABC):
    """A data file. Its slots are the columns of a wide file, or the item names of a long one."""

    slots: list[str]
    persons: list[str]  # in the file's order; known after `load`
    row_person: NDArray[np.intp]
    unused: Sequence[str] = ()  # known after `check_unused`

    def __init__(self, table: Table, test: TestSettings, has_item_table: bool) -> None:
        self.table, self.test, self.has_item_table = table, test, has_item_table
        self.person_column = person_column(table)

    @abstractmethod
    def item_names(self, covariates: Collection[str]) -> list[str]:
        """The items, where no item table lists them."""

    @abstractmethod
    def response_slot(self, item: Item) -> str | None: ...

    @abstractmethod
    def load(self, items: list[Item], declared: list[Item], alone: bool) -> None:
        """Read the persons and the answers to `items`, which are among those `declared`.

        A file that is `alone` is matched to no other, so it needs no IDs.
        """

    @abstractmethod
    def answers(self, items: list[Item]) -> Iterator[Answers]: ...

    @abstractmethod
    def times(self, items: list[Item], own_file: bool) -> NDArray[np.float64] | None:
        """Persons x pages, in the file's unit. None if the file has no times and is not their `own_file`."""

    @abstractmethod
    def response_covariate(self, name: str, items: list[Item]) -> tuple[NDArray, tuple[str, ...]] | None:
        """Persons x items, and the levels if it has categories."""

    @abstractmethod
    def check_unused(self, declared: list[Item], covariates: Collection[str]) -> None:
        """Refuse, or note, what the file holds beyond the `declared` items."""

    def item_covariate(self, name: str, items: list[Item]) -> pd.Series | None:
        """A value for each item, if the file has such a column and it is constant within items."""
        return None

    def person_covariate(self, name: str) -> pd.Series | None:
        """A value for each person, if the file has such a column and it is constant within persons."""
        column = self.table.find(name)
        return (
            None
            if column is None
            else constant_within(self.table.covariate(column), self.row_person, len(self.persons))
        )


def person_column(table: Table) -> str | None:
    """The column of IDs; "" for unnamed row names, and None if there is neither."""
    found = [column for column in table.columns if column.casefold() in ("id", "person")]
    if named := table.settings.person:
        if not found and table.find(named) is None and table.row_labels == "" and table.layout is None:
            return ""  # a frame's index
        return table.require(named, "data.person")
    if len(found) > 1:
        raise InputError(
            f"{table.name}: both {listing(found)} could hold the IDs. Name one in `data.person`."
        )
    return found[0] if found else table.row_labels


def no_person_column(table: Table) -> InputError:
    return InputError(
        f"{table.name}: no column is named id or person, and persons are matched by ID, never by position. "
        f"Add such a column, or name it in `data.person`. The columns are {listing(table.columns)}."
    )


def unique_persons(table: Table, column: str | None, advice: str = IF_DUPLICATE) -> list[str] | None:
    """The IDs of a loaded table with a row for each person; None if it only has row numbers."""
    if column is None:
        return None
    persons = table.unique_names(column, "ID", advice)
    return None if not column and counts_rows(persons) else persons


def match_persons(
    persons: list[str], source: str, others: list[str], other_source: str, spare: bool
) -> NDArray[np.intp]:
    """The position of each of `persons` among `others`, which may hold `spare` ones."""
    if persons == others:
        return np.arange(len(persons))
    known = Names(others)
    found = np.array([-1 if (position := known.find(name)) is None else position for name in persons])
    uses = np.bincount(found[found >= 0], minlength=len(others))
    absent = [
        name
        for name, at in zip(persons, found, strict=True)
        if at < 0 or (uses[at] > 1 and others[at] != name)
    ]
    unclaimed = [others[at] for at in np.flatnonzero(uses == 0)]
    if absent:
        raise _unmatched(absent, source, unclaimed, other_source)
    if unclaimed and not spare:
        raise _unmatched(unclaimed, other_source, [], source)
    return found


def constant_within(values: pd.Series, group: NDArray[np.intp], groups: int) -> pd.Series | None:
    """The one known value of each group, or None if some group has several. Group -1 is ignored."""
    codes = pd.factorize(values)[0]
    rows = np.flatnonzero((codes >= 0) & (group >= 0))
    example = np.full(groups, -1)
    example[group[rows]] = rows
    if (codes[rows] != codes[example[group[rows]]]).any():
        return None
    return pd.Series(values.array.take(example, allow_fill=True))


def as_grid(
    values: pd.Series, shape: tuple[int, int], person: NDArray, item: NDArray
) -> tuple[NDArray, tuple[str, ...]]:
    has_levels = isinstance(values.dtype, pd.CategoricalDtype)
    grid = np.full(shape, np.nan, object if has_levels else float)
    grid[person, item] = values.to_numpy()
    return grid, tuple(values.cat.categories) if has_levels else ()


def fill(pattern: str | None, name: str) -> str:
    return pattern.replace(PLACEHOLDER, name) if pattern else name


def names_in(slots: Sequence[str], pattern: str | None) -> dict[str, str]:
    """The slots that fit `pattern`, each with the item that it names."""
    before, after = map(re.escape, (pattern or PLACEHOLDER).split(PLACEHOLDER))
    fits = re.compile(f"{before}(.+){after}", re.IGNORECASE | re.DOTALL)
    return {slot: match[1] for slot in slots if (match := fits.fullmatch(slot))}


def _unmatched(absent: list[str], source: str, others: list[str], other_source: str) -> InputError:
    instead = f" It has {listing(others, 3)}, which the other lacks." if others else ""
    hint = respelling_hint(absent[0], others) or f"{instead} Give each person a row in both; it may be empty."
    return InputError(
        f"{other_source}: unmatched IDs. It lacks {counted(len(absent), 'person')} of {source}: "
        f"{listing(absent)}.{hint}"
    )


def check_distinct(slots: dict[str, str], what: str, source: str) -> None:
    """Refuse two items, or two pages, that read one column."""
    owner: dict[str, str] = {}
    for name, slot in slots.items():
        if owner.setdefault(slot, name) != name:
            raise InputError(
                f"{source}: the {what} {quoted(owner[slot])} and {quoted(name)} would both be read from "
                f"{quoted(slot)}. Correct the item table."
            )
