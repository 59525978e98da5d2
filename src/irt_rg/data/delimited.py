"""Delimited text as people save it: any separator, a title above the header, blank rows."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice, repeat

import numpy as np
import pandas as pd

from irt_rg.data.limits import MAX_COLUMNS
from irt_rg.data.values import decimal_marks
from irt_rg.errors import InputError
from irt_rg.text import counted

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
SAMPLE_ROWS = 60
SAMPLE_BYTES = 20_000_000
COMMON_BLANKS = ["", "NA", "."]  # only a short cut: every other marker is found after parsing


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: list[str]  # "" for a column with no name
    header_row: int  # counted from 1, as a spreadsheet shows it
    decimal: str | None  # None where the first rows leave it open


def find_layout(content: bytes, source: str) -> Layout:
    start = content[:SAMPLE_BYTES].decode(errors="ignore")
    lines = list(islice(filter(str.strip, io.StringIO(start)), SAMPLE_ROWS))
    if max((line.count(mark) for line in lines for mark in ",;\t|"), default=0) > MAX_COLUMNS:
        raise InputError(f"{source}: a row is over the limit of {MAX_COLUMNS:,} columns.")
    delimiter = _find_delimiter(lines)
    rows = list(islice(_rows(start.encode(), delimiter), SAMPLE_ROWS))
    if not any(map(_filled, rows)):
        raise InputError(f"{source}: this file is empty.")
    position, header = _find_header(rows)
    decimal = _find_decimal(rows[position + 1 :], delimiter, content)
    return Layout(delimiter, [name.strip() for name in header], position + 1, decimal)


def parse(content: bytes, layout: Layout, text: Collection[int], source: str) -> pd.DataFrame:
    """The rows below the header, indexed by row number, with columns by position; empty lines are dropped.

    The columns in `text` keep their text. The others are numbers where all their cells read as such.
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
                dtype=dict.fromkeys(text, object),  # not "category", which would read 0007 as 7
                keep_default_na=False,
                na_values={column: COMMON_BLANKS for column in columns if column not in text},  # type: ignore[misc]
                decimal=layout.decimal or ".",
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


def _rows(content: bytes, delimiter: str) -> Iterator[list[str]]:
    try:
        yield from _reader(content, delimiter)
    except csv.Error:  # a cell too long to be one: this is the wrong delimiter, or `parse` will say so
        return


def _filled(row: list[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def _is_comment(row: list[str]) -> bool:
    return re.match(r"#\s*[^\W\d]|sep=", row[0]) is not None


def _find_delimiter(lines: list[str]) -> str:
    """Text has spaces, so they are the last resort."""
    body = lines[len(lines) // 2 :]  # below any title
    marks = [mark for mark in ",;\t|" if sum(mark in line for line in body) > len(body) / 2]
    if len(marks) < 2:
        return marks[0] if marks else " " if all(" " in line.strip() for line in lines) else ","
    import clevercsv  # slow to import; csv.Sniffer fails on a title or a blank row

    dialect = clevercsv.Sniffer().sniff("".join(lines), marks)
    return (dialect and dialect.delimiter) or ","


def _find_decimal(rows: list[list[str]], delimiter: str, content: bytes) -> str | None:
    """Unless commas separate the cells they may be decimal, and a point may then group thousands."""
    if delimiter == ",":
        return "."
    cells = [(column, cell.strip()) for row in rows for column, cell in enumerate(row)]
    marked = [(column, cell) for column, cell in cells if re.fullmatch(r"-?[0-9]+[.,][0-9.,]+", cell)]
    evidence = decimal_marks(cell for _, cell in marked)
    if delimiter == ";":  # these go with decimal commas
        if any("," in cell for _, cell in marked):
            return ","
        return None if not evidence and re.search(rb"\.[0-9]{3}(?![0-9])", content) else "."
    if evidence:
        return "." if "." in evidence else ","
    pointed = {column for column, cell in marked if "." in cell}
    # Whoever writes 37.150 with three decimals would not write a bare 902 beside it.
    return (
        None if any(column in pointed and re.fullmatch("[0-9]{3}", cell) for column, cell in cells) else "."
    )


def _find_header(rows: list[list[str]]) -> tuple[int, list[str]]:
    """The first row that spans the table; the rows above it are a title."""
    [(width, _)] = Counter(len(row) for row in reversed(rows) if _filled(row)).most_common(1)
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


def _widths(content: bytes, layout: Layout, source: str) -> np.ndarray:
    if b'"' not in content and b"\n\n" not in content and layout.delimiter != " ":
        # With no quoted cell and no empty line, counting is enough, and faster than parsing.
        marks = map(bytes.count, io.BytesIO(content), repeat(layout.delimiter.encode()))
        return np.fromiter(marks, np.int32) + 1
    try:
        return np.fromiter(map(len, _reader(content, layout.delimiter)), np.int32)
    except csv.Error as error:
        raise InputError(f"{source}: {error}. Look for an unclosed quotation mark.") from None


def _checked_widths(content: bytes, layout: Layout, source: str) -> np.ndarray:
    """The number of cells in each row below the header. pandas would pad a short row without a word."""
    widths = _widths(content, layout, source)[layout.header_row :]
    named = max(column for column, name in enumerate(layout.header) if name) + 1
    odd = (widths != len(layout.header)) & (widths > 0)
    if odd.any():
        rows = islice(_rows(content, layout.delimiter), layout.header_row, None)
        for position, row in enumerate(rows):
            if not odd[position]:
                continue
            if not _filled(row):
                widths[position] = 0 if len(row) < named else len(row)
            elif len(row) < named or _filled(row[named:]):
                raise InputError(
                    f"{source}, row {layout.header_row + position + 1}: this row has "
                    f"{counted(len(row), 'cell')}, and the header in row {layout.header_row} has {named}, "
                    f"separated by {DELIMITERS[layout.delimiter]}. Give every row a cell for each column, "
                    "quote text and numbers that hold the separator, and remove any notes below the table."
                )
    return widths
