"""From a file of any supported kind to delimited text, or to the columns of an SPSS file."""

import csv
import gzip
import hashlib
import io
import json
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd
from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

from irt_rg.data.limits import check_file_size, require_memory
from irt_rg.data.values import cell_text, code
from irt_rg.errors import InputError
from irt_rg.text import fold, listing, quoted

GZIP, ZIP, OLD_EXCEL, SPSS = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"$FL"
BYTES_PER_SPSS_CELL = 50  # pyreadstat makes a Python object of each


class SpssFile:
    """Columns are read on demand, since an assessment's file has thousands that no model uses."""

    def __init__(self, path: str, encoding: str | None, content: bytes | None) -> None:
        self.path, self.encoding, self.content = path, encoding, content
        about = self._read(metadataonly=True)[1]
        self.header: list[str] = about.column_names
        self.n_rows: int = about.number_rows or 0

    def read(self, columns: list[str], kept_codes: Collection[str]) -> pd.DataFrame:
        """Values, not their labels. User-missing ones are blank, unless they are among `kept_codes`."""
        require_memory(self.n_rows * len(columns) * BYTES_PER_SPSS_CELL, f"{self.path}: reading its columns")
        frame, about = self._read(usecols=columns, user_missing=True)
        for name, ranges in about.missing_ranges.items():
            missing = [
                value
                for value in frame[name].dropna().unique()
                if any(span["lo"] <= value <= span["hi"] for span in ranges)
                and code(cell_text(value)) not in kept_codes
            ]
            frame[name] = frame[name].mask(frame[name].isin(missing))
        return frame

    def _read(self, **options: Any) -> tuple[pd.DataFrame, Any]:
        try:
            import pyreadstat
        except ImportError:
            raise InputError(
                f"{self.path}: reading SPSS files needs an extra: pip install 'irt-rg[spss]'"
            ) from None
        source = self.path if self.content is None else io.BytesIO(self.content)
        try:
            frame, about = pyreadstat.read_sav(source, encoding=self.encoding, **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise InputError(f"{self.path}: this is not a readable SPSS file ({error}).") from None
        return frame, about


def read_file(path: str, encoding: str | None, long: bool, notes: list[str]) -> tuple[bytes | SpssFile, str]:
    """A file's table, as delimited UTF-8 text or SPSS, and its hash. `book.xlsx#Times` names a sheet."""
    name, sheet = path, ""
    if (named := re.fullmatch(r"(.*\.xls[xm])#(.+)", path, re.IGNORECASE)) and not Path(path).exists():
        name, sheet = named.groups()
    try:
        with Path(name).open("rb") as file:
            start = file.peek()
            if start.startswith(SPSS):
                return SpssFile(path, encoding, None), hashlib.file_digest(file, "sha256").hexdigest()
            check_file_size(path, Path(name).stat().st_size)
            content = file.read()
        digest = hashlib.sha256(content).hexdigest()
        if content.startswith(GZIP):
            _check_unpacked_size(gzip.GzipFile(fileobj=io.BytesIO(content)), path, long)
            content = gzip.decompress(content)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: this gzip file is damaged ({error}). Copy or pack it again.") from None
    except OSError as error:
        raise InputError(
            f"{path}: cannot read this file ({error.strerror}). A config's paths are relative to the config."
        ) from None
    if content.startswith(OLD_EXCEL):
        raise InputError(f"{path}: this is an .xls or password-protected workbook. Save it as .xlsx or CSV.")
    if content.startswith(SPSS):
        return SpssFile(path, encoding, content), digest
    is_workbook = content.startswith(ZIP)
    text = _workbook_as_text(content, path, sheet, notes) if is_workbook else _decode(content, path, encoding)
    check_file_size(path, len(text), text.count("\n"), long)
    return text.encode(), digest


def _check_unpacked_size(file: gzip.GzipFile, source: str, long: bool) -> None:
    """Keeps nothing that it unpacks, so a file past the limits costs no memory."""
    size = rows = 0
    while chunk := file.read(2**24):
        size, rows = size + len(chunk), rows + (chunk.count(b"\n") or chunk.count(b"\r"))
        check_file_size(source, size, rows, long)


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


def _workbook_as_text(content: bytes, source: str, name: str, notes: list[str]) -> str:
    """A sheet as text, so that titles and blank rows are handled once. By default, the first with a table."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        check_file_size(source, sum(part.file_size for part in archive.filelist))
        book = load_workbook(io.BytesIO(content))
        titles = [
            sheet.name
            for sheet in book.sheets_metadata
            if (fold(sheet.name) == fold(name) if name else sheet.visible == SheetVisibleEnum.Visible)
        ]
        if not titles:
            raise InputError(f"{source}: there is no such sheet. It has {listing(book.sheet_names)}.")
        for title in titles:
            sheet = book.get_sheet_by_name(title, load_merged_cells=True)
            cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            rows = [[cell_text(getattr(cell, "value", cell)) for cell in row] for row in cells]
            for (top, left), (bottom, _) in sheet.merged_cell_ranges:  # as a testlet's name beside its items
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            if sum(sum(map(bool, row)) > 1 for row in rows) > 1:
                break
        _refuse_uncalculated(archive, title, source)
    except (CalamineError, zipfile.BadZipFile, zlib.error, KeyError, ElementTree.ParseError) as error:
        raise InputError(
            f"{source}: this is not a readable .xlsx workbook ({error}). Save it as CSV."
        ) from None
    if len(titles) > 1:
        notes.append(f"{source}: read the sheet {quoted(title)}. For another, end the path with #NAME.")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(row if any(row) else [] for row in rows)
    return text.getvalue()


def _refuse_uncalculated(archive: zipfile.ZipFile, title: str, source: str) -> None:
    """Programs that do not calculate save a formula with no result, or with 0. calamine shows no formulas."""
    book, links = (
        ElementTree.fromstring(archive.read(f"xl/{part}"))
        for part in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    ids = next(sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == title).attrib
    link = next(value for key, value in ids.items() if key.endswith("}id"))
    target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
    sheet = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if b"f>" not in sheet:
        return
    results = {
        cell.get("r"): cell.findtext("{*}v") or ("text" if cell.get("t") == "str" else "")
        for cell in ElementTree.fromstring(sheet).iterfind(".//{*}c[{*}f]")
    }
    stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None and set(results.values()) == {"0"}
    if cells := [cell for cell, result in results.items() if stale or not result]:
        raise InputError(
            f"{source}, cell {cells[0]}: this formula was saved without its result. Open the workbook in a "
            "spreadsheet, recalculate all of it, and save it again."
        )
