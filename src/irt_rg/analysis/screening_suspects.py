"""Patterns in the raw data that usually mean a wrong key, code or clock."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from irt_rg.analysis.screening import Screening
from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.text import counted, listing

SURE = 3.0  # standard errors, so that a long test is not flagged by chance
HOUR = 3600
PILE = 0.05  # the share of an item's times at its maximum that marks a time limit
LEAST = 20


def find_suspects(data: Dataset, screening: Screening) -> list[str]:
    found = [*_keys(data, screening.items), *_copies(data)]
    if data.seconds is not None:
        found += [*_clocks(data, data.seconds), *_fast_answers(screening.methods)]
    return found


def _keys(data: Dataset, items: pd.DataFrame) -> Iterator[str]:
    enough, root_n, chance = items["responses"] >= LEAST, np.sqrt(items["responses"]), data.test.chance
    if (reversed_ := enough & (items["item_rest"] * root_n < -SURE)).any():
        yield f"Abler persons do worse on {listing(items['item'][reversed_])}: check the key."
    if (
        below := enough & ((items["correct"] - chance) * root_n < -SURE * np.sqrt(chance * (1 - chance)))
    ).any():
        yield f"Accuracy is below chance on {listing(items['item'][below])}: check the key and the options."


def _copies(data: Dataset) -> Iterator[str]:
    varied = np.minimum((data.scores == 1).sum(axis=0), (data.scores == 0).sum(axis=0)) >= LEAST
    first: dict[bytes, str] = {}
    for position in np.flatnonzero(varied):
        item = data.test.items[position]
        if (twin := first.setdefault(data.scores[:, position].tobytes(), item)) != item:
            yield f"The items {listing([twin, item])} have the same scores: is one a copy?"
    if data.seconds is not None:
        # Five times that agree, and are not all one time limit, do not happen by chance.
        varied = np.fmin.reduce(data.seconds, axis=1) < np.fmax.reduce(data.seconds, axis=1)
        rows = np.flatnonzero(varied & (np.isfinite(data.seconds).sum(axis=1) >= 5))
        hashes = pd.util.hash_pandas_object(pd.DataFrame(data.seconds[rows]), index=False)
        if len(copies := rows[hashes.duplicated(keep=False)]):
            yield (
                f"The persons {listing(data.persons[row] for row in copies)} have the very times of "
                "another: copied rows?"
            )


def _clocks(data: Dataset, seconds: np.ndarray) -> Iterator[str]:
    pages, timed = np.array(data.test.pages, object), np.isfinite(seconds)
    longest = np.fmax.reduce(seconds)
    at_longest = (seconds == longest).sum(axis=0)
    if (limited := at_longest >= np.maximum(PILE * timed.sum(axis=0), 5)).any():
        share = at_longest[limited].sum() / timed[:, limited].sum()
        yield (
            f"On {listing(pages[limited])}, {share:.0%} of the times equal the longest one: a time limit or "
            "a code? The model takes them as exact times."
        )
    if hours := int((seconds > HOUR).sum()):
        yield (
            f"{counted(hours, 'time')} of over an hour, up to {np.nanmax(longest) / HOUR:.1f} hours: idle "
            "screens?"
        )
    known = seconds[timed]
    if len(known) and (known == known.round()).all() and (short := (known <= 2).mean()) > 0.01:
        yield f"Times are whole seconds and {short:.0%} are 1 or 2, which is coarse for the times of guesses."
    for page, (earlier, later) in zip(pages[1:], pairwise(seconds.T), strict=True):
        both = ~np.isnan(earlier + later)
        if both.sum() >= LEAST and np.ptp(later[both]) > 0 and (earlier[both] == later[both]).all():
            yield (
                f"The times of {listing([page])} repeat those of the item before. If they share a page, "
                "give them one `time`."
            )


def _fast_answers(methods: pd.DataFrame) -> Iterator[str]:
    for row in methods[methods["method"] == "fixed"].to_dict("records"):
        n, accuracy, chance = row["rapid_scored"], row["rapid_correct"], row["chance"]
        if n >= LEAST and accuracy - chance > max(0.1, SURE * np.sqrt(chance * (1 - chance) / n)):
            yield (
                f"Answers under {row['median_threshold']:g} s are {accuracy:.0%} correct, against a chance "
                f"of {chance:.0%}: many fast answers are not guesses."
            )


def unpaired_cells(data: Dataset) -> tuple[int, int]:
    """How many scores lack a time, and how many times of an item's own lack a score."""
    if data.seconds is None:
        return 0, 0
    timed, scored = np.isfinite(data.seconds)[:, data.test.item_page], data.scores != MISSING
    return int((scored & ~timed).sum()), int((timed & ~scored & data.test.has_own_page).sum())
