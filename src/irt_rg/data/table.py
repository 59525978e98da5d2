"""A user's table, from a file or a frame, whose errors name their row and column."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from os import PathLike, fspath

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.data import DataSettings
from irt_rg.data import delimited, files
from irt_rg.data.names import Names, naturally_sorted
from irt_rg.data.spreadsheet import unescape
from irt_rg.data.values import TRUTH, cell_text, code, decimal_marks, is_blank, to_number
from irt_rg.errors import InputError
from irt_rg.text import counted, fold, listing, quoted, suggestion

type Source = str | PathLike | pd.DataFrame

SUMMARIES = ("total", "totals", "grand total", "average", "overall average")
ROW_NAMES = ("", "unnamed: 0", "...1")  # an unnamed first column, also after a trip through pandas or readr


class Table:
    """Opening a table reads its header; `load` reads the rows, once it is known which columns are text."""

    def __init__(self, source: Source, role: str, settings: DataSettings, notes: list[str]) -> None:
        self.settings, self.notes = settings, notes
        self.layout: delimited.Layout | None = None
        self._content: bytes | pd.DataFrame | files.SpssFile
        self._selects_rows = role in ("responses", "times")
        self._requires_filters = role == "responses"
        self.keys: set[str] = set()  # the items' own codes, which also win over SPSS's user-missing values
        self.skipped_ids: list[str] = []
        self.row_labels: str | None = None  # the column of a frame's index or of R's row names; "" if unnamed
        if isinstance(source, pd.DataFrame):
            self.name, self._content = f"the {role} table", source
            self.digest = _frame_digest(source)
        else:
            self.name = fspath(source)
            self._content, self.digest = files.read_file(
                self.name, settings.encoding, bool(settings.long), notes
            )
        if isinstance(self._content, bytes):
            self.layout = delimited.find_layout(self._content, self.name)
            header = self.layout.header
        elif isinstance(self._content, files.SpssFile):
            header = self._content.header
        else:
            if len(names := self._content.index.names) == 1 and names[0] is not None:
                self.row_labels = cell_text(names[0])
            self._content = _with_index_as_columns(self._content)
            header = [cell_text(name) for name in self._content.columns]
        self._header = [unescape(name) if settings.cleaned else name for name in header]
        if header and fold(header[0]) in ROW_NAMES:
            self.row_labels = self._header[0] = ""
        self.columns = [name for name in self._header if name]
        self._names = Names(self.columns)
        if twice := [name for name, count in Counter(self.columns).items() if count > 1]:
            raise InputError(
                f"{self.name}: more than one column is headed {listing(twice)}. "
                "The table needs a header row, with a different name for each column."
            )

    def find(self, name: str) -> str | None:
        """The header's spelling of a column."""
        position = self._names.find(name)
        return None if position is None else self.columns[position]

    def require(self, name: str, setting: str) -> str:
        if (column := self.find(name)) is None:
            near = suggestion(name, self.columns) or f" It has {listing(self.columns)}."
            raise InputError(f"{self.name}: there is no column {quoted(name)} (see `{setting}`).{near}")
        return column

    def load(self, text: Iterable[str | None] = ()) -> None:
        """Read the rows, without blank ones. The columns in `text` keep their spelling, such as 0007."""
        content, settings, text = self._content, self.settings, [name for name in text if name is not None]
        filters = self._filters()
        text += [column for column, *_ in filters]
        self.row_numbers: pd.Index  # as R and pandas would number the rows
        if isinstance(content, files.SpssFile):
            codes = (*settings.correct, *settings.partial, *settings.incorrect, *settings.omitted, *self.keys)
            self._frame = self._spss_columns(content, text or self.columns, (*codes, *settings.not_reached))
            self.row_numbers = self._frame.index
        elif isinstance(content, pd.DataFrame):
            self.row_numbers = pd.RangeIndex(1, len(content) + 1)
            self._frame = content.set_axis(range(content.shape[1]), axis=1).set_axis(self.row_numbers)
        elif layout := self.layout:
            keep = {*text, *map(self.find, self.settings.categories)}
            if layout.decimal is None or self.settings.decimal not in (None, layout.decimal):
                keep = set(self._header)  # pandas would take the wrong mark, or one that is in doubt
            positions = {position for position, name in enumerate(self._header) if name in keep}
            self._content = pd.DataFrame()
            frame = delimited.parse(content, layout, positions, self.name)
            written = _written_rows(frame)
            self._frame = frame if written.all() else frame[written]
            self.row_numbers = pd.RangeIndex(1, len(frame) + 1)[written]
        if not len(self._frame):
            raise InputError(f"{self.name}: there are no rows below the header.")
        for position, name in enumerate(self._header):
            if not name and position and _written_rows(self._frame[[position]]).any():
                raise InputError(
                    f"{self.name}: column {position + 1} holds values but has no header. Name it."
                )
        if self._selects_rows and (skip := settings.skip_rows):
            self.skipped_ids = self.texts(text[0])[:skip] if text else []
            self._keep_rows(np.arange(self.n_rows) >= skip, "skip_rows", text[0] if text else None)
        for column, values, setting in filters:
            codes_of_rows, distinct = self.coded(column)
            listed = np.array([("" if is_blank(cell) else code(cell)) in values for cell in distinct])
            self._keep_rows(listed[codes_of_rows] == (setting == "keep_rows"), setting, column)

    @property
    def filter_columns(self) -> list[str]:
        """Those that say which rows to keep, as `Finished` does. They are no items."""
        return list(self.settings.keep_rows)

    def fetch(self, columns: Iterable[str]) -> None:
        """Have these columns at hand. An SPSS file is then searched once, and not once for each."""
        if not isinstance(self._content, files.SpssFile):
            return
        if absent := [name for name in columns if self._header.index(name) not in self._frame]:
            self._frame = self._frame.join(self._spss_columns(self._content, absent, ()))

    def _spss_columns(self, file: files.SpssFile, columns: list[str], codes: Iterable[str]) -> pd.DataFrame:
        frame = file.read(list(dict.fromkeys(columns)), set(map(code, codes)))
        return frame.rename(columns=self._header.index).set_axis(pd.RangeIndex(1, len(frame) + 1))

    def _filters(self) -> list[tuple[str, set[str], str]]:
        return [
            (self.require(name, f"data.{setting}"), set(map(code, values)), setting)
            for setting in ("keep_rows", "drop_rows")
            for name, values in getattr(self.settings, setting).items()
            if self._requires_filters or (self._selects_rows and self.find(name))
        ]

    def _keep_rows(self, kept: NDArray[np.bool_], setting: str, column: str | None) -> None:
        if not kept.any():
            raise InputError(f"{self.name}: `data.{setting}` leaves no row.")
        if left_out := int((~kept).sum()):
            values = f": {listing(map(cell_text, self._column(column)[~kept].unique()))}" if column else ""
            self.notes.append(
                f"{self.name}: {counted(left_out, 'row')} left out by `data.{setting}`{values}."
            )
            self._frame, self.row_numbers = self._frame[kept], self.row_numbers[kept]

    @property
    def n_rows(self) -> int:
        return len(self._frame)

    def describe(self) -> str:
        parts = [f"{counted(self.n_rows, 'row')} x {counted(len(self.columns), 'column')}"]
        if self.layout and ".xls" not in self.name.lower():
            parts.append(f"separated by {delimited.DELIMITERS[self.layout.delimiter]}")
            parts += ["decimal commas"] if (self.settings.decimal or self.layout.decimal) == "," else []
        if self.layout and self.layout.header_row > 1:
            parts.append(f"header in row {self.layout.header_row}")
        return f"{self.name}: {', '.join(parts)}"

    def row(self, position: int) -> int:
        return int(self._frame.index[position])

    def where(self, position: int, column: str | None = None) -> str:
        return f"{self.name}, row {self.row(position)}" + (f", column {quoted(column)}" if column else "")

    def coded(self, column: str) -> tuple[NDArray[np.intp], list[str]]:
        """The column's distinct texts in order of appearance, and for each row the position of its own."""
        codes, distinct = pd.factorize(self._column(column), use_na_sentinel=False)
        texts = [cell_text(value) for value in distinct.tolist()]
        if self.settings.cleaned:
            texts = [unescape(text) for text in texts]
        if len(set(texts)) < len(texts):  # as with stray spaces
            merged, kept = pd.factorize(np.array(texts, object))
            return merged[codes], kept.tolist()
        return codes, texts

    def distinct_count(self, column: str) -> int:
        return self._column(column).nunique()

    def texts(self, column: str) -> list[str]:
        codes, distinct = self.coded(column)
        return np.array(distinct, object)[codes].tolist()

    def is_blank(self, text: str) -> bool:
        """Whether a name or a category is absent. In our own files, NA is a name like any other."""
        return not text if self.settings.cleaned else is_blank(text)

    def cells(self, column: str) -> list[object]:
        """The column as it is held; a frame's cell may be a list."""
        return self._column(column).tolist()

    def names(self, column: str, what: str) -> tuple[NDArray[np.intp], list[str]]:
        """As `coded`, for a column that names a person or an item in every row."""
        codes, distinct = self.coded(column)
        remove = "leave the row out with `data.drop_rows`" if self._selects_rows else "remove the row"
        last = len(codes) - 1
        if what == "ID" and fold(name := distinct[codes[last]]) in SUMMARIES and not self.settings.cleaned:
            raise InputError(
                f"{self.where(last, column)}: {quoted(name)} is no person. Rename it, or {remove}."
            )
        if "" in distinct:
            where = self.where(int(np.argmax(codes == distinct.index(""))), column)
            raise InputError(f"{where}: the {what} is not named. Fill in the cell, or {remove}.")
        # As where files were joined end to end; under a key, such a row would be scored.
        if column in distinct:
            row = int(np.argmax(codes == distinct.index(column)))
            if sum(cell_text(self._column(name).iloc[row]) == name for name in self.columns) > 1:
                raise InputError(f"{self.where(row)}: this row repeats the header. {remove.capitalize()}.")
        return codes, distinct

    def unique_names(self, column: str, what: str, advice: str = "Keep one.") -> list[str]:
        codes, distinct = self.names(column, what)
        if len(distinct) < len(codes):
            again = int(np.argmax(codes != np.arange(len(codes))))
            raise InputError(
                f"{self.where(again, column)}: duplicate {what} {quoted(distinct[codes[again]])}, "
                f"which is also in row {self.row(codes[again])}. {advice}"
            )
        return distinct

    def numbers(self, column: str, missing: Collection[str] = (), advice: str = "") -> NDArray[np.float64]:
        """The column as numbers, with NaN for blanks and for the codes in `missing`."""
        values, fault = self._try_numbers(column, missing)
        if fault is None and np.isinf(values).any():
            fault = int(np.argmax(np.isinf(values)))
        if fault is not None:
            text = cell_text(self._column(column).iloc[fault])
            raise InputError(f"{self.where(fault, column)}: {quoted(text)} is not a number. {advice}".strip())
        coded_missing = [number for number in map(to_number, missing) if number is not None]
        return np.where(np.isin(values, coded_missing), np.nan, values) if coded_missing else values

    def covariate(self, column: str, levels: Sequence[str] | None = None) -> pd.Series:
        """The column as numbers if it holds nothing else and has no stated levels; else as categories."""
        series = self._column(column)
        if levels is None:
            levels = {self.find(name): given for name, given in self.settings.categories.items()}.get(column)
        if levels is None and self.layout is None and isinstance(series.dtype, pd.CategoricalDtype):
            levels = list(map(cell_text, series.cat.categories))
        if levels is None:
            values, fault = self._try_numbers(column, ())
            if fault is None:
                return pd.Series(values)
        codes, distinct = self.coded(column)
        levels = list(
            dict.fromkeys(levels or naturally_sorted(text for text in distinct if not self.is_blank(text)))
        )
        known = Names(levels)
        positions = [known.find(text) for text in distinct]
        for own, (text, position) in enumerate(zip(distinct, positions, strict=True)):
            if position is None and not self.is_blank(text):
                where = self.where(int(np.argmax(codes == own)), column)
                raise InputError(f"{where}: {quoted(text)} is not among the categories {listing(levels)}.")
        level_codes = np.array([-1 if position is None else position for position in positions])[codes]
        return pd.Series(pd.Categorical.from_codes(level_codes, pd.Index(levels, dtype=object)))

    def _column(self, column: str) -> pd.Series:
        self.fetch([column])
        return self._frame[self._header.index(column)]

    def _try_numbers(self, column: str, missing: Collection[str]) -> tuple[NDArray[np.float64], int | None]:
        """The numbers in a column, and the position of the first cell that holds something else."""
        series = self._column(column)
        if pd.api.types.is_timedelta64_dtype(series.dtype):
            return np.full(len(series), np.nan), int(np.argmax(series.notna()))
        if pd.api.types.is_numeric_dtype(series.dtype):
            return series.to_numpy(float, na_value=np.nan), None
        codes, distinct = pd.factorize(series, use_na_sentinel=False)
        cells, skipped = distinct.tolist(), {fold(text) for text in missing}
        numbers = np.full(len(cells), np.nan)
        texts = {}
        for own, cell in enumerate(cells):
            if isinstance(cell, int | float | np.number):
                numbers[own] = cell
            elif not is_blank(text := cell_text(cell)) and fold(text) not in skipped:
                texts[own] = TRUTH.get(text.casefold(), text)
                if to_number(texts[own]) is None and to_number(texts[own], ",") is None:
                    return numbers[codes], int(np.argmax(codes == own))
        decimal = self.settings.decimal or self._decimal(column, texts.values())
        for own, text in texts.items():
            if (number := to_number(text, decimal)) is None:
                return numbers[codes], int(np.argmax(codes == own))
            numbers[own] = number
        return numbers[codes], None

    def _decimal(self, column: str, texts: Collection[str]) -> str:
        """The decimal mark of a column. 1,234 is either; it is read only where the file settles which."""
        evidence = decimal_marks(texts)
        if len(evidence) == 1:
            return next(iter(evidence))
        usual = self.layout.decimal if self.layout else "."
        doubtful = [text for text in texts if any(mark in text for mark in ".," if mark != usual)]
        if not evidence and not doubtful:
            return usual or "."
        found = " and ".join(map(quoted, evidence.values() or doubtful[:1]))
        raise InputError(
            f"{self.name}, column {quoted(column)}: with {found}, it is unclear which mark is the decimal "
            "one. "
            'Use one throughout, and say which with `data.decimal: "."` or `data.decimal: ","`.'
        )


def _frame_digest(frame: pd.DataFrame) -> str:
    digest = hashlib.sha256(repr(list(frame)).encode())
    for _, column in frame.items():
        hashable = column.map(str) if column.dtype == object else column
        digest.update(pd.util.hash_pandas_object(hashable).to_numpy().tobytes())
    return digest.hexdigest()


def _with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that says more than the rows' positions becomes the first columns, as in a saved file."""
    if frame.index.names == [None] and frame.index.equals(pd.RangeIndex(len(frame))):
        return frame
    if set(frame.index.names) <= set(frame.columns):
        return frame
    return frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)


def _written_rows(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Which rows hold anything."""
    empty = np.arange(len(frame))
    for _, column in reversed(list(frame.items())):  # the first column tends to be IDs, the slowest to test
        cells = column.iloc[empty]
        blank = cells.isna()
        if not pd.api.types.is_numeric_dtype(cells.dtype):
            blank |= cells.isin([cell for cell in cells.unique().tolist() if not str(cell).strip()])
        if not len(empty := empty[blank.to_numpy()]):
            break
    written = np.ones(len(frame), bool)
    written[empty] = False
    return written
