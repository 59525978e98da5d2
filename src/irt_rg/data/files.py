"""From a file of any supported kind to delimited text or a frame."""

import csv
import gzip
import io
import json
import zipfile
import zlib
from pathlib import Path

import pandas as pd

from irt_rg.data.limits import check_file_size
from irt_rg.errors import InputError

GZIP, ZIP, OLD_EXCEL, SPSS = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"$FL"


def read_bytes(path: str) -> bytes:
    try:
        check_file_size(path, Path(path).stat().st_size)
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(
            f"{path}: cannot read this file ({error.strerror}). A config's paths are relative to the config."
        ) from None


def unpack(content: bytes, source: str, encoding: str | None, notes: list[str]) -> bytes | pd.DataFrame:
    """The table in a file's `content`: delimited UTF-8 text, or a frame where the format has typed columns."""
    if content.startswith(GZIP):
        content = _gunzip(content, source)
    if content.startswith(OLD_EXCEL):
        raise InputError(
            f"{source}: this is an .xls or password-protected workbook. Save it as .xlsx or CSV."
        )
    if content.startswith(SPSS):
        return _read_spss(content, source, encoding)
    if content.startswith(ZIP):
        return _workbook_as_text(content, source, notes).encode()
    return _decode(content, source, encoding).encode()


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


def _workbook_as_text(content: bytes, source: str, notes: list[str]) -> str:
    """The first sheet that holds anything, as text, so that titles and blank rows are handled only once."""
    import openpyxl

    try:
        check_file_size(source, sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).filelist))
        sheets = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some writers record them wrongly, which would cut the table short
            rows = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
            if sheet.sheet_state == "visible" and any(map(any, rows)):
                break
    except InputError:
        raise
    except Exception as error:  # openpyxl has no exception of its own for a damaged workbook
        raise InputError(
            f"{source}: this is not a readable .xlsx workbook ({error}). Save it as CSV."
        ) from None
    if len(sheets) > 1:
        notes.append(f"{source}: read the sheet {sheet.title!r}, of {len(sheets)}.")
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
