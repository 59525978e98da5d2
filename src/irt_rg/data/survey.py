"""A best guess at the layout of a bare data file, for a draft config that its owner then corrects."""

import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property

import numpy as np

from irt_rg.data.names import naturally_sorted
from irt_rg.data.sheet import person_column
from irt_rg.data.table import Table
from irt_rg.data.values import code, is_blank
from irt_rg.errors import InputError
from irt_rg.text import listing

MAX_ANSWERS = 12  # more distinct values than this are not the answers to one item

_PERSON = re.compile(
    r"^id$|person|subj|stu|particip|examinee|respondent|candidate|pupil|user|^pid$|_id$", re.I
)
_ITEM = re.compile(r"item|question|task|problem|stimul", re.I)
_SCORE = re.compile(r"score|correct|acc|resp|answer|^y$", re.I)
_TIME = re.compile(r"(^|[^a-z])(rt|t|ms|sec|secs|seconds)($|[^a-z])|time|latenc|durat", re.I)
_LOG = re.compile(r"^(log|ln)|(log|ln)$", re.I)
_YES_NO = [
    ("y", "n"),
    ("yes", "no"),
    ("t", "f"),
    ("correct", "incorrect"),
    ("correct", "wrong"),
    ("right", "wrong"),
]


@dataclass
class Column:
    table: Table
    name: str

    @cached_property
    def distinct(self) -> list[str]:
        return [text for text in self.table.coded(self.name)[1] if not is_blank(text)]

    @cached_property
    def answers(self) -> set[str]:
        """The codes in a column that has few; otherwise none."""
        if self.table.distinct_count(self.name) > 3 * MAX_ANSWERS:
            return set()
        codes = set(map(code, self.distinct))
        return codes if len(codes) <= MAX_ANSWERS and not any("." in answer for answer in codes) else set()

    @cached_property
    def numbers(self) -> np.ndarray:
        """The known values of a numeric column; otherwise none."""
        try:
            values = self.table.numbers(self.name)
        except InputError:
            return np.empty(0)
        return values[~np.isnan(values)]

    @property
    def is_scored(self) -> bool:
        real = self.answers - missing_codes(self.answers)
        return bool(real) and any(real <= set(pair) for pair in [("1", "0"), *_YES_NO])

    @property
    def may_be_time(self) -> bool:
        if _LOG.search(self.name) or not len(self.numbers) or (self.answers and not _TIME.search(self.name)):
            return False
        return not self.is_scored and len(np.unique(self.numbers[self.numbers < 0])) <= 2


@dataclass
class Survey:
    person: str | None = None
    long: dict[str, str] = field(default_factory=dict)
    items: dict[str, set[str]] = field(default_factory=dict)  # each with the answers seen
    time_columns: dict[str, str] = field(default_factory=dict)  # of a wide file, by item
    untimed: list[str] = field(default_factory=list)  # items whose time column was not found
    times: np.ndarray = field(default_factory=lambda: np.empty(0))


def survey(responses: Table, times: Table | None) -> Survey:
    columns = _columns(responses)
    time_columns = list((_columns(times) if times else columns).values())
    return _long_survey(responses, columns, time_columns) or _wide_survey(
        responses, columns, time_columns, bool(times)
    )


def missing_codes(answers: set[str]) -> set[str]:
    """The codes that usually mean no answer: negative ones and 99; beside small answers, 9 too."""
    codes = {answer for answer in answers if re.fullmatch(r"-[0-9]+|9+[789]", answer)}
    return codes | ({"9"} & answers if not answers & set("5678") else set())


def yes_and_no(answers: set[str]) -> tuple[str, str] | None:
    return next((pair for pair in _YES_NO if answers == set(pair)), None)


def _columns(table: Table) -> dict[str, Column]:
    table.load(name for name in table.columns if _PERSON.search(name) or _ITEM.fullmatch(name.split("_")[0]))
    return {name: Column(table, name) for name in table.columns}


def _person_candidates(table: Table) -> list[str]:
    named = person_column(table)
    return (
        [named]
        if named
        else [name for name in table.columns if _PERSON.search(name) and not _ITEM.search(name)]
    )


def _long_survey(table: Table, columns: dict[str, Column], time_columns: list[Column]) -> Survey | None:
    """A file is long if its persons repeat, but never with the same item."""
    named_items = sorted(filter(_ITEM.search, columns), key=table.distinct_count, reverse=True)
    persons = _person_candidates(table)
    if any(table.distinct_count(person) == table.n_rows for person in persons):
        return None
    for person, item in ((person, item) for person in persons for item in named_items[:3]):
        (person_codes, _), (item_codes, items) = table.coded(person), table.coded(item)
        if len(np.unique(person_codes * len(items) + item_codes)) == table.n_rows:
            break
    else:
        return None
    others = [
        column for name, column in columns.items() if name not in (person, item) and len(column.answers) > 1
    ]
    if not others:
        raise InputError(f"{table.name}: no column looks like responses. The columns are {listing(columns)}.")
    response = max(others, key=lambda column: (column.is_scored, bool(_SCORE.search(column.name))))
    found = Survey(person, {"item": item, "response": response.name})
    if time := next((c for c in time_columns if _TIME.search(c.name) and c.may_be_time), None):
        found.long["time"], found.times = time.name, time.numbers
    answer_codes, answers = table.coded(response.name)
    seen: dict[str, set[str]] = {name: set() for name in naturally_sorted(items)}
    for pair in np.unique(item_codes * len(answers) + answer_codes):
        if not is_blank(answer := answers[pair % len(answers)]):
            seen[items[pair // len(answers)]].add(code(answer))
    found.items = seen
    return found


def _wide_survey(
    table: Table, columns: dict[str, Column], time_columns: list[Column], own_file: bool
) -> Survey:
    unique = [name for name in _person_candidates(table) if table.distinct_count(name) == table.n_rows]
    person = unique[0] if unique else None
    times = {
        c.name: c
        for c in time_columns
        if c.name != person and (c.may_be_time or (own_file and len(c.numbers)))
    }
    answers = {
        name: c
        for name, c in columns.items()
        if name != person and c.answers and (own_file or name not in times)
    }
    pairs = {name: time for name in answers if (time := _time_of(name, list(times)))}
    if not own_file and len(pairs) < len(answers) / 2:
        pairs = {}
    # Background columns have no time, and their names are unlike the items', which are numbered.
    numbered = [name for name in answers if name in pairs or re.search("[0-9]", name)]
    scored = [name for name, column in answers.items() if column.is_scored]
    names = (
        numbered
        if len(numbered) >= len(answers) / 2
        else scored
        if len(scored) >= len(answers) / 2
        else list(answers)
    )
    if not names:
        raise InputError(
            f"{table.name}: no column looks like the answers to an item. The columns are {listing(columns)}."
        )
    found = Survey(person, items={name: answers[name].answers for name in names}, time_columns=pairs)
    found.untimed = [name for name in names if name not in pairs] if pairs or own_file else []
    found.times = np.concatenate(
        [found.times, *(times[time].numbers for time in dict.fromkeys(pairs.values()))]
    )
    return found


def _time_of(item: str, times: list[str]) -> str | None:
    """The time column with the item's numbers in its name (Y1 and RT1), or with its name (sum and sum_rt)."""
    if item in times:
        return item
    numbers = re.findall("[0-9]+", item)
    if numbers:
        candidates = [time for time in times if re.findall("[0-9]+", time) == numbers]
    else:
        candidates = [time for time in times if item.casefold() in time.casefold() and _TIME.search(time)]
    return max(candidates, key=lambda time: SequenceMatcher(None, item, time).ratio(), default=None)
