"""Delimited text as people save it: any separator, a title above the header, blank rows."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from irt_rg.errors import InputError

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
SAMPLE_ROWS = 60
COMMON_BLANKS = ["", "NA", "."]  # only a short cut: every other marker is found after parsing


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: list[str]  # "" for a column with no name
    header_row: int  # counted from 1, as a spreadsheet shows it
    decimal_commas: bool


def find_layout(content: bytes, source: str) -> Layout:
    samples = {mark: list(islice(_rows(content, mark, source), SAMPLE_ROWS)) for mark in DELIMITERS}
    if not any(map(_filled, samples[","])):
        raise InputError(f"{source}: this file is empty.")
    delimiter = max(DELIMITERS, key=lambda mark: _regularity(samples[mark], mark))
    rows = samples[delimiter]
    position, header = _find_header(rows)
    cells = (cell.strip() for row in rows[position + 1 :] for cell in row)
    decimal_commas = delimiter == ";" and any(re.fullmatch(r"-?[0-9]+,[0-9]+", cell) for cell in cells)
    return Layout(delimiter, [name.strip() for name in header], position + 1, decimal_commas)


def parse(content: bytes, layout: Layout, text: Collection[int], plain: bool, source: str) -> pd.DataFrame:
    """The rows below the header, indexed by row number, with columns by position; empty lines are dropped.

    The columns in `text` keep their text. If `plain`, the others are numbers where they all read as such.
    """
    widths = _checked_widths(content, layout, source)
    if not widths.any():
        raise InputError(f"{source}: there are no rows below the header.")
    columns = range(max(widths.max(), len(layout.header)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # a mixed column is converted cell by cell
        try:
            frame = pd.read_csv(
                io.BytesIO(content),
                sep=layout.delimiter,
                header=None,
                names=columns,
                index_col=False,
                skiprows=layout.header_row,
                skip_blank_lines=False,
                skipinitialspace=True,
                dtype={column: "category" for column in columns if column in text or not plain},
                keep_default_na=False,
                na_values={column: COMMON_BLANKS for column in columns if plain and column not in text},
                decimal="," if layout.decimal_commas else ".",
                float_precision="round_trip",
            )
        except pd.errors.ParserError as error:
            raise InputError(
                f"{source}: {str(error).strip()}. Look for an unclosed quotation mark."
            ) from None
    if len(frame) != len(widths):
        raise InputError(f"{source}: its rows cannot be told apart. Look for an unclosed quotation mark.")
    frame.index = pd.RangeIndex(layout.header_row + 1, layout.header_row + 1 + len(frame))
    return frame if widths.all() else frame[widths > 0]


def _reader(content: bytes, delimiter: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _rows(content: bytes, delimiter: str, source: str) -> Iterator[list[str]]:
    try:
        yield from _reader(content, delimiter)
    except csv.Error:  # a cell too long to be one: this is the wrong delimiter, or `parse` will say so
        return


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_comment(row: list[str]) -> bool:
    return re.match(r"#\s*[^\W\d]|sep=", row[0]) is not None


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row (of equally common ones, the last), and how many rows have it."""
    widths = Counter(len(row) for row in reversed(rows) if _filled(row))
    return widths.most_common(1)[0] if widths else (0, 0)


def _regularity(rows: list[list[str]], delimiter: str) -> tuple[bool, int, bool]:
    """How well a delimiter splits the rows. Decimal commas split the data evenly too, but not the header."""
    width, agreeing = _usual_width(rows)
    if delimiter == " ":  # text has spaces too, so they separate columns only as a last resort
        return (
            False,
            agreeing if width > 1 and agreeing >= sum(map(bool, rows)) - 1 > 0 and _splits(rows) else 0,
            False,
        )
    return width > 1, agreeing if width > 1 else 1, delimiter != "," if width > 1 else delimiter == ","


def _splits(rows: list[list[str]]) -> bool:
    return len(next(row for row in rows if _filled(row))) > 1


def _find_header(rows: list[list[str]]) -> tuple[int, list[str]]:
    """The first row that spans the table; the rows above it are a title."""
    width, _ = _usual_width(rows)
    used = len(
        {column for row in rows if len(row) == width for column, cell in enumerate(row) if cell.strip()}
    )
    written = [(position, row) for position, row in enumerate(rows) if _filled(row)]
    for (position, row), (_, below) in zip(written, [*written[1:], (0, [])], strict=True):
        if _is_comment(row) and (len(row) != width or _filled(row) < used):
            continue
        if len(row) == width - 1 and _filled(row) == len(row) > 1 and below[:1] == ["1"]:
            return position, ["", *row]  # R's write.table gives its row names no header
        unnamed_first = not row[0].strip() and _filled(row) == used - 1
        if unnamed_first or (_filled(row) > used / 2 and (len(row) >= used or not _is_header(below, used))):
            return position, row
    return written[0]


def _is_header(row: list[str], used: int) -> bool:
    return _filled(row) >= used and not any(re.fullmatch(r"[-0-9.,\s]+", cell) for cell in row)


def _checked_widths(content: bytes, layout: Layout, source: str) -> np.ndarray:
    """The number of cells in each row below the header. pandas would pad a short row without a word."""
    try:
        widths = np.fromiter(map(len, _reader(content, layout.delimiter)), np.int32)[layout.header_row :]
    except csv.Error as error:
        raise InputError(f"{source}: {error}. Look for an unclosed quotation mark.") from None
    named = max(column for column, name in enumerate(layout.header) if name) + 1
    odd = (widths != len(layout.header)) & (widths > 0)
    if odd.any():
        rows = islice(_reader(content, layout.delimiter), layout.header_row, None)
        for position, row in enumerate(rows):
            if not odd[position]:
                continue
            if not _filled(row):
                widths[position] = 0 if len(row) < named else len(row)
            elif len(row) < named or _filled(row[named:]):
                raise InputError(
                    f"{source}, row {layout.header_row + position + 1}: this row has {len(row)} cells, and the "
                    f"header in row {layout.header_row} has {named}, separated by {DELIMITERS[layout.delimiter]}. "
                    "Give every row a cell for each column, quote text and numbers that hold the separator, "
                    "and remove any notes below the table."
                )
    return widths
