"""Result tables as CSV files in which a spreadsheet finds no formula.

Text that starts with = + - or @, and is not a plain number, is written after an apostrophe. So is text that
already starts with apostrophes before one of these, which makes the rule reversible: to join a result to your
own data, remove one leading apostrophe from the cells that match `^'+\\s*[=+@-]`.
"""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

_FORMULA = re.compile(r"'*\s*[=+@-]")
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def escape(text: str) -> str:
    return "'" + text if _FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(
    frame: pd.DataFrame, path: str | Path, float_format: str | None = None, append: bool = False
) -> None:
    """Write `frame` as UTF-8, without its index; with `append`, add its rows to the file.

    Numbers are exact unless `float_format`, such as "%.6g", rounds them.
    """
    frame = frame.rename(columns=lambda name: escape(str(name)))
    texts = list(frame.columns)
    for position, (_, column) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(column.dtype):
            distinct = [value for value in column.unique().tolist() if isinstance(value, str)]
            texts += distinct
            if escaped := {text: safe for text in distinct if (safe := escape(text)) != text}:
                frame.isetitem(position, column.astype(object).replace(escaped).array)
    frame.to_csv(
        path,
        index=False,
        float_format=float_format,
        mode="a" if append else "w",
        header=not (append and Path(path).exists()),
        lineterminator="\n",
        compression=None,
        # Where a spreadsheet splits at semicolons or tabs, the rest of such a text would start a cell.
        quoting=csv.QUOTE_NONNUMERIC if re.search("[;\t\r]", "".join(texts)) else csv.QUOTE_MINIMAL,
    )


def read_csv(path: str | Path, text_columns: Iterable[str] = ()) -> pd.DataFrame:
    """A table that `write_csv` wrote. `text_columns` stay text, with "" for an empty cell."""
    text = {escape(name) for name in text_columns}
    header = pd.read_csv(path, nrows=0).columns
    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys(text, str),
        keep_default_na=False,
        na_values={name: [""] for name in header if name not in text},
        low_memory=False,
    )
    for name, column in frame.items():
        if pd.api.types.is_string_dtype(column.dtype):
            escaped = {value: unescape(value) for value in column.unique() if str(value).startswith("'")}
            frame[name] = column.replace(escaped) if escaped else column
    return frame.rename(columns=unescape)
