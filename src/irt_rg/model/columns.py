"""The columns that a formula names, as numbers or categories that are coded as in the calibration."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.formula import fixed_part, formula_columns
from irt_rg.data.dataset import NONE, Dataset
from irt_rg.data.names import Names, naturally_sorted
from irt_rg.data.values import cell_text, code
from irt_rg.errors import InputError
from irt_rg.model.formulas import evaluate, parse
from irt_rg.text import listing, quoted, suggestion


@dataclass(frozen=True, eq=False)
class Rows:
    """The columns that a formula may use, and how to speak of one of their rows."""

    columns: Mapping[str, Callable[[], pd.Series]]  # made only when named, as cells can be millions
    count: int
    describe: Callable[[int], str]


def table_rows(table: pd.DataFrame, unit: str, names: Sequence[str]) -> Rows:
    columns = {str(name): column.reset_index(drop=True).copy for name, column in table.items()}
    return Rows(columns, len(names), lambda row: f"{unit} {quoted(names[row])}")


def cell_rows(data: Dataset, person: NDArray, item: NDArray) -> Rows:
    def of_table(column: pd.Series, rows: NDArray) -> pd.Series:
        return pd.Series(_typed(column).array[rows])

    def of_responses(name: str) -> pd.Series:
        values = pd.Series(data.response_columns[name][person, item])
        return (
            values.astype(pd.CategoricalDtype(list(data.categories[name])))
            if name in data.categories
            else values
        )

    columns: dict[str, Callable[[], pd.Series]] = {}
    for table, rows in ((data.item_table, item), (data.person_table, person)):
        columns |= {str(name): partial(of_table, column, rows) for name, column in table.items()}
    columns |= {name: partial(of_responses, name) for name in data.response_columns}
    return Rows(
        columns,
        len(person),
        lambda row: (
            f"person {quoted(data.persons[person[row]])} on item {quoted(data.test.items[item[row]])}"
        ),
    )


def formula_table(formula: str, setting: str, rows: Rows, known: Rows) -> pd.DataFrame:
    formula = fixed_part(formula)
    parse(formula, setting)
    names = formula_columns(formula)
    reference = coded(names, setting, known, None)
    table = evaluate(
        formula, setting, reference if rows is known else coded(names, setting, rows, reference), reference
    )
    for name, column in table.items():
        if not (finite := np.isfinite(column.to_numpy())).all():
            row = rows.describe(int(np.argmin(finite)))
            raise InputError(f"`{setting}`: {quoted(name)} is not a finite number for {row}.")
    return table


def coded(names: list[str], setting: str, rows: Rows, reference: pd.DataFrame | None) -> pd.DataFrame:
    """The named columns, complete, as floats or categories: those that occur, or those of `reference`."""
    table = {}
    for name in names:
        values = named_column(name, setting, rows)
        if reference is not None:
            values = _like(values, reference[name], f"`{setting}`: {quoted(name)}", rows)
        elif values.dtype == "category":
            values = values.cat.remove_unused_categories()
            if len(values.cat.categories) == 1:
                raise InputError(f"`{setting}`: {quoted(name)} is {quoted(values[0])} throughout. Remove it.")
        table[name] = values
    return pd.DataFrame(table, index=pd.RangeIndex(rows.count))


def named_column(name: str, setting: str, rows: Rows, complete: bool = True) -> pd.Series:
    available = list(rows.columns)
    if (position := Names(available).find(name)) is None:
        near = suggestion(name, available) or (f" The columns are {listing(available)}." if available else "")
        raise InputError(f"`{setting}`: there is no column {quoted(name)}.{near}")
    values = _typed(rows.columns[available[position]]())
    if complete and (blank := values.isna().to_numpy()).any():
        raise InputError(
            f"`{setting}`: {quoted(name)} is missing for {rows.describe(int(np.argmax(blank)))} "
            f"({blank.sum():,} in all). Fill in the values, or remove those rows from the data."
        )
    return values


def positions(values: pd.Series, levels: Sequence[str]) -> NDArray[np.intp]:
    """Each value's place among `levels`, or NONE."""
    values, known = as_categories(values), Names(levels)
    # A column of whole numbers with blanks is often saved as 6.0.
    found = [known.find(level if level in known else code(level)) for level in values.cat.categories]
    # The spare last entry is the one that a blank's code of -1 indexes.
    return np.array([*(NONE if place is None else place for place in found), NONE], np.intp)[values.cat.codes]


def _typed(values: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(values.dtype):
        return values.astype(float)
    return as_categories(values)


def as_categories(values: pd.Series) -> pd.Series:
    categories = values.astype("category")
    levels = [cell_text(level) for level in categories.cat.categories]
    categories = categories.cat.rename_categories(levels)
    return (
        categories
        if values.dtype == "category"
        else categories.cat.reorder_categories(naturally_sorted(levels))
    )


def _like(values: pd.Series, reference: pd.Series, what: str, rows: Rows) -> pd.Series:
    if reference.dtype != "category":
        if values.dtype == "category":
            raise InputError(
                f"{what} was a number in the calibration, but holds {listing(values.cat.categories)}."
            )
        return values
    values, levels = as_categories(values), list(reference.cat.categories)
    codes = positions(values, levels)
    if (codes == NONE).any():
        row = int(np.argmin(codes))
        raise InputError(
            f"{what} is {quoted(values[row])} for {rows.describe(row)}, but effects were estimated only for "
            f"{listing(levels)}."
        )
    return pd.Series(pd.Categorical.from_codes(codes, reference.cat.categories))
