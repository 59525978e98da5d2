"""New persons' files, read as the calibration's were and laid onto its test."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype

from irt_rg.config.fit import FitConfig, merged
from irt_rg.config.formula import formula_columns
from irt_rg.config.model import ModelSettings
from irt_rg.config.validation import validate
from irt_rg.data.booklets import FORM, forms_of_new_persons, with_forms
from irt_rg.data.covariates import Wanted
from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.data.export import cleaned_reading
from irt_rg.data.reader import Reader
from irt_rg.data.scores import ENOUGH_TO_JUDGE
from irt_rg.data.table import Source
from irt_rg.data.times import UNIT_NAMES, find_step, typical_times
from irt_rg.errors import InputError
from irt_rg.text import listing

type Form = Literal["original", "cleaned"]

UNIT_SLIP = 10  # a median time this many times the calibration's, or this much smaller, is in another unit


def load_new_persons(
    calibration: Dataset,
    settings: ModelSettings,
    responses: Source,
    times: Source | None = None,
    persons: Source | None = None,
    *,
    form: Form | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Dataset:
    """New persons on `calibration.test`, with the covariates that `settings` need. Absent items are missing.

    The files are in the `form` of the user's original ones (their columns, keys, codes and time unit), or in
    that of a fit's `data/` folder (scores of 0 and 1, seconds). By default either is taken, and files that
    read differently in the two are refused. `overrides` change settings of `data:`, such as `time_unit`.
    """
    sources = {"responses": responses, "times": times, "persons": persons}
    given = {role: source for role, source in sources.items() if source is not None}
    changes = {key: value for key, value in (overrides or {}).items() if value is not None}
    readings = {"original": calibration.reading} if calibration.reading and form != "cleaned" else {}
    if form != "original" or not readings:
        readings["cleaned"] = cleaned_reading(calibration)
    results, faults = [], {}
    for name, reading in readings.items():
        try:
            results.append(_read(calibration, settings, reading, given, changes, trust_keys=form is not None))
        except InputError as fault:
            faults[name] = str(fault)
    if not results:
        first, *others = dict.fromkeys(faults.values())
        raise InputError(
            "\n".join(
                [first, *(f"Nor is it in the form of the fit's data folder: {other}" for other in others)]
            )
        )
    # A reading that finds more of the items and times is the one that the files were written for.
    results.sort(key=_observed, reverse=True)
    if len(results) == 2 and _observed(results[0]) == _observed(results[1]) and not _same(*results):
        raise InputError(
            "The new persons' files read differently as original files (with their keys, codes and time "
            "unit) and as cleaned ones (scores of 0 and 1, seconds). Say which they are: --form original "
            "or --form cleaned."
        )
    return results[0]


def _read(
    calibration: Dataset,
    settings: ModelSettings,
    reading: Mapping[str, Any],
    sources: Mapping[str, Source],
    changes: Mapping[str, Any],
    trust_keys: bool,
) -> Dataset:
    needed = formula_columns(f"{settings.person_covariates or ''} + {settings.guess_covariates or ''}")
    by_form = FORM in needed and settings.population == "by-form"
    needed = [name for name in needed if not (by_form and name == FORM)]
    wanted = Wanted(
        person=tuple(name for name in needed if name in calibration.person_table),
        response=tuple(name for name in needed if name in calibration.response_columns),
    )
    fixed = {
        "data": {"time_unit": "s", "categories": _categories(calibration, wanted)},
        "test": {"skip_absent": True},
    }
    sections = merged(fixed, {section: reading[section] for section in ("data", "test")})
    clock, own = calibration.clock, calibration.reading.get("data", {})
    rounded = calibration.seconds is not None and (calibration.seconds == clock.zero).any()
    sections["data"] |= {
        "time_step": clock.step,
        "time_rounding": "nearest" if clock.nearest else "cut",
        "zero_times": "rounded" if rounded else own.get("zero_times"),
        "time_limit": "none",  # the calibration's are put in below
        "timed_omissions": own.get("timed_omissions", True),
    }
    config = validate(FitConfig, merged(sections, {"data": changes}), "the reading of new persons")
    reader = Reader(config, sources, wanted, new_persons=True)
    data = reader.read(read_times=settings.reads_times)
    if "time_step" not in changes and (step := _new_step(data, calibration)):
        data = _read(calibration, settings, reading, sources, {**changes, "time_step": step}, trust_keys)
        note = f"These times are coarser than the calibration's, and are taken as in steps of {step:g} s."
        return replace(data, notes=(*data.notes, note))
    data = _on_test(data, calibration, settings, own_limits="time_limit" in changes)
    if by_form:
        data = with_forms(data, forms_of_new_persons(data, calibration))
    keys = reader.scorer.keys()
    # Among a few persons, raw answers that can be 0, 1 or 2 may well be only 0 and 1.
    telling = len(data.persons) >= ENOUGH_TO_JUDGE or not reading.get("zero_is_an_answer")
    if not trust_keys and telling and reader.scorer.seen == {"0", "1"} and keys - {"0", "1"}:
        raise InputError(
            f"{reader.sheet.table.name}: the answers are all 0 or 1, like scores, but the calibration's "
            f"keys are {listing(sorted(keys))}. If they are raw answers, say so with --form original; if "
            "scores, with --form cleaned."
        )
    if "time_unit" not in changes:
        _check_unit(
            data,
            calibration,
            config.data.time_unit or "s",
            reader.tables.get("times", reader.sheet.table).name,
        )
    return data


def _new_step(data: Dataset, calibration: Dataset) -> float:
    """That of times in whole seconds, where the calibration's were finer; otherwise 0."""
    if data.seconds is None or calibration.seconds is None or calibration.clock.step:
        return 0.0
    return 0.0 if find_step(typical_times(calibration.seconds)) else find_step(typical_times(data.seconds))


def _categories(calibration: Dataset, wanted: Wanted) -> dict[str, list[str]]:
    """Columns that were categories stay so, even where the new values all look like numbers."""
    columns = {name: calibration.person_table[name] for name in wanted.person}
    return {name: [] for name, values in columns.items() if not is_numeric_dtype(values.dtype)} | {
        name: [] for name in wanted.response if calibration.response_columns[name].dtype == object
    }


def _on_test(data: Dataset, calibration: Dataset, settings: ModelSettings, own_limits: bool) -> Dataset:
    test, notes = calibration.test, data.notes

    def spread(grid: NDArray, names: tuple[str, ...], all_names: tuple[str, ...], blank: float) -> NDArray:
        position = {name: k for k, name in enumerate(all_names)}
        full = np.full((len(grid), len(all_names)), blank, grid.dtype)
        full[:, [position[name] for name in names]] = grid
        return full

    def spread_flags(grid: NDArray | None) -> NDArray | None:
        return None if grid is None else spread(grid, data.test.items, test.items, False)

    limits = data.clock.limits if own_limits else calibration.clock.limits
    if own_limits and limits is not None:
        limits = spread(limits[None], data.test.pages, test.pages, np.inf)[0]
    seconds, clock = None, replace(data.clock, limits=limits)
    if data.seconds is not None:
        times = typical_times(data.seconds)
        steps = times[times != clock.zero] / (clock.step or 1)
        if clock.step and (np.abs(steps - steps.round()) > 1e-6).sum() > len(steps) / 2:
            clock = replace(clock, step=0.0)
            notes += ("These times are finer than the calibration's, and are taken as exact.",)
        seconds = spread(data.seconds, data.test.pages, test.pages, np.nan)
    elif settings.times:
        seconds = np.full((len(data.persons), len(test.pages)), np.nan)
        notes += ("No times were found, so the new persons are scored from their responses alone.",)
    return replace(
        data,
        test=test,
        scores=spread(data.scores, data.test.items, test.items, MISSING),
        seconds=seconds,
        item_table=calibration.item_table,
        response_columns={
            name: spread(grid, data.test.items, test.items, np.nan)
            for name, grid in data.response_columns.items()
        },
        features=calibration.features,
        omitted=spread_flags(data.omitted),
        not_reached=spread_flags(data.not_reached),
        clock=clock,
        position_column=calibration.position_column,
        notes=notes,
        reading=calibration.reading,
    )


def _check_unit(data: Dataset, calibration: Dataset, unit: str, source: str) -> None:
    if data.seconds is None or calibration.seconds is None:
        return
    new, known = typical_times(data.seconds), typical_times(calibration.seconds)
    if not len(new) or not len(known):
        return
    median, usual = np.median(new), np.median(known)
    # One rapid guesser is truly ten times as fast as the rest, so a few times are given more room.
    slip = UNIT_SLIP if len(data.persons) >= ENOUGH_TO_JUDGE else 10 * UNIT_SLIP
    if not usual / slip < median < usual * UNIT_SLIP:
        raise InputError(
            f"{source}: read as {UNIT_NAMES[unit]}, the median time is {median:.3g} s, against {usual:.3g} "
            "s in the calibration. State the unit of these times with --time-unit."
        )


def _observed(data: Dataset) -> tuple[int, int]:
    """How many items and pages have any data."""
    return int((data.scores != MISSING).any(axis=0).sum()), int(data.timed_pages.sum())


def _same(first: Dataset, second: Dataset) -> bool:
    if sorted(first.persons) != sorted(second.persons):
        return False
    one, other = (np.argsort(data.persons) for data in (first, second))
    same_scores = np.array_equal(first.scores[one], second.scores[other])
    if first.seconds is None or second.seconds is None:
        return same_scores
    return same_scores and np.array_equal(first.seconds[one], second.seconds[other], equal_nan=True)
