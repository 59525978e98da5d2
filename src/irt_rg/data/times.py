"""From recorded times to seconds, and what they show of the clock: its step, its zeros and its limits."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from irt_rg.config.data import DataSettings, TimeUnit
from irt_rg.data.dataset import Clock, Structure
from irt_rg.data.names import Names
from irt_rg.data.table import Table
from irt_rg.errors import InputError
from irt_rg.text import counted, listing, quoted, suggestion

UNIT_NAMES = {"s": "seconds", "ms": "milliseconds", "min": "minutes"}
LONGEST_MEDIAN = 500  # no test has a median time of over eight minutes for an item
SHORTEST_MEDIAN = 0.2  # nor one below a simple reaction time
FEWEST_TIMES = 30  # fewer may be whole seconds by chance
NEGLIGIBLE = 0.002  # zeros below this share of the times move no rate, so they are never asked about
OVERSHOOT = 0.05  # how far past its limit a time-out may be stamped, as a share of the limit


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


def read_clock(
    seconds: NDArray,
    scores: NDArray,
    test: Structure,
    settings: DataSettings,
    known_pages: Collection[str],
    notes: list[str],
) -> Clock:
    """The clock that `settings` state or the times show. Each 0 in `seconds` becomes `Clock.zero` or NaN."""
    step = settings.time_step
    if step is None:
        step = 0.0 if settings.cleaned else find_step(typical_times(seconds))
        if step:
            how = "rounded to the nearest" if settings.time_rounding == "nearest" else "cut down"
            notes.append(
                f"The times are in steps of {step:g} s, and are taken as {how} (`data.time_rounding`)."
            )
    clock = Clock(step, settings.time_rounding == "nearest")
    _settle_zeros(seconds, scores, test, clock, settings.zero_times, notes)

    stated, limits = settings.time_limit, np.full(len(test.pages), np.inf)
    if isinstance(stated, dict):
        pages, known = Names(test.pages), Names(known_pages)
        for page, limit in stated.items():
            if (position := pages.find(page)) is not None:
                limits[position] = limit
            elif page not in known:
                raise InputError(
                    f"`data.time_limit`: no item or page has the time {quoted(page)}."
                    + (suggestion(page, test.pages) or f" The times are {listing(test.pages)}.")
                )
    elif isinstance(stated, float):
        limits[:] = stated
    elif stated is None and not settings.cleaned:
        limits = find_limits(seconds, step)
    if np.isinf(limits).all():
        return clock
    if not settings.cleaned:
        low, high = limits.min(), limits[np.isfinite(limits)].max()
        notes.append(
            f"{counted(int((seconds >= limits).sum()), 'time')} reached a time limit of {low:g} s"
            + (f" to {high:g} s" if high > low else "")
            + (
                "."
                if stated
                else ", found from their pile-up. If there was none, set `data.time_limit: none`."
            )
        )
    return Clock(clock.step, clock.nearest, limits)


def find_step(times: NDArray) -> float:
    """1 for whole seconds, more for a coarser clock, and 0 for a finer one."""
    nearest = np.round(times)
    whole = np.abs(times - nearest) < 1e-6
    if len(times) < FEWEST_TIMES or whole.mean() < 0.99 or len(distinct := np.unique(nearest[whole])) < 2:
        return 0.0
    return float(np.gcd.reduce(distinct.astype(np.int64))) if len(distinct) > 4 else 1.0


def find_limits(seconds: NDArray, step: float) -> NDArray[np.float64]:
    """Each page's time limit, or inf. A page with few time-outs takes the limit that other pages show."""
    pages = [np.sort(column[np.isfinite(column)]) for column in seconds.T]
    limits = np.array([_pile_up(times, step) for times in pages])
    overall = _pile_up(np.sort(np.concatenate(pages)), step)
    limits[np.isclose(limits, overall, rtol=OVERSHOOT)] = overall
    longest = np.array([times[-1] if len(times) else 0 for times in pages])
    for limit in np.unique([overall, *limits]):
        within = np.isinf(limits) & (longest <= limit * (1 + 2 * OVERSHOOT))
        reaching = within & (longest >= limit)
        general = (reaching | (limits == limit)).mean() > 0.5
        limits[within if general else reaching] = limit
    return limits


def _pile_up(times: NDArray, step: float) -> float:
    """Where the sorted `times` pile up at their end, or inf. A density otherwise falls towards its end."""
    if len(times) < FEWEST_TIMES:
        return np.inf
    # Spans of several widths, each ending below a few strays: time-outs that were stamped much later.
    strays = np.unique(np.geomspace(1, len(times) / 20 + 1, 12).astype(int))[:, None] - 1
    top = times[-1 - strays]
    width = top * OVERSHOOT / [1, 2, 4, 10, 50]
    width = step * np.ceil(width / step) if step else width
    edges = np.searchsorted(times, top + step / 2 - np.multiply.outer([3, 2, 1, 0], width), side="right")
    further, below, pile = np.diff(edges, axis=0)
    density = np.maximum((further + below) / 2, 1)
    # A code for a missing time, or a page shown for a fixed time, has no times leading up to it.
    approached = (edges[2] >= 5) & (times[edges[2] - 1] > top / 2) & (top >= 5 * step)
    is_pile = approached & (pile >= 10 * strays) & (pile >= 1.5 * np.maximum(below, density))
    is_pile &= bdtrc(pile - 1, pile + below + further, 1 / 3) < 1e-7
    if not is_pile.any():
        return np.inf
    surprise = pile * np.log(np.maximum(pile, 1) / density)
    row, column = best = np.unravel_index(np.argmax(surprise * is_pile), pile.shape)
    # The pile starts where the times become denser than half its own mean.
    span = times[edges[2, row, column] : edges[3, row, column]]
    excess = (
        np.arange(len(span), 0, -1)
        - max(len(span) / 2, 1.5 * density[best]) * (top[row] - span) / width[best]
    )
    return float(span[np.argmax(excess)])


def _settle_zeros(
    seconds: NDArray, scores: NDArray, test: Structure, clock: Clock, stated: str | None, notes: list[str]
) -> None:
    zero = seconds == 0
    if stated == "rounded" and not clock.step and zero.any():
        raise InputError(
            "`data.zero_times: rounded` needs the clock's step, and these times are not whole seconds. "
            "State it in seconds, such as `data.time_step: 0.1`."
        )
    if not zero.any():
        return
    rounded = np.zeros_like(zero)
    if clock.step and stated != "missing":
        answered = np.zeros_like(zero)
        np.logical_or.at(answered.T, test.item_page, scores.T >= 0)
        candidates = zero & (seconds > 0).any(axis=0)  # a page with nothing but zeros was not timed
        if stated or _answers_were_rapid(seconds, candidates, scores, test, clock.step):
            rounded |= (zero if stated else candidates) & answered
        # Many exports write 0 for an item never shown, so such skips count only beside slightly slower ones.
        unanswered = candidates & ~answered
        if unanswered.sum() <= 3 * (~answered & (seconds > 0) & (seconds <= clock.step)).sum():
            rounded |= unanswered
    seconds[zero] = np.where(rounded[zero], clock.zero, np.nan)
    if rounded.any():
        under = clock.step / (2 if clock.nearest else 1)
        notes.append(f"{counted(int(rounded.sum()), 'time')} of 0 counted as under {under:g} s.")
    if unknown := int((zero & ~rounded).sum()):
        notes.append(f"{counted(unknown, 'time')} of 0 counted as unknown.")


def _answers_were_rapid(
    seconds: NDArray, zero: NDArray, scores: NDArray, test: Structure, step: float
) -> bool:
    """Rounded zeros come with times of one step, and score like them. Lost times score like any others."""
    answered, right = scores >= 0, scores == test.max_score
    at_zero = zero[:, test.item_page] & answered
    next_up = ((seconds > 0) & (seconds <= step))[:, test.item_page] & answered
    slower = (seconds > step)[:, test.item_page] & answered
    zeros, ones = int(at_zero.sum()), int(next_up.sum())
    if zeros < max(5, NEGLIGIBLE * answered.sum()):
        return zeros <= 3 * ones
    accuracy = right[at_zero].mean()
    if zeros <= 3 * ones:
        pooled = right[at_zero | next_up].mean()
        if abs(accuracy - right[next_up].mean()) <= 3.3 * np.sqrt(
            pooled * (1 - pooled) * (1 / zeros + 1 / ones)
        ):
            return True
    usual = ((right & slower).sum(axis=0) + 0.5) / (slower.sum(axis=0) + 1) @ at_zero.sum(axis=0) / zeros
    ordinary = accuracy > usual - 3 * np.sqrt(usual * (1 - usual) / zeros)
    if zeros > 10 * ones and (ordinary or accuracy == 0):
        return False
    raise InputError(
        f"{counted(zeros, 'answer')} have a time of 0, and the data leave open what it means: {accuracy:.0%} "
        f"of them are right, against {usual:.0%} of slower answers, and {ones:,} have a time of {step:g} s. "
        f"Set `data.zero_times: rounded` if 0 means under {step:g} s, or `data.zero_times: missing` if it "
        "means that no time was recorded."
    )
