"""Result tables as CSV files in which a spreadsheet finds no formula.

Text that starts with = + - or @, and is not a plain number, is written after an apostrophe. So is text that
already starts with apostrophes before one of these, which makes the rule reversible: to join a result to your
own data, remove one leading apostrophe from the cells that match `^'+\\s*[=+@-]`.
"""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

ROWS_AT_ONCE = 20_000

_FORMULA = re.compile(r"'*\s*[=+@-]")
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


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
    columns = [_formatter(column, float_format) for _, column in frame.items()]
    with Path(path).open("a" if append else "w", encoding="utf-8", newline="") as file:
        if file.tell() == 0:
            file.write(",".join(_cell(name) for name in frame.columns) + "\n")
        for start in range(0, len(frame), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            file.write("\n".join(map(",".join, zip(*(cells(rows) for cells in columns), strict=True))) + "\n")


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


def _cell(value: object) -> str:
    text = str(value) if isinstance(value, float) else escape(str(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _formatter(column: pd.Series, float_format: str | None) -> Callable[[slice], list[str]]:
    """A function from rows to their cells; several times faster than `DataFrame.to_csv`."""
    if not pd.api.types.is_float_dtype(column.dtype):
        codes, distinct = pd.factorize(column)
        cells = np.array([*map(_cell, distinct.tolist()), ""], object)  # a missing value's code is -1
        return lambda rows: cells[codes[rows]].tolist()
    values = column.to_numpy(float, na_value=np.nan)
    if float_format is None and column.dtype == np.float32:
        float_format = "%.7g"
    spell: Callable[[float], str] = float_format.__mod__ if float_format else repr

    def numbers(rows: slice) -> list[str]:
        known = ~np.isnan(values[rows])
        spelled = np.full(len(known), "", object)
        spelled[known] = list(map(spell, values[rows][known].tolist()))
        return spelled.tolist()

    return numbers
