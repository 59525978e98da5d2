"""Columns that describe a fit's persons, from the fit itself or from a file that it never saw."""

from fnmatch import fnmatchcase

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.data import DataSettings
from irt_rg.data.dataset import Dataset
from irt_rg.data.names import lookalikes
from irt_rg.data.sheet import constant_within, match_persons, person_column
from irt_rg.data.table import Source, Table
from irt_rg.errors import InputError
from irt_rg.text import counted, fold, listing, quoted, suggestion


class PersonColumns:
    """The file may hold other persons too, and several rows for each. Its columns win over the fit's."""

    def __init__(self, data: Dataset, source: Source | None, labels: list[str]) -> None:
        """`labels` are the columns that name things, so that 01 is not 1."""
        self.persons = list(data.persons)
        self.tables: list[tuple[Table, NDArray]] = []  # each with the person of every row, or -1
        if source is not None:
            reading = data.reading.get("data", {})
            settings = DataSettings(**{key: reading[key] for key in reading.keys() & {"encoding", "decimal"}})
            self._add(Table(source, "persons", settings, []), reading.get("person"), labels)
        kept = data.person_table.set_axis(pd.Index(self.persons, name="\0"))
        self._add(Table(kept, "fit's person", DataSettings(), []), "\0", labels)
        self._has_file = source is not None

    def _add(self, table: Table, id_column: str | None, labels: list[str]) -> None:
        column = table.find(id_column or "") or person_column(table)
        if column is None:
            raise InputError(
                f"{table.name}: there is no column of IDs. Name it {id_column or 'id'}, as in the fit's data."
            )
        table.load([column, *map(table.find, labels)])
        row_person, ids = table.coded(column)
        place = np.full(len(ids), -1)
        place[match_persons(self.persons, "the fit", ids, table.name, spare=True)] = range(len(self.persons))
        self.tables.append((table, place[row_person]))

    def labels(self, name: str, option: str) -> tuple[NDArray[np.intp], tuple[str, ...]]:
        """Each person's category, or -1 for a blank, and the categories in order."""
        table, rows, column = self._find(name, option)
        texts = [text for text in table.coded(column)[1] if not table.is_blank(text)]
        if pair := lookalikes(texts):
            raise InputError(
                f"{table.name}: {quoted(column)} has the categories {listing(pair)}, which differ only in "
                "letter case or spacing. Respell one."
            )
        values = table.covariate(column, levels=())
        values = self._by_person(values, table, rows, column).cat.remove_unused_categories()
        return np.asarray(values.cat.codes, np.intp), tuple(values.cat.categories)

    def weights(self, name: str, option: str, needed: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Numbers from 0, which the `needed` persons must have. The others get 0."""
        table, rows, column = self._find(name, option)
        values = self._by_person(pd.Series(table.numbers(column)), table, rows, column).to_numpy(float)
        if len(faulty := np.flatnonzero(needed & ~(values >= 0))):
            raise InputError(
                f"{table.name}: the weight {quoted(column)} is blank or negative for "
                f"{counted(len(faulty), 'person')}: {listing(self.persons[k] for k in faulty)}. "
                "Give a weight of 0 to leave a person out."
            )
        return np.where(needed, values, 0)

    def matching(self, pattern: str) -> list[str]:
        """The columns that fit a pattern with * and ?, or that start with a plain one."""
        pattern = fold(pattern) + "*" * (not set(pattern) & set("*?["))
        table = self.tables[0][0]
        columns = [column for column in table.columns if fnmatchcase(fold(column), pattern)]
        table.fetch(columns)
        return columns

    def _find(self, name: str, option: str) -> tuple[Table, NDArray, str]:
        for table, rows in self.tables:
            if column := table.find(name):
                return table, rows, column
        if not self._has_file:
            raise InputError(
                f"{option}: the fit has no column {quoted(name)}, since it keeps only those that its model "
                "uses. Give --persons, a file with the IDs and that column; the responses file will do."
            )
        table = self.tables[0][0]
        near = suggestion(name, table.columns) or f" It has {listing(table.columns)}."
        raise InputError(f"{table.name}: there is no column {quoted(name)} (see {option}).{near}")

    def _by_person(self, values: pd.Series, table: Table, rows: NDArray, column: str) -> pd.Series:
        if (found := constant_within(values, rows, len(self.persons))) is None:
            raise InputError(f"{table.name}: {quoted(column)} differs between the rows of one person.")
        return found
