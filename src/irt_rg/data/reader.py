"""The steps from a config's files to a `Dataset`."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.fit import FitConfig
from irt_rg.config.formula import FEATURE_KEYS, is_formula
from irt_rg.config.model import FEATURE_SETTINGS
from irt_rg.data.covariates import CovariateFinder, Wanted
from irt_rg.data.dataset import MISSING, Clock, Dataset, Structure
from irt_rg.data.features import read_features
from irt_rg.data.items import (
    Item,
    ItemTable,
    options_value,
    read_item_table,
    select,
    split_codes,
    with_listed_testlets,
)
from irt_rg.data.limits import check_data_size
from irt_rg.data.long import LongSheet
from irt_rg.data.names import Names, natural_order, naturally_sorted, respelling_hint
from irt_rg.data.scores import NOT_REACHED, OMITTED, Scorer
from irt_rg.data.sheet import Sheet, fill, match_persons
from irt_rg.data.structure import build_structure, doubtful_testlet_notes, thinned_page_notes
from irt_rg.data.table import Source, Table
from irt_rg.data.times import read_clock, to_seconds, untimed_zeros
from irt_rg.data.values import code, is_blank
from irt_rg.data.wide import WideSheet
from irt_rg.errors import InputError
from irt_rg.text import counted, listing, quoted, suggestion

ROLES = ("responses", "times", "items", "persons", *FEATURE_KEYS)
# The settings of `data:` that say how to read a file, as against which file to read.
READING_SETTINGS = {
    "person",
    "long",
    "skip_rows",
    "keep_rows",
    "drop_rows",
    "untimed_zeros",
    "booklet",
    "accept",
    "time_unit",
    "zero_times",
    "omitted",
    "not_reached",
    "timed_omissions",
    "partial_credit",
    "partial",
    "missing",
    "correct",
    "incorrect",
    "order",
    "encoding",
    "decimal",
}


class Reader:
    """Reads once. With `new_persons`, the config describes a calibrated test of which the files hold part."""

    def __init__(
        self, config: FitConfig, frames: Mapping[str, Source], wanted: Wanted, new_persons: bool = False
    ) -> None:
        if unknown := [role for role in frames if role not in ROLES]:
            raise InputError(f"Unknown table {listing(unknown)}.{suggestion(unknown[0], ROLES)}")
        booklet = [config.data.booklet] if config.data.booklet else []
        labels = [*wanted.labels, *(name for name in booklet if name not in wanted.names)]
        categories = dict.fromkeys(labels, ()) | config.data.categories
        config = config.model_copy(update={"data": config.data.model_copy(update={"categories": categories})})
        self.config, self.wanted, self.new_persons = config, wanted, new_persons
        self.sources = _sources(config) | {role: frame for role, frame in frames.items() if frame is not None}
        if "responses" not in self.sources:
            raise InputError(
                "No responses were given: set `data.responses` in a config, or pass --responses."
            )
        self.covariate_names = (*wanted.names, *config.data.covariates, *booklet)
        self.notes: list[str] = []
        self.tables: dict[str, Table] = {}

    def read(self, read_times: bool = True) -> Dataset:
        self.sheet = sheet = self._sheet("responses")
        listed = self._item_table()
        declared = with_listed_testlets(listed.items if listed else self._items_of(sheet), self.config.test)
        items = self._present(select(declared, self.config.test, None if self.new_persons else sheet.slots))
        check_data_size(sheet.table.name, 1, len(items))
        test = replace(build_structure(items), name=self.config.test.name)
        self.notes += [] if self.new_persons or self.config.data.cleaned else doubtful_testlet_notes(declared)
        cells = [cell for item in items for cell in (item.correct, item.partial)]
        sheet.table.keys = {
            key for cell in cells for key in (split_codes(cell) if isinstance(cell, str) else cell)
        }
        sheet.load(items, declared, alone=not {"times", "persons"} & set(self.sources))
        check_data_size(sheet.table.name, len(sheet.persons), len(items))

        persons = self._table("persons") if "persons" in self.sources else None
        scores, present = self._scores(items)
        if (steps := self.scorer.steps()) is not None:
            is_open = (steps > 1) & ~np.array([item.own_options for item in items])
            test = replace(test, steps=steps, options=np.where(is_open, np.inf, test.options))
        read_times = read_times or self.config.data.untimed_zeros == "not_reached"
        seconds, clock = self._seconds(items, declared) if read_times else None, Clock()
        if seconds is not None:
            person, item = np.nonzero(scores == NOT_REACHED)
            seconds[person, test.item_page[item]] = np.nan
            pages = {item.page for item in declared}
            clock = read_clock(seconds, scores, test, self.config.data, pages, self.notes)
            if self.config.data.untimed_zeros == "not_reached":
                unseen = untimed_zeros(scores, seconds, test)
                scores[unseen] = NOT_REACHED
                self.notes.append(
                    f"{counted(int(unseen.sum()), 'score')} of 0 with no time counted as not reached."
                )
            self._mark_timed_omissions(scores, seconds, test, present)
        omitted, not_reached = scores == OMITTED, scores == NOT_REACHED
        np.maximum(scores, MISSING, out=scores)
        settings, wanted = self.config.data, self.wanted
        booklet = settings.booklet or ""
        if booklet and not any(table and table.find(booklet) for table in (persons, sheet.table)):
            booklet = "" if self.new_persons else sheet.table.require(booklet, "data.booklet")
        finder = CovariateFinder(sheet, items, listed, persons)
        covariates = finder.gather(replace(wanted, person=(*wanted.person, booklet)) if booklet else wanted)
        position = self.config.test.position
        position = finder.position(position) if position or not (settings.cleaned or self.new_persons) else ""
        sheet.check_unused(declared, self.covariate_names)
        if self.new_persons and "unmatched_columns" not in settings.accept:
            self._refuse_unmatched_columns(items, declared)
        features = self._features(test.items, declared)

        by_id = self.config.data.order == "sorted"
        order = np.array(natural_order(sheet.persons)) if by_id else np.arange(len(sheet.persons))
        data = Dataset(
            persons=tuple(sheet.persons[position] for position in order.tolist()),
            test=test,
            scores=np.ascontiguousarray(scores[order]),
            seconds=None if seconds is None else np.ascontiguousarray(seconds[order]),
            item_table=pd.DataFrame(covariates.item),
            person_table=pd.DataFrame(
                {name: values.array[order] for name, values in covariates.person.items()}
            ),
            response_columns={name: grid[order] for name, grid in covariates.response.items()},
            categories=covariates.categories,
            features=features,
            notes=tuple(map(self._without_folders, self.notes)),
            files=tuple(map(self._describe, self.tables.values())),
            input_hashes={role: table.digest for role, table in self.tables.items()},
            reading=self._reading(items),
            omitted=np.ascontiguousarray(omitted[order]) if omitted.any() else None,
            not_reached=np.ascontiguousarray(not_reached[order]) if not_reached.any() else None,
            clock=clock,
            booklet_column=booklet,
            position_column=position,
        )
        return _with_original(data, self.config.data.original)

    def _table(self, role: str) -> Table:
        self.tables[role] = Table(self.sources[role], role, self.config.data, self.notes)
        return self.tables[role]

    def _without_folders(self, note: str) -> str:
        """Notes go into reports, whose readers have no use for the author's folders."""
        for table in self.tables.values():
            note = note.replace(table.name, Path(table.name).name)
        return note

    def _describe(self, table: Table) -> str:
        if table is not self.sheet.table:
            return f"{table.describe()}."
        ids = f", IDs in {quoted(column)}" if (column := self.sheet.person_column) else ""
        return f"{table.describe()}; {'long' if self.config.data.long else 'wide'}{ids}."

    def _sheet(self, role: str) -> Sheet:
        table, long = self._table(role), self.config.data.long
        listed = "items" in self.sources
        if long and (role == "responses" or table.find(long.item)):
            return LongSheet(table, self.config.test, listed, long, has_responses=role == "responses")
        return WideSheet(table, self.config.test, listed)

    def _item_table(self) -> ItemTable | None:
        if "items" not in self.sources:
            return None
        long = self.config.data.long
        return read_item_table(self._table("items"), self.config.test, long.item if long else None)

    def _items_of(self, sheet: Sheet) -> list[Item]:
        names = sheet.item_names(self.covariate_names)
        names = naturally_sorted(names) if self.config.data.order == "sorted" else names
        return [
            Item(name, sheet.table.name, options=options_value(self.config.test.options)) for name in names
        ]

    def _present(self, items: list[Item]) -> list[Item]:
        sheet, test = self.sheet, self.config.test
        absent = [item for item in items if sheet.response_slot(item) is None]
        if not absent:
            return items
        names = [item.name for item in absent]
        if test.skip_absent and len(absent) < len(items):
            self.notes.append(
                f"{sheet.table.name}: no responses to {counted(len(absent), 'item')}: {listing(names)}."
            )
            return [item for item in items if sheet.response_slot(item) is not None]
        slot = absent[0].response or fill(test.patterns.response, names[0])
        spare = set(sheet.slots) - {sheet.response_slot(item) for item in items}
        near = respelling_hint(slot, spare) or suggestion(slot, sorted(spare))
        fix = "Correct the item table, or use `test.include`, `test.exclude` or `test.skip_absent: true`."
        if self.new_persons:
            raise InputError(
                f"{sheet.table.name}: it holds none of the calibrated items, such as {quoted(slot)}.{near}"
            )
        raise InputError(
            f"{absent[0].origin}: unknown item {listing(names)}: {sheet.table.name} has no "
            f"{quoted(slot)}.{near} {fix}"
        )

    def _refuse_unmatched_columns(self, items: list[Item], declared: list[Item]) -> None:
        """New persons may have had few of the items, but then the file has no other columns like items."""
        table, found = self.sheet.table, {item.name for item in items}
        absent = [item.name for item in declared if item.name not in found]
        if len(absent) <= len(items):
            return
        table.fetch(self.sheet.unused)
        few = [column for column in self.sheet.unused if table.distinct_count(column) <= 20]
        answers = {
            column: [code(text) for text in table.coded(column)[1] if not is_blank(text)] for column in few
        }
        like_items = [
            column for column, given in answers.items() if 2 * len(self.scorer.seen & set(given)) > len(given)
        ]
        if len(like_items) >= min(3, len(absent)):
            raise InputError(
                f"{table.name}: only {len(items):,} of the {len(declared):,} calibrated items have a column, "
                f"while {listing(like_items)} look like items and match none. Rename those that are "
                f"calibrated items, such as {listing(absent, 3)}. If none is, remove them, or give a config "
                "with `data.accept: [unmatched_columns]`."
            )

    def _scores(self, items: list[Item]) -> tuple[NDArray[np.int8], NDArray[np.bool_]]:
        """The scores, and which of them have a cell or a row in the file."""
        self.scorer = Scorer(self.config.data, items)
        scores = np.full((len(self.sheet.persons), len(items)), MISSING, np.int8, order="F")
        present = np.zeros_like(scores, bool)
        for position, (item, answers) in enumerate(zip(items, self.sheet.answers(items), strict=True)):
            scores[answers.persons, position] = self.scorer.score(item, answers)
            present[answers.persons, position] = True
        self.notes += self.scorer.finish(self.sheet.table.name)
        return scores, present

    def _mark_timed_omissions(
        self, scores: NDArray, seconds: NDArray, test: Structure, present: NDArray
    ) -> None:
        """A time shows that a page was seen, and so each item on it, unless a long file has no row for it."""
        settings = self.config.data
        if settings.timed_omissions is False or (settings.cleaned and not settings.timed_omissions):
            return
        seen = np.isfinite(seconds)[:, test.item_page] & (test.has_own_page | present)
        if (omitted := seen & (scores == MISSING)).any():
            scores[omitted] = OMITTED
            if not settings.cleaned:
                self.notes.append(
                    f"{counted(int(omitted.sum()), 'response')} with a time and no score counted as "
                    "omitted. If they were answered but not scored, set `data.timed_omissions: false`."
                )

    def _seconds(self, items: list[Item], declared: list[Item]) -> NDArray[np.float64] | None:
        sheet, own_file = self.sheet, "times" in self.sources
        if own_file:
            sheet = self._sheet("times")
            sheet.load([], declared, alone=False)
        times = sheet.times(items, own_file)
        if times is None:
            return None
        if own_file:
            sheet.check_unused(declared, self.covariate_names)
            times = times[
                match_persons(
                    self.sheet.persons, self.sheet.table.name, sheet.persons, sheet.table.name, spare=False
                )
            ]
        to_seconds(times, self.config.data.time_unit, sheet.table.name)
        self.notes += [] if self.new_persons else thinned_page_notes(declared, items)
        return times

    def _features(self, items: tuple[str, ...], declared: list[Item]) -> dict[str, pd.DataFrame]:
        long, known = self.config.data.long, Names(item.name for item in declared)
        columns = (self.config.test.columns.item, long.item if long else None, "item")
        return {
            parameter: read_features(self._table(role), items, known, *columns)
            for parameter, (role, _) in FEATURE_SETTINGS.items()
            if role in self.sources
        }

    def _reading(self, items: list[Item]) -> dict[str, Any]:
        data = self.config.data.model_dump(
            mode="json", include=READING_SETTINGS | {"categories", "cleaned"}, exclude_defaults=True
        )
        sheet = self.sheet
        if sheet.table.skipped_ids and (column := sheet.person_column):
            # By ID, so that no person is lost from a later file that lacks these rows.
            dropped = data.setdefault("drop_rows", {})
            dropped[column] = [*dropped.get(column, ()), *sheet.table.skipped_ids]
            del data["skip_rows"]
        rows = [
            {
                "item": item.name,
                "response": item.response,
                "time": item.time,
                **{column: list(codes) for column, codes in self.scorer.rows[item.name].items()},
            }
            for item in items
        ]
        used = set(map(self.sheet.response_slot, items))
        left_out = (
            [slot for slot in self.sheet.slots if slot not in used] if data.get("long") is not None else []
        )
        patterns = self.config.test.patterns.model_dump(mode="json", exclude_defaults=True)
        test = {"items": rows, "patterns": patterns, "exclude": left_out}
        every_column = not (sheet.has_item_table or self.config.data.long or self.config.test.include)
        facts = {"zero_is_an_answer": "0" in self.scorer.seen, "every_column": every_column}
        return {"data": data, "test": test, **facts}


def _sources(config: FitConfig) -> dict[str, Source]:
    data, items = config.data, config.test.items
    sources: dict[str, Any] = {"responses": data.responses, "times": data.times, "persons": data.persons}
    if data.times == data.responses:
        del sources["times"]
    sources["items"] = pd.DataFrame(list(items), dtype=object) if isinstance(items, tuple) else items
    sources |= {role: path for role in FEATURE_KEYS if not is_formula(path := getattr(config.model, role))}
    return {role: source for role, source in sources.items() if source is not None}


def _with_original(data: Dataset, path: str | None) -> Dataset:
    """Cleaned data, with the record of how the user's own files were read."""
    if path is None:
        return data
    try:
        original = json.loads(Path(path).read_bytes())
        return replace(
            data,
            reading=dict(original["reading"]),
            notes=tuple(dict.fromkeys([*original["notes"], *data.notes])),
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}: the record of the original files cannot be read ({error}). Restore it, or remove "
            "`data.original`."
        ) from None
