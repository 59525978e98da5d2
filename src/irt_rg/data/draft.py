"""A commented config and an item table, drafted from a bare data file."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from irt_rg.config.fit import FitConfig
from irt_rg.config.formula import is_formula
from irt_rg.config.model import DEFAULT_MODEL, PRESETS
from irt_rg.data.names import naturally_sorted
from irt_rg.data.spreadsheet import escape, write_csv
from irt_rg.data.survey import Survey, full_marks, survey, yes_and_no
from irt_rg.data.times import LONGEST_MEDIAN, time_codes, unit_doubt
from irt_rg.data.values import cell_text, missing_codes, to_number
from irt_rg.errors import InputError
from irt_rg.files import replacing, writing
from irt_rg.text import listing

COMMENT_COLUMN = 44


@dataclass(frozen=True)
class _Line:
    text: str
    comment: str = ""

    def __str__(self) -> str:
        return f"{self.text:<{COMMENT_COLUMN - 2}}  # {self.comment}" if self.comment else self.text


def write_draft(given: FitConfig, target: Path, overwrite: bool = False) -> tuple[list[Path], list[str]]:
    """Draft a config for the files in `given`. Returns the files written, config first, and the tasks left.

    `target` is the config's path, or a folder that gets config.yaml and items.csv.
    """
    named = target.suffix.lower() in (".yaml", ".yml")
    path = target if named else target / "config.yaml"
    items_path = path.with_name(f"{path.stem}_items.csv" if named else "items.csv")
    if not given.data.responses:
        raise InputError("--write-config drafts a config from a data file: give one with --responses.")
    found = survey(given.data)
    lines, items = _Draft(given, found, path.parent.resolve()).compose(items_path.name)
    written = [path] if items is None else [path, items_path]
    inputs = [given.data.responses, given.data.times, given.test.items, given.model.features]
    for file in written:
        if str(file.resolve()) in inputs:
            raise InputError(f"{file} is an input. Give --write-config another place.")
        if file.exists() and not overwrite:
            raise InputError(f"{file} exists already. Add --overwrite, or give --write-config another place.")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if items is not None:
            with replacing(items_path) as partial:
                write_csv(items, partial)
        with replacing(path) as partial:
            partial.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return written, [line.comment.removeprefix("TODO: ") for line in lines if line.comment.startswith("TODO")]


def _yaml(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(text)}" for key, text in value.items()) + "}"
    value = str(value)
    plain = re.fullmatch(r"-?[\w./][\w./-]*", value) and value.lower() != "null"
    return value if plain else json.dumps(value, ensure_ascii=not value.isprintable())


class _Draft:
    def __init__(self, given: FitConfig, found: Survey, folder: Path) -> None:
        self.given, self.found, self.folder = given, found, folder
        answers = set().union(*found.items.values())
        self.missing = missing_codes(answers)
        marks = set().union(*(seen for item, seen in found.items.items() if full_marks(item)))
        self.missing |= {
            text for text in marks if to_number(text.replace(",", ".")) is None
        }  # not graded yet
        self.yes_no = yes_and_no(answers - self.missing)
        raw = [item for item, seen in found.items.items() if seen - self.missing - {"0", "1"}]
        self.marked = [item for item in raw if full_marks(item)]
        self.unkeyed = [] if self.yes_no else [item for item in raw if item not in self.marked]

    def compose(self, items_name: str) -> tuple[list[_Line], pd.DataFrame | None]:
        heading = _Line(
            "# Drafted by `irt-rg check` from the look of the data. Check every line; paths are relative "
            "to this file."
        )
        test, items = self._test(items_name)
        return [heading, *self._data(), *test, *self._model()], items

    def _path(self, path: str) -> str:
        try:
            return _yaml(Path(os.path.relpath(path, self.folder)).as_posix())
        except ValueError:  # on another drive
            return _yaml(path)

    def _data(self) -> list[_Line]:
        data, found = self.given.data, self.found
        lines = [_Line("data:")]
        lines += [
            _Line(f"  {key}: {self._path(path)}")
            for key in ("responses", "times")
            if (path := getattr(data, key))
        ]
        lines += [
            _Line(f"  {key}: {_yaml(value)}")
            for key in ("encoding", "decimal")
            if (value := getattr(data, key))
        ]
        if found.person:
            lines.append(_Line(f"  person: {_yaml(found.person)}", "the column of IDs"))
        else:
            lines.append(_Line("  # person: id", "no column of IDs was found"))
        if found.long:
            comment = (
                f"TODO: confirm that {found.time_doubt}" if found.time_doubt else "a row for each response"
            )
            lines.append(_Line(f"  long: {_yaml(found.long)}", comment))
        for key, value in found.rows.items():
            lines.append(
                _Line(f"  {key}: {_yaml(value)}", f"TODO: confirm that `{key}` leaves out no responses")
            )
        codes = {"responses": naturally_sorted(self.missing), "times": []}
        if len(times := found.times[found.times > 0]):
            lines.append(_unit_line(times))
            suspects = [*np.unique(found.times[found.times < 0])[:2], *time_codes(times)]
            codes["times"] = [cell_text(value) for value in suspects]
        listed = ", ".join(f"{key}: {_yaml(values)}" for key, values in codes.items())
        lines.append(
            _Line(
                f"  missing: {{{listed}}}",
                "TODO: confirm that the codes in `missing` mean no value"
                if any(codes.values())
                else "codes for a missing value, besides empty, NA and .",
            )
        )
        if any(self._marks(item)[1] for item in self.marked):
            lines.append(_Line("  partial_credit: true", "marks between 0 and full ones are partial credit"))
        elif self.unkeyed and all("0" in found.items[item] for item in self.unkeyed):
            lines.append(
                _Line("  # partial_credit: true", "TODO: if the answers are scores, set `partial_credit`")
            )
        if self.yes_no:
            lines += [
                _Line(f"  correct: [{self.yes_no[0]}]", "in any letter case"),
                _Line(f"  incorrect: [{self.yes_no[1]}]"),
            ]
        return lines

    def _test(self, items_name: str) -> tuple[list[_Line], pd.DataFrame | None]:
        test, found = self.given.test, self.found
        if test.options:
            options = _Line(f"  options: {test.options}", "for items whose `options` cell is empty")
        else:
            options = _Line(
                "  # options: 4",
                "TODO: give `options` (a number, or open), here or by item, for a guessing model",
            )
        lines = [_Line("test:"), options]
        if isinstance(test.items, str):
            return [*lines, _Line(f"  items: {self._path(test.items)}")], None
        comment = "a row for each item: fill in `testlet`; items with one `time` share a page"
        if self.unkeyed:
            comment = f"TODO: give the right answers to {listing(self.unkeyed, 3)} in the column `correct`"
        items = self._items()
        # A spreadsheet would run such a name as a formula, so these items are listed in the config instead.
        inline = any(escape(name) != name for name in (*items["item"], *items["time"]))
        lines.append(_Line("  items:" if inline else f"  items: {_yaml(items_name)}", comment))
        if inline:
            lines += [_Line(f"    - {_yaml(row)}") for row in items.to_dict("records")]
        if found.time_doubt and not found.long:
            lines.append(_Line("  # the item table's `time`", f"TODO: confirm that {found.time_doubt}"))
        if found.untimed:
            todo = "TODO: name the `time` column of each item in `exclude`, and then remove that line"
            lines.append(_Line(f"  exclude: {_yaml(found.untimed)}", todo))
        return lines, None if inline else items

    def _items(self) -> pd.DataFrame:
        found = self.found
        table = pd.DataFrame({"item": list(found.items), "testlet": "", "options": "", "correct": ""})
        table["time"] = [found.time_columns.get(item, "") for item in found.items]
        if self.marked:
            table["correct"], partial = zip(*map(self._marks, found.items), strict=True)
            table = table.assign(partial=partial) if any(partial) else table
        if self.unkeyed:
            table["answers_seen"] = [
                " ".join(naturally_sorted(seen - self.missing)) for seen in found.items.values()
            ]
        return table

    def _marks(self, item: str) -> tuple[str, str]:
        """The codes for full and for partial credit."""
        if item not in self.marked:
            return "", ""
        full = full_marks(item) or 1.0
        marks = {
            text: to_number(text.replace(",", ".")) or 0
            for text in sorted(self.found.items[item] - self.missing)
        }
        right = next((text for text, mark in marks.items() if mark == full), cell_text(full))
        return right, " ".join(text for text, mark in marks.items() if 0 < mark < full)

    def _model(self) -> list[_Line]:
        model, choices = self.given.model, ", ".join(PRESETS)
        if "name" in model.model_fields_set:
            name = _Line(f"  name: {model.name}", choices)
        elif len(self.found.times):
            name = _Line(f"  # name: {DEFAULT_MODEL}", f"the default, of {choices}")
        else:
            name = _Line(f"  name: {'lltm' if model.features else 'rasch'}", "no times were found")
        lines = [_Line("model:"), name]
        if features := model.features:
            lines.append(
                _Line(f"  features: {_yaml(features) if is_formula(features) else self._path(features)}")
            )
        return lines


def _unit_line(times: np.ndarray) -> _Line:
    median = float(np.median(times))
    if median > LONGEST_MEDIAN:
        return _Line("  time_unit: ms", f"TODO: confirm `time_unit: ms`; the median time is {median:,.0f}")
    if doubt := unit_doubt(times):
        return _Line(
            "  # time_unit: s", f"TODO: state `time_unit` (s, ms or min); the times look like {doubt}"
        )
    return _Line("  time_unit: s", f"s, ms or min; the median time is {median:.3g}")
