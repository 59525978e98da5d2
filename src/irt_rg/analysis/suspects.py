"""Patterns in the raw data that usually mean a wrong key, code or clock. `check` and `fit` both ask."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.analysis.screening import item_statistics
from irt_rg.config.model import ModelSettings
from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.data.times import LONGEST_MEDIAN, SHORTEST_MEDIAN, time_codes, typical_times, untimed_zeros
from irt_rg.model.thresholds import FIXED_SECONDS

SURE = 3.0  # standard errors, so that a long test is not flagged by chance
HOUR = 3600
LEAST = 20
MATTERS = 0.01  # the share of the responses from which false zeros stop a fit


@dataclass(frozen=True)
class Suspect:
    kind: str
    facts: dict[str, Any]
    stop: str = ""  # if it makes a fit meaningless, its name in `data.accept`


def find_suspects(data: Dataset, model: ModelSettings, fast: float = FIXED_SECONDS) -> list[Suspect]:
    """What is suspect in `data`. Faults of the times alone count only if `model` uses times."""
    items = item_statistics(data)
    found = [*_keys(data, items), *_odd_items(data), *_copies(data), *_false_zeros(data)]
    if model.times and data.seconds is not None and np.isfinite(data.seconds).any():
        found += _clocks(data, data.seconds)
        found += [] if model.quick_solutions else _fast_answers(data, data.seconds, fast)
        found += [] if model.intervals else _inexact_times(data, data.seconds)
    return found


def _keys(data: Dataset, items: pd.DataFrame) -> Iterator[Suspect]:
    enough, root_n, chance = items["responses"] >= LEAST, np.sqrt(items["responses"]), data.test.chance
    if (reversed_ := enough & (items["item_rest"] * root_n < -SURE)).any():
        yield Suspect("reversed", {"names": list(items["item"][reversed_])})
    below = enough & ((items["correct"] - chance) * root_n < -SURE * np.sqrt(chance * (1 - chance)))
    # A hard item may draw fewer right answers than chance would, but then abler persons do better on it.
    if (below := below & ~(items["item_rest"] * root_n > 2)).any():
        yield Suspect("below chance", {"names": list(items["item"][below])})


def _odd_items(data: Dataset) -> Iterator[Suspect]:
    """Where every column of a file was taken for an item: words, such as `female`, among numbered names."""
    words = [item for item in data.test.items if not re.search("[0-9]", item)]
    if words and len(words) <= len(data.test.items) / 3 and data.reading.get("every_column"):
        yield Suspect("odd items", {"names": words})


def _copies(data: Dataset) -> Iterator[Suspect]:
    varied = np.minimum((data.scores > 0).sum(axis=0), (data.scores == 0).sum(axis=0)) >= LEAST
    first: dict[bytes, str] = {}
    for position in np.flatnonzero(varied):
        item = data.test.items[position]
        if (twin := first.setdefault(data.scores[:, position].tobytes(), item)) != item:
            yield Suspect("copied item", {"names": [twin, item]})
    if data.seconds is not None:
        hashes = pd.util.hash_pandas_object(pd.DataFrame(data.seconds, copy=False), index=False)
        rows = np.flatnonzero(hashes.duplicated(keep=False))
        # Five different times do not agree by chance, as the 1 s and 2 s of two guessers may.
        rows = rows[(np.diff(np.sort(data.seconds[rows])) > 0).sum(axis=1) >= 4]
        if len(rows):
            yield Suspect("copied persons", {"names": [data.persons[row] for row in rows]})


def _false_zeros(data: Dataset) -> Iterator[Suspect]:
    """Scores of 0 that stand for no answer. They make items look hard, and persons unable."""
    answered, credited = data.scores != MISSING, data.scores > 0
    responses, no_credit = answered.sum(axis=1), ~credited.any(axis=1)

    def finding(kind: str, stop: str, persons: NDArray, cells: int) -> Suspect:
        facts = {"names": [data.persons[row] for row in np.flatnonzero(persons)], "cells": cells}
        return Suspect(kind, facts, stop if cells >= MATTERS * responses.sum() else "")

    named = np.zeros(len(data.persons), bool)
    if data.seconds is not None and (timed := np.isfinite(data.seconds)).any():
        untimed = (~timed & timed.any(axis=0))[:, data.test.item_page] & answered
        zeros = untimed_zeros(data.scores, data.seconds, data.test).sum(axis=1)
        judged = answered & ~untimed
        wrong = ((judged & ~credited).sum(axis=0) + 0.5) / (judged.sum(axis=0) + 1)
        # How likely each person's untimed answers are to be all wrong, if their times were merely lost.
        likely = np.exp(np.einsum("pi,i->p", untimed, np.log(wrong)))
        for kind, group in (("absentees", ~timed.any(axis=1)), ("unreached", timed.any(axis=1))):
            group = group & untimed.any(axis=1)
            found = group & (zeros > 0)
            expected, spread = likely[group].sum(), np.sqrt(likely[group] @ (1 - likely[group]))
            if found.sum() - expected >= max(3, (SURE + 1) * spread, 0.25 * (group.sum() - expected)):
                named |= found
                is_run = np.median(zeros[found]) > 1  # and not a time-out here and there, rightly scored 0
                yield finding(kind, kind if is_run else "", found, int(zeros[found].sum()))
    # Without times: far more persons have nothing right than have one or two right.
    long = (responses >= 8) & ~named
    totals = np.bincount(credited.sum(axis=1)[long], minlength=3)
    if totals[0] >= max(10, 3 * totals[1:3].max()):
        found = long & no_credit
        yield finding("all wrong", "absentees", found, int(responses[found].sum()))


def _clocks(data: Dataset, seconds: NDArray) -> Iterator[Suspect]:
    pages, timed = np.array(data.test.pages, object), np.isfinite(seconds)
    median = float(np.median(typical_times(seconds)))
    several = timed.sum(axis=1) >= 3
    own = seconds[several][:2000]
    equal = np.fmin.reduce(own, axis=1) == np.fmax.reduce(own, axis=1)
    if len(own) >= 5 and equal.mean() > 0.8 and len(np.unique(np.fmax.reduce(own, axis=1))) > 1:
        yield Suspect("total times", {}, "total_times")
        return
    own = own[np.isfinite(own).sum(axis=1) >= 5]
    if len(own) >= 5 and (~(own < np.fmax.accumulate(own, axis=1)).any(axis=1)).mean() > 0.9 > equal.mean():
        yield Suspect("running times", {}, "total_times")
        return
    # A page of several items, or an essay among short items, may well take longer.
    per_item = float(np.median(typical_times(seconds / data.test.page_size)))
    if per_item > LONGEST_MEDIAN or median < SHORTEST_MEDIAN:
        yield Suspect("time unit", {"median": median}, "time_unit")
        return
    unit = {"ms": 1000, "min": 1 / 60}.get(data.reading.get("data", {}).get("time_unit"), 1)
    if codes := time_codes((seconds[timed] * unit).round(6)):
        yield Suspect("time codes", {"codes": codes}, "time_codes")
    elif hours := int((seconds > HOUR).sum()):
        yield Suspect("idle", {"count": hours, "hours": np.nanmax(seconds) / HOUR})
    if (constant := (np.fmin.reduce(seconds) == np.fmax.reduce(seconds)) & (timed.sum(axis=0) > 2)).any():
        yield Suspect("constant times", {"names": list(pages[constant])})
    repeated = []
    for page, (earlier, later) in zip(pages[1:], pairwise(seconds.T), strict=True):
        both = ~np.isnan(earlier + later)
        if both.sum() >= LEAST and np.ptp(later[both]) > 0 and (earlier[both] == later[both]).all():
            repeated.append(page)
    if repeated:
        yield Suspect("repeated times", {"names": repeated}, "repeated_times")


def _inexact_times(data: Dataset, seconds: NDArray) -> Iterator[Suspect]:
    """Times whose rounding or limit matters, for a model that takes them as exact."""
    clock = data.clock
    inexact = seconds <= 2 * clock.step
    if clock.limits is not None:
        inexact |= seconds >= clock.limits
    if (share := inexact.sum() / np.isfinite(seconds).sum()) > MATTERS:
        yield Suspect("inexact times", {"share": share})


def _fast_answers(data: Dataset, seconds: NDArray, fast: float) -> Iterator[Suspect]:
    test = data.test
    rapid = (seconds < fast)[:, test.item_page] & test.has_own_page & (data.scores != MISSING)
    rapid &= ~np.isnan(test.chance)
    if (n := rapid.sum()) >= LEAST:
        accuracy = (rapid & (data.scores == test.max_score)).sum() / n
        chance = rapid.sum(axis=0) @ np.nan_to_num(test.chance) / n
        if accuracy - chance > max(0.1, SURE * np.sqrt(chance * (1 - chance) / n)):
            yield Suspect("fast answers", {"seconds": fast, "accuracy": accuracy, "chance": chance})
