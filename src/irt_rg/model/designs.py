"""Design matrices from the features and covariates that the settings name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.formula import formula_columns, is_formula
from irt_rg.config.model import FEATURE_SETTINGS, ModelSettings
from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.data.limits import require_memory
from irt_rg.data.names import Names, naturally_sorted
from irt_rg.data.values import cell_text
from irt_rg.errors import InputError
from irt_rg.model.cells import Cells
from irt_rg.model.formulas import evaluate, parse
from irt_rg.model.rank import dependence, spans_constant
from irt_rg.text import listing, quoted, suggestion


@dataclass(frozen=True, eq=False)
class Grouping:
    """The `(1|column)` of a formula: a normal random effect for each level."""

    column: str
    levels: tuple[str, ...]  # those of the calibration
    index: NDArray[np.intp]  # each row's level; NONE for one that the calibration lacks


@dataclass(frozen=True, eq=False)
class Design:
    names: tuple[str, ...]
    matrix: NDArray[np.float64]  # a column for each name
    groupings: tuple[Grouping, ...] = ()


@dataclass(frozen=True, eq=False)
class _Rows:
    """The columns that a formula may use, and how to speak of one of their rows."""

    columns: Mapping[str, Callable[[], pd.Series]]  # made only when named, as cells can be millions
    count: int
    describe: Callable[[int], str]


def item_design(data: Dataset, settings: ModelSettings, parameter: str) -> Design:
    """The features of `parameter`: a row for each item, or for beta each page (the mean of its items)."""
    key = FEATURE_SETTINGS[parameter][0]
    features, setting = getattr(settings, key), f"model.{key}"
    if is_formula(features):
        rows = _table_rows(data.item_table, "item", data.test.items)
        table, source = _formula_table(features, setting, rows, rows), f"`{setting}`"
    elif parameter in data.features:
        table, source = data.features[parameter], f"{features} (`{setting}`)"
    else:
        raise InputError(f"`{setting}`: the matrix {features} was not read with these data.")
    design = _design(table.groupby(data.test.item_page).mean() if parameter == "beta" else table)
    _require_full_rank(design, source, "pages" if parameter == "beta" else "items")
    if settings.intercept and not spans_constant(design.matrix):
        reason = {"b": "ability has mean 0", "beta": "speed has mean 0", "a": "ability has variance 1"}[
            parameter
        ]
        raise InputError(
            f"{source}: no combination of the features is constant. Since {reason}, the lack of an intercept "
            "would bias every effect. Add a column of ones, or set `model.intercept: false` if you mean it."
        )
    return design


def new_item_design(table: pd.DataFrame, reference: Dataset, settings: ModelSettings) -> Design:
    """The features of difficulty for the items that index `table`, coded as for those of `reference`."""
    rows = _table_rows(table, "new item", list(table.index))
    if settings.features and is_formula(settings.features):
        known = _table_rows(reference.item_table, "item", reference.test.items)
        return _design(_formula_table(settings.features, "model.features", rows, known))
    matrix = reference.features["b"]
    names, given = list(map(str, matrix)), Names(map(str, table))
    ones = {name: 1.0 for name in names if (matrix[name] == 1).all() and name not in given}
    rows = _table_rows(table.assign(**ones), "new item", list(table.index))
    return _design(_coded(names, "model.features", rows, matrix))


def person_design(data: Dataset, formula: str, reference: Dataset) -> Design:
    """A row for each person and no intercept, with categories coded as in `reference`."""
    rows = _table_rows(data.person_table, "person", data.persons)
    known = rows if reference is data else _table_rows(reference.person_table, "person", reference.persons)
    return _covariate_design(
        formula, "model.person_covariates", rows, known, "persons" if reference is data else None
    )


def guess_design(data: Dataset, cells: Cells, formula: str, reference: Dataset) -> Design:
    """A row for each cell and no intercept, from person, item and response columns."""
    rows = _cell_rows(data, cells.person, cells.item)
    # Transforms such as `scale` are fitted to the scored cells, which are the same with and without times.
    same = reference is data and (cells.score != MISSING).all()
    known = rows if same else _cell_rows(reference, *np.nonzero(reference.scores != MISSING))
    return _covariate_design(
        formula, "model.guess_covariates", rows, known, "responses" if reference is data else None
    )


def _design(table: pd.DataFrame) -> Design:
    return Design(tuple(map(str, table.columns)), np.ascontiguousarray(table.to_numpy(float)))


def _covariate_design(
    formula: str, setting: str, rows: _Rows, known: _Rows, check_over: str | None
) -> Design:
    table = _formula_table(formula, setting, rows, known)
    if list(table.columns[:1]) != ["intercept"] or table.shape[1] == 1:
        raise InputError(
            f"`{setting}`: name at least one covariate, and keep the intercept: it is the model's own mean, "
            "and each effect is a difference from it."
        )
    if check_over:
        _require_full_rank(_design(table), f"`{setting}`", check_over)
    return _design(table.iloc[:, 1:])


def _require_full_rank(design: Design, source: str, rows: str) -> None:
    if not design.names:
        raise InputError(f"{source}: there is no feature.")
    faults = [
        f"{quoted(design.names[column])} is "
        + (f"a combination of {listing([design.names[k] for k in others], 12)}" if others else "0 throughout")
        for column, others in dependence(design.matrix)
    ]
    if faults:
        raise InputError(
            f"{source}: the design is rank-deficient, so the effects cannot be told apart. Over the "
            f"{len(design.matrix):,} {rows}, {'; '.join(faults[:6])}{'; and more' if faults[6:] else ''}. "
            "Remove one column of each such set."
        )


def _table_rows(table: pd.DataFrame, unit: str, names: Sequence[str]) -> _Rows:
    columns = {str(name): column.reset_index(drop=True).copy for name, column in table.items()}
    return _Rows(columns, len(names), lambda row: f"{unit} {quoted(names[row])}")


def _cell_rows(data: Dataset, person: NDArray, item: NDArray) -> _Rows:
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
    return _Rows(
        columns,
        len(person),
        lambda row: (
            f"person {quoted(data.persons[person[row]])} on item {quoted(data.test.items[item[row]])}"
        ),
    )


def _formula_table(formula: str, setting: str, rows: _Rows, known: _Rows) -> pd.DataFrame:
    parse(formula, setting)
    names = formula_columns(formula)
    reference = _coded(names, setting, known, None)
    table = evaluate(
        formula, setting, reference if rows is known else _coded(names, setting, rows, reference), reference
    )
    for name, column in table.items():
        if not (finite := np.isfinite(column.to_numpy())).all():
            row = rows.describe(int(np.argmin(finite)))
            raise InputError(f"`{setting}`: {quoted(name)} is not a finite number for {row}.")
    return table


def _coded(names: list[str], setting: str, rows: _Rows, reference: pd.DataFrame | None) -> pd.DataFrame:
    """The named columns, complete, as floats or categories: those that occur, or those of `reference`."""
    available = list(rows.columns)
    known, table = Names(available), {}
    for name in names:
        if (position := known.find(name)) is None:
            near = suggestion(name, available) or (
                f" The columns are {listing(available)}." if available else ""
            )
            raise InputError(f"`{setting}`: there is no column {quoted(name)}.{near}")
        values = _typed(rows.columns[available[position]]())
        if (blank := values.isna().to_numpy()).any():
            raise InputError(
                f"`{setting}`: {quoted(name)} is missing for {rows.describe(int(np.argmax(blank)))} "
                f"({blank.sum():,} in all). Fill in the values, or remove those rows from the data."
            )
        if reference is not None:
            values = _like(values, reference[name], f"`{setting}`: {quoted(name)}", rows)
        elif values.dtype == "category":
            values = values.cat.remove_unused_categories()
            levels = len(values.cat.categories)
            require_memory(
                24 * levels * rows.count, f"`{setting}`: coding {levels:,} categories of {quoted(name)}"
            )
            if levels == 1:
                raise InputError(f"`{setting}`: {quoted(name)} is {quoted(values[0])} throughout. Remove it.")
        table[name] = values
    return pd.DataFrame(table, index=pd.RangeIndex(rows.count))


def _typed(values: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(values.dtype):
        return values.astype(float)
    return _as_categories(values)


def _as_categories(values: pd.Series) -> pd.Series:
    categories = values.astype("category")
    levels = [cell_text(level) for level in categories.cat.categories]
    categories = categories.cat.rename_categories(levels)
    return (
        categories
        if values.dtype == "category"
        else categories.cat.reorder_categories(naturally_sorted(levels))
    )


def _like(values: pd.Series, reference: pd.Series, what: str, rows: _Rows) -> pd.Series:
    if reference.dtype != "category":
        if values.dtype == "category":
            raise InputError(
                f"{what} was a number in the calibration, but holds {listing(values.cat.categories)}."
            )
        return values
    values, levels = _as_categories(values), list(reference.cat.categories)
    known = Names(levels)
    found = [known.find(level) for level in values.cat.categories]
    codes = np.array([-1 if position is None else position for position in found])[values.cat.codes]
    if (codes < 0).any():
        row = int(np.argmin(codes))
        raise InputError(
            f"{what} is {quoted(values[row])} for {rows.describe(row)}, but effects were estimated only for "
            f"{listing(levels)}."
        )
    return pd.Series(pd.Categorical.from_codes(codes, reference.cat.categories))
