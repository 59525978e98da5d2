"""Design matrices from the features and covariates that the settings name."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.formula import grouping_columns, is_formula
from irt_rg.config.model import FEATURE_SETTINGS, ModelSettings
from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.data.names import Names
from irt_rg.errors import InputError
from irt_rg.model.cells import Cells
from irt_rg.model.columns import (
    Rows,
    as_categories,
    cell_rows,
    coded,
    formula_table,
    named_column,
    positions,
    table_rows,
)
from irt_rg.model.rank import dependence, spans_constant, spans_groups
from irt_rg.text import listing, quoted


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


def item_design(data: Dataset, settings: ModelSettings, parameter: str) -> Design:
    """The features of `parameter`: a row for each item, or for beta each page (the mean of its items)."""
    key = FEATURE_SETTINGS[parameter][0]
    features, setting = getattr(settings, key), f"model.{key}"
    groupings: tuple[Grouping, ...] = ()
    if is_formula(features):
        rows = table_rows(data.item_table, "item", data.test.items)
        table, source = formula_table(features, setting, rows, rows), f"`{setting}`"
        groupings = _groupings(features, setting, rows, rows)
    elif parameter in data.features:
        table, source = data.features[parameter], f"{features} (`{setting}`)"
    else:
        raise InputError(f"`{setting}`: the matrix {features} was not read with these data.")
    if parameter == "beta":
        table = table.groupby(data.test.item_page).mean()
        groupings = tuple(_by_page(grouping, data, setting) for grouping in groupings)
    design, unit = _design(table, groupings), "page" if parameter == "beta" else "item"
    _require_full_rank(design, source, f"{unit}s")
    _require_own_variance(
        design, setting, unit, f"Set `model.{FEATURE_SETTINGS[parameter][1]}: true` instead."
    )
    if settings.intercept and not spans_constant(design.matrix):
        reason = {"b": "ability has mean 0", "beta": "speed has mean 0", "a": "ability has variance 1"}[
            parameter
        ]
        raise InputError(
            f"{source}: no combination of the features is constant. Since {reason}, the lack of an intercept "
            "would bias every effect. Add a column of ones, or set `model.intercept: false` if you mean it."
        )
    return design


def with_page_sizes(data: Dataset, settings: ModelSettings) -> tuple[Dataset, ModelSettings]:
    """Add the size of a page to the time features, where they would otherwise take up its effect."""
    if not settings.time_features:
        return data, settings
    size, design = np.log(data.test.page_size), item_design(data, settings, "beta")
    columns = np.column_stack([np.ones(len(size)), design.matrix, size])
    if columns.shape[1] - 1 in dict(dependence(columns)):
        return data, settings
    added = {"log_items_on_page": size[data.test.item_page]}
    if not is_formula(settings.time_features):
        return replace(
            data, features=data.features | {"beta": data.features["beta"].assign(**added)}
        ), settings
    table = data.item_table.reindex(range(len(data.test.items))).assign(**added)
    formula = " + ".join([settings.time_features, *added])
    return replace(data, item_table=table), settings.model_copy(update={"time_features": formula})


def new_item_design(table: pd.DataFrame, reference: Dataset, settings: ModelSettings) -> Design:
    """The features of difficulty for the items that index `table`, coded as for those of `reference`."""
    rows = table_rows(table, "new item", list(table.index))
    if settings.features and is_formula(settings.features):
        known = table_rows(reference.item_table, "item", reference.test.items)
        coding = (settings.features, "model.features", rows, known)
        return _design(formula_table(*coding), _groupings(*coding, optional=True))
    matrix = reference.features["b"]
    names, given = list(map(str, matrix)), Names(map(str, table))
    ones = {name: 1.0 for name in names if (matrix[name] == 1).all() and name not in given}
    rows = table_rows(table.assign(**ones), "new item", list(table.index))
    return _design(coded(names, "model.features", rows, matrix))


def person_design(data: Dataset, formula: str, reference: Dataset) -> Design:
    """A row for each person and no intercept, with categories coded as in `reference`."""
    rows = table_rows(data.person_table, "person", data.persons)
    known = rows if reference is data else table_rows(reference.person_table, "person", reference.persons)
    setting = "model.person_covariates"
    design = _covariate_design(formula, setting, rows, known, "persons" if reference is data else None)
    design = replace(design, groupings=_groupings(formula, setting, rows, known))
    if reference is data:
        _require_own_variance(design, setting, "person", "Remove it.")
    return design


def guess_design(data: Dataset, cells: Cells, formula: str, reference: Dataset) -> Design:
    """A row for each cell and no intercept, from person, item and response columns.

    Its groupings are of persons, and their indices run over persons.
    """
    rows = cell_rows(data, cells.person, cells.item)
    # Transforms such as `scale` are fitted to the scored cells, which are the same with and without times.
    same = reference is data and (cells.score != MISSING).all()
    known = rows if same else cell_rows(reference, *np.nonzero(reference.scores != MISSING))
    setting = "model.guess_covariates"
    design = _covariate_design(formula, setting, rows, known, "responses" if reference is data else None)
    persons, calibrated = (table_rows(of.person_table, "person", of.persons) for of in (data, reference))
    groupings = _groupings(formula, setting, persons, calibrated)
    if reference is data:
        bare = Design((), np.empty((len(data.persons), 0)), groupings)
        _require_own_variance(bare, setting, "person", "Set `model.guessing: both` instead.")
    return replace(design, groupings=groupings)


def _design(table: pd.DataFrame, groupings: tuple[Grouping, ...] = ()) -> Design:
    return Design(tuple(map(str, table.columns)), np.ascontiguousarray(table.to_numpy(float)), groupings)


def _groupings(
    formula: str, setting: str, rows: Rows, known: Rows, optional: bool = False
) -> tuple[Grouping, ...]:
    """With `optional`, a row of `rows` that names no level is of a new one."""
    groupings = []
    for name in grouping_columns(formula):
        levels = tuple(
            as_categories(named_column(name, setting, known)).cat.remove_unused_categories().cat.categories
        )
        index = positions(named_column(name, setting, rows, complete=not optional), levels)
        groupings.append(Grouping(name, levels, index))
    return tuple(groupings)


def _by_page(grouping: Grouping, data: Dataset, setting: str) -> Grouping:
    page = data.test.item_page
    index = np.empty(len(data.test.pages), np.intp)
    index[page] = grouping.index
    if (mixed := index[page] != grouping.index).any():
        raise InputError(
            f"`{setting}`: the items of page {quoted(data.test.pages[page[mixed][0]])} share one time, so "
            f"they must share one {quoted(grouping.column)} too."
        )
    return replace(grouping, index=index)


def _require_own_variance(design: Design, setting: str, unit: str, instead: str) -> None:
    """Refuse a random effect that cannot be told from the fixed effects, the residual or another one."""
    for position, grouping in enumerate(design.groupings):
        term, count = f"`{setting}`: (1|{grouping.column})", len(grouping.levels)
        if count == 1:
            raise InputError(f"{term} has only the level {quoted(grouping.levels[0])}. Remove it.")
        if count == len(grouping.index):
            raise InputError(f"{term} has a level of its own for every {unit}. {instead}")
        for other in design.groupings[:position]:
            if count == len(other.levels) == len(np.unique(other.index * count + grouping.index)):
                raise InputError(f"{term} forms the same groups as (1|{other.column}). Remove one.")
        if spans_groups(design.matrix, grouping.index):
            raise InputError(
                f"{term} has nothing left to explain, as the other terms give each of its {count} levels "
                "a mean of its own. Remove it, or some of them."
            )


def _covariate_design(formula: str, setting: str, rows: Rows, known: Rows, check_over: str | None) -> Design:
    table = formula_table(formula, setting, rows, known)
    if list(table.columns[:1]) != ["intercept"] or (table.shape[1] == 1 and not grouping_columns(formula)):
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
