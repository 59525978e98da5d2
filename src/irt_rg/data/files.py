"""From a file of any supported kind to delimited text or a frame."""

import csv
import gzip
import hashlib
import io
import json
import re
import zipfile
import zlib
from pathlib import Path

import pandas as pd

from irt_rg.data.limits import check_file_size
from irt_rg.errors import InputError
from irt_rg.text import fold, listing, quoted

GZIP, ZIP, OLD_EXCEL, SPSS = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"$FL"
# Programs that do not calculate save a formula with no result. An empty text result is marked t="str".
UNCALCULATED = re.compile(rb'<c r="([A-Z]+[0-9]+)"(?: s="[0-9]+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
MERGED_ROWS = re.compile(rb'mergeCell ref="[A-Z]+([0-9]+):[A-Z]+(?!\1")[0-9]')


def read_file(path: str, encoding: str | None, notes: list[str]) -> tuple[bytes | pd.DataFrame, str]:
    """A file's table, as delimited UTF-8 text or a frame, and its hash. `book.xlsx#Times` names a sheet."""
    file, sheet = path, ""
    if (named := re.fullmatch(r"(.*\.xls[xm])#(.+)", path, re.IGNORECASE)) and not Path(path).exists():
        file, sheet = named.groups()
    try:
        check_file_size(path, Path(file).stat().st_size)
        content = Path(file).read_bytes()
    except OSError as error:
        raise InputError(
            f"{path}: cannot read this file ({error.strerror}). A config's paths are relative to the config."
        ) from None
    digest = hashlib.sha256(content).hexdigest()
    if content.startswith(GZIP):
        content = _gunzip(content, path)
    if content.startswith(OLD_EXCEL):
        raise InputError(f"{path}: this is an .xls or password-protected workbook. Save it as .xlsx or CSV.")
    if content.startswith(SPSS):
        return _read_spss(content, path, encoding), digest
    if content.startswith(ZIP):
        return _workbook_as_text(content, path, sheet, notes).encode(), digest
    return _decode(content, path, encoding).encode(), digest


def _decode(content: bytes, source: str, encoding: str | None) -> str:
    # Unless the user names one, the standard library picks among the Unicode encodings, by byte-order mark.
    encoding = encoding or json.detect_encoding(content)
    advice = (
        "Save it as UTF-8, or name its encoding in the config: `data.encoding: cp1252` for Western "
        "European Windows, cp932 for Japanese, gbk for Chinese."
    )
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{source}, row {line}: this is not {encoding} text. {advice}") from None
    if "\0" in text:
        raise InputError(f"{source}: this is not a table in {encoding} text, xlsx or SPSS format. {advice}")
    return text.removeprefix("\ufeff").removesuffix("\x1a")


def _gunzip(content: bytes, source: str) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(content)) as file:
            while chunk := file.read(2**24):
                unpacked.write(chunk)
                check_file_size(source, unpacked.tell())
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{source}: this gzip file is damaged ({error}). Copy or pack it again.") from None
    return unpacked.getvalue()


def _workbook_as_text(content: bytes, source: str, name: str, notes: list[str]) -> str:
    """A sheet as text, so that titles and blank rows are handled once. By default, the first with a table."""
    import openpyxl

    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        check_file_size(source, sum(part.file_size for part in archive.filelist))
        merged = False
        for part in map(archive.read, archive.filelist):
            merged = merged or MERGED_ROWS.search(part) is not None
            if b"</f>" in part and (formula := UNCALCULATED.search(part)):
                raise InputError(
                    f"{source}, cell {formula[1].decode()}: this formula was saved without its result. "
                    "Open the workbook in a spreadsheet and save it again."
                )
        # The read-only mode needs far less memory, but does not see merged cells.
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=not merged, data_only=True)
        sheets = [
            sheet
            for sheet in book
            if (fold(sheet.title) == fold(name) if name else sheet.sheet_state == "visible")
        ]
        if not sheets:
            raise InputError(f"{source}: there is no such sheet. It has {listing(book.sheetnames)}.")
        for sheet in sheets:
            if not merged:
                sheet.reset_dimensions()  # some writers record them wrongly, which would cut the table short
            rows = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
            for cells in sheet.merged_cells.ranges if merged else ():
                for row in rows[cells.min_row : cells.max_row]:  # as a testlet's name beside its items
                    row[cells.min_col - 1] = rows[cells.min_row - 1][cells.min_col - 1]
            if sum(sum(map(bool, row)) > 1 for row in rows) > 1:
                break
    except InputError:
        raise
    except Exception as error:  # openpyxl has no exception of its own for a damaged workbook
        raise InputError(
            f"{source}: this is not a readable .xlsx workbook ({error}). Save it as CSV."
        ) from None
    if len(sheets) > 1:
        notes.append(f"{source}: read the sheet {quoted(sheet.title)}. For another, end the path with #NAME.")
    width, text = max(map(len, rows), default=0), io.StringIO()
    padded = (row + [""] * (width - len(row)) if any(row) else [] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(padded)
    return text.getvalue()


def _shown(cell: object) -> str:
    """A cell's value, with the leading zeros that a format such as 0000 shows."""
    value, zeros = getattr(cell, "value", None), getattr(cell, "number_format", None) or ""
    if value is None:
        return ""
    return str(value).zfill(len(zeros)) if type(value) is int and set(zeros) == {"0"} else str(value)


def _read_spss(content: bytes, source: str, encoding: str | None) -> pd.DataFrame:
    try:
        import pyreadstat
    except ImportError:
        raise InputError(f"{source}: reading SPSS files needs an extra: pip install 'irt-rg[spss]'") from None
    try:
        frame: pd.DataFrame = pyreadstat.read_sav(io.BytesIO(content), encoding=encoding)[0]
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"{source}: this is not a readable SPSS file ({error}).") from None
    return frame
