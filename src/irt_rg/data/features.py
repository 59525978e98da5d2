"""Feature matrices, and tables of new items."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from irt_rg.config.data import DataSettings
from irt_rg.data.items import item_column, load_item_names
from irt_rg.data.names import Names, respelling_hint
from irt_rg.data.table import Source, Table
from irt_rg.errors import InputError
from irt_rg.text import counted, listing, quoted


def read_features(
    table: Table, items: tuple[str, ...], declared: Names, *item_columns: str | None
) -> pd.DataFrame:
    """The numeric columns of `table`, with a row for each of `items`."""
    column = item_column(table, *item_columns)
    names = load_item_names(table, column)
    known = Names(names)
    if absent := [item for item in items if item not in known]:
        unknown = [name for name in names if name not in declared]
        instead = f" It has the unknown {listing(unknown)}." if unknown else ""
        raise InputError(
            f"{table.name}: there is no row for the item {listing(absent)}.{instead}"
            f"{respelling_hint(absent[0], names)} Every item needs its features."
        )
    if unknown := [name for name in names if name not in declared]:
        table.notes.append(
            f"{table.name}: {counted(len(unknown), 'item')} not in the test: {listing(unknown)}."
        )
    rows = np.array([known.find(item) for item in items])
    features = {}
    for feature in (name for name in table.columns if name != column):
        advice = "A feature matrix is numeric; for categories, use a formula over the item table."
        features[feature] = table.numbers(feature, advice=advice)[rows]
        if (blank := np.isnan(features[feature])).any():
            first = int(np.argmax(blank))
            raise InputError(
                f"{table.where(rows[first], feature)}: item {quoted(items[first])} has no value. Fill in "
                "the cell."
            )
    if not features:
        raise InputError(f"{table.name}: there is no feature. After `item`, give a column for each feature.")
    return pd.DataFrame(features)


def load_new_items(
    source: Source, settings: DataSettings | None = None, families: Collection[str] = ()
) -> pd.DataFrame:
    """A table of items that were not calibrated, indexed by their names. `families` are columns of labels."""
    settings = settings or DataSettings()
    as_text = {"categories": dict.fromkeys(families, ()) | settings.categories}
    table = Table(source, "new items", settings.model_copy(update=as_text), [])
    column = item_column(table, "item")
    if column in map(table.find, families):  # `item` is the template, so the first column names the clone
        column = table.columns[0]
    names = load_item_names(table, column)
    columns = {name: table.covariate(name) for name in table.columns if name != column}
    return pd.DataFrame(columns, index=range(len(names))).set_axis(pd.Index(names, name="item"))
