"""From recorded times to seconds."""

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.data import TimeUnit
from irt_rg.data.dataset import Structure
from irt_rg.data.table import Table
from irt_rg.errors import InputError

UNIT_NAMES = {"s": "seconds", "ms": "milliseconds", "min": "minutes"}
LONGEST_MEDIAN = 500  # no test has a median time of over eight minutes for an item
SHORTEST_MEDIAN = 0.2  # nor one below a simple reaction time


def read_times(table: Table, column: str, rows: NDArray[np.bool_] | None = None) -> NDArray[np.float64]:
    """A column of times in the file's unit, with NaN for missing codes. Only `rows` must be valid."""
    advice = "Times are plain numbers; a code for a missing one goes in `data.missing.times`."
    times = table.numbers(column, table.settings.missing.times, advice)
    negative = times < 0 if rows is None else (times < 0) & rows
    if negative.any():
        row = int(np.argmax(negative))
        if np.nanmax(times) < 15 and len(np.unique(times[negative])) > 1:
            fix = "These look like log times: give the times themselves."
        else:
            fix = "List a code for a missing time in `data.missing.times`; turn log times back into times."
        raise InputError(f"{table.where(row, column)}: the time {times[row]:g} is negative. {fix}")
    return times


def to_seconds(times: NDArray[np.float64], unit: TimeUnit | None, source: str) -> None:
    """Convert `times` in place."""
    sample = typical_times(times)
    if unit is None and len(sample) and (doubt := unit_doubt(sample)):
        raise InputError(
            f"{source}: the times look like {doubt}, and no unit is stated. Set `data.time_unit` in a config "
            "to s, ms or min; log times must be turned back into times first."
        )
    if unit == "ms":
        times /= 1000
    elif unit == "min":
        times *= 60


def untimed_zeros(scores: NDArray, seconds: NDArray, test: Structure) -> NDArray[np.bool_]:
    """The answers with no time on pages that were timed, of the persons who got every one of them wrong."""
    timed = np.isfinite(seconds)
    untimed = (~timed & timed.any(axis=0))[:, test.item_page] & (scores >= 0)
    return untimed & ~(untimed & (scores > 0)).any(axis=1, keepdims=True)


def typical_times(times: NDArray[np.float64]) -> NDArray[np.float64]:
    """The positive times, thinned to about 100,000 by taking whole rows."""
    known = times > 0
    step = max(1, int(known.sum()) // 100_000)
    return times[::step][known[::step]]


def unit_doubt(times: NDArray[np.float64]) -> str | None:
    """What positive `times` look like, if not seconds."""
    median, high = np.quantile(times, [0.5, 0.99])
    if median > LONGEST_MEDIAN:
        return f"milliseconds (their median is {median:,.0f})"
    # Logs of seconds stay below 8, and logs of milliseconds bunch around 10. Real times have a long tail.
    if high < 8 or (high < 15 and high < 1.5 * median):
        return f"logs or minutes (99% are below {high:.1f})"
    return None


def time_codes(times: NDArray[np.float64]) -> list[float]:
    """The positive `times` that look like codes for a missing one: far out, or nines, and frequent."""
    longest = float(times.max())
    is_longest = times == longest
    far = longest >= 20 * np.median(times) and longest > 2 * times[~is_longest].max(initial=0)
    codes = [longest] if far and is_longest.sum() >= 3 else []
    for nines in (10.0**digits - last for digits in range(2, 10) for last in (1, 2)):
        if nines <= longest and nines not in codes and (count := (times == nines).sum()) >= 5:
            neighbours = (np.abs(times - nines) <= max(5, 0.05 * nines)).sum() - count
            codes += [nines] if count > neighbours + 5 else []
    return codes
