"""The findings of `irt-rg check`, as sections of plain text."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
from rich.cells import cell_len

from irt_rg.analysis.screening import Screening
from irt_rg.analysis.suspects import Suspect
from irt_rg.config.model import LOW_EFFORT
from irt_rg.data.booklets import OWN_SETS, booklet_names, find_booklets, pages_met
from irt_rg.data.dataset import MISSING, NONE, Dataset
from irt_rg.data.times import UNIT_NAMES, typical_times
from irt_rg.model.thresholds import METHODS
from irt_rg.text import counted, listing, quoted

MAX_ROWS = 100
EDGES = (1, 2, 3, 5, 10, 20, 40, 80, 160, 320)

type Sections = dict[str, list[str]]

_UNTIMED = "If they were never given, set `data.untimed_zeros: not_reached`."
SUSPECTS = {
    "reversed": "Abler persons do worse on {names}: check the key.",
    "below chance": "Accuracy is below chance on {names}: check the key and the options.",
    "odd items": "Every column is taken for an item, but {names} is not numbered like the others. If it is "
    "no item, name it in `data.covariates`.",
    "copied item": "The items {names} have the same scores: is one a copy?",
    "copied persons": "The persons {names} have the very times of another: copied rows?",
    "absentees": "{persons} have only scores of 0 and no times, as absentees do: {names}. That makes every "
    f"item look harder. {_UNTIMED}",
    "unreached": "{cells:,} scores of 0 have no time, or a time of 0, and the {persons} who have them got no "
    "untimed answer right, as with time-outs or trailing items that were not reached. That makes those items "
    f"look harder. {_UNTIMED}",
    "all wrong": "{persons} have only scores of 0, far more than have one or two right: {names}. If they "
    "were absent, leave them out with `data.drop_rows`, or empty their cells.",
    "total times": "Each person has the same time on every item, as if it were their total for the test. "
    "Name the columns with each item's own time, or fit a model without times, such as rasch.",
    "running times": "Each person's times grow from every item to the next, like a running clock. Name the "
    "columns with each item's own time, or subtract from each time the one before.",
    "time unit": "The median time is {median:,.4g} s, which suggests another unit. Correct `data.time_unit` "
    "(s, ms or min).",
    "time codes": "The time {codes} occurs far more often than those near it, like a code for a missing "
    "time. List it in `data.missing.times`.",
    "constant times": "Every time for {names} is the same: is it a code or a time limit?",
    "idle": "Times of over an hour: {count:,}, up to {hours:.1f} hours. Idle screens?",
    "repeated times": "The times of {names} repeat those of the item before, and would count twice. If they "
    "share a page, give them one `time` in the item table.",
    "inexact times": "{share:.0%} of the times are at a limit, or too short for the clock's step, and this "
    "model takes them as exact. Use the default model, or set `model.intervals: true`.",
    "fast answers": "Answers under {seconds:g} s are {accuracy:.0%} correct, against a chance of "
    "{chance:.0%}: many fast answers are not guesses.",
}


def describe_suspect(suspect: Suspect) -> str:
    names = suspect.facts.get("names", ())
    codes = " and ".join(f"{code:.10g}" for code in suspect.facts.get("codes", ()))
    words = {"names": listing(names), "persons": counted(len(names), "person"), "codes": codes}
    return SUSPECTS[suspect.kind].format(**suspect.facts | words)


def describe(data: Dataset, screening: Screening) -> Sections:
    sections = {"Structure": _structure(data), "Missing data": _missingness(data, screening)}
    if data.seconds is not None and np.isfinite(data.seconds).any():
        sections["Times"] = _times(data.seconds)
        sections["Threshold methods"] = _methods(screening)
    return sections | {"Items": _items(screening.items)}


def describe_reading(data: Dataset) -> list[str]:
    settings, keys = data.reading.get("data", {}), data.reading.get("test", {}).get("items", ())
    keyed = sum(bool(row["correct"]) for row in keys)
    lines = [*data.files, f"Scores: {counted(keyed, 'item')} by key, {len(keys) - keyed:,} as they stand."]
    if partial := [item for item, full in zip(data.test.items, data.test.max_score, strict=True) if full > 1]:
        lines.append(f"Partial credit on {counted(len(partial), 'item')}: {listing(partial)}.")
    if data.seconds is not None:
        unit = settings.get("time_unit")
        lines.append(
            f"Times: in {UNIT_NAMES[unit]}." if unit else "Times: no unit is stated; they look like seconds."
        )
    lines += [
        f"Missing codes of {kind}: {listing(codes)}." for kind, codes in settings.get("missing", {}).items()
    ]
    return [*lines, *data.notes]


def _structure(data: Dataset) -> list[str]:
    test = data.test
    sizes = (len(data.persons), "person"), (len(test.items), "item"), (len(test.pages), "page")
    lines = [", ".join(counted(*size) for size in sizes) + "."]
    formats: dict[str, list[str]] = {}
    for position, testlet in enumerate(test.testlets):
        pages = test.page_size[test.page_testlet == position]
        kind = "one/page" if (pages == 1).all() else "all/page" if len(pages) == 1 else "mixed"
        formats.setdefault(kind, []).append(testlet)
    lines.append(f"{counted(int((test.item_testlet == NONE).sum()), 'independent item')}.")
    lines += [
        f"{counted(len(names), kind + ' testlet')}: {listing(names)}." for kind, names in formats.items()
    ]
    options = Counter(
        "not given" if np.isnan(k) else "open" if np.isinf(k) else f"{k:g}" for k in np.sort(test.options)
    )
    return [*lines, "Options: " + ", ".join(f"{k} ({counted(n, 'item')})" for k, n in options.items()) + "."]


def _missingness(data: Dataset, screening: Screening) -> list[str]:
    observed = data.scores != MISSING
    spans = [
        f"{n.min():,} to {n.max():,} (median {n.median():,.0f})"
        for n in (screening.persons["responses"], screening.items["responses"])
    ]
    lines = [
        f"{counted(int(observed.sum()), 'response')}; {1 - observed.mean():.1%} of the cells are missing."
    ]
    if not observed.all():
        lines.append(f"Responses for each person: {spans[0]}; for each item: {spans[1]}.")
        booklets = find_booklets(pages_met(data), booklet_names(data))
        common = [booklet for booklet in booklets if booklet.name != OWN_SETS]
        own = sum(len(booklet.persons) for booklet in booklets if booklet.name == OWN_SETS)
        if len(common) > 1 or own:
            lines.append(
                f"{counted(len(common), 'booklet')}, and {counted(own, 'person')} with an item set of their "
                "own."
            )
    for label, cells in (("omitted", data.omitted), ("not reached", data.not_reached)):
        if cells is not None:
            lines.append(f"Of the missing cells, {cells.sum():,} were {label}.")
    if data.seconds is not None and (
        untimed := (observed & np.isnan(data.seconds)[:, data.test.item_page]).sum()
    ):
        lines.append(f"{counted(int(untimed), 'response')} with no time.")
    return lines


def _times(seconds: np.ndarray) -> list[str]:
    times = seconds[np.isfinite(seconds)]
    low, median, high = np.quantile(typical_times(seconds), [0.05, 0.5, 0.95])
    shares = np.bincount(np.searchsorted(EDGES, times, "right"), minlength=len(EDGES) + 1) / len(times)
    labels = [
        f"under {EDGES[0]}",
        *(f"{a} to {b}" for a, b in pairwise(EDGES)),
        f"{EDGES[-1]} or more",
    ]
    return [
        f"Median {median:.1f} s; 90% between {low:.1f} and {high:.1f} s; from {times.min():.3g} to "
        f"{times.max():,.0f} s.",
        *(
            f"{label:>11} s {share:6.1%} {'#' * round(40 * share / shares.max())}".rstrip()
            for label, share in zip(labels, shares, strict=True)
        ),
    ]


def _methods(screening: Screening) -> list[str]:
    methods, by_item = screening.methods, screening.thresholds
    columns = {
        "method": [_label(method) for method in methods["method"]],
        "items": [f"{n} of {len(screening.items)}" for n in methods["items"]],
        "median s": _numbers(methods["median_threshold"], ".1f"),
        "rapid": _numbers(methods["rapid_share"], ".1%"),
        "correct": _numbers(methods["rapid_correct"], ".0%"),
        "chance": _numbers(methods["chance"], ".0%"),
        "mean effort": _numbers(screening.persons.filter(like="effort_").mean(), ".3f"),
        f"effort < {LOW_EFFORT}": [
            counted(n, "person") if items else "-"
            for n, items in zip(methods["low_effort"], methods["items"], strict=True)
        ],
    }
    lines = aligned(columns)
    lines.append("Effort (by person) and fidelity (by item) are the shares of responses that are not rapid.")
    for method, rows in by_item[by_item["note"] != ""].groupby("method", sort=False):
        lines.append(f"{_label(str(method))} has no threshold for:")
        for note, items in rows.groupby("note", sort=False)["item"]:
            lines.append(f"  {listing(items, 4)}: {str(note).removeprefix('no threshold: ')}")
    return lines


def _label(method: str) -> str:
    return METHODS[method] + (" (CUMP)" if method == "cump" else "")


def _items(items: pd.DataFrame) -> list[str]:
    shown = items.head(MAX_ROWS)
    columns = {
        "item": [name if name.isprintable() and len(name) < 30 else quoted(name) for name in shown["item"]],
        "n": _numbers(shown["responses"], ",.0f"),
        "correct": _numbers(shown["correct"], ".2f"),
        "item-rest": _numbers(shown["item_rest"], ".2f"),
    }
    lines = []
    if "time_median" in shown:
        columns["median s"] = _numbers(shown["time_median"], ".1f")
        for method in METHODS:
            pairs = zip(shown[f"threshold_{method}"], shown[f"fidelity_{method}"], strict=True)
            columns[method] = [
                "none" if np.isnan(seconds) else f"{seconds:.1f} ({share:.2f})" for seconds, share in pairs
            ]
        lines.append("Under each method: its threshold in seconds, and the item's fidelity.")
    more = (
        [f"... and {counted(len(items) - MAX_ROWS, 'more item')}; --out writes them all."]
        if len(items) > MAX_ROWS
        else []
    )
    return lines + aligned(columns) + more


def _numbers(values: pd.Series, spec: str) -> list[str]:
    return ["-" if np.isnan(value) else format(value, spec) for value in values]


def aligned(columns: dict[str, list[str]]) -> list[str]:
    """The first column to the left, the others to the right; wide scripts take two cells of a terminal."""
    padded = []
    for position, (header, cells) in enumerate(columns.items()):
        width = max(map(cell_len, (header, *cells)))
        gaps = [(cell, " " * (width - cell_len(cell))) for cell in (header, *cells)]
        padded.append([gap + cell if position else cell + gap for cell, gap in gaps])
    return ["  ".join(row) for row in zip(*padded, strict=True)]
