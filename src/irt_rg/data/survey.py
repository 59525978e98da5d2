"""A best guess at the layout of a bare data file, for a draft config that its owner then corrects."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property

import numpy as np

from irt_rg.config.data import DataSettings, LongColumns
from irt_rg.data.names import naturally_sorted
from irt_rg.data.scores import FEW_ANSWERS
from irt_rg.data.sheet import person_column
from irt_rg.data.table import Table
from irt_rg.data.values import code, is_blank, missing_codes, to_number
from irt_rg.errors import InputError
from irt_rg.text import listing, quoted

_PERSON = re.compile(
    r"^id$|person|subj|stu|particip|examinee|respondent|candidate|pupil|user|^pid$|_id$|id.?number|responseid|e-?mail",
    re.I,
)
_ITEM = re.compile(r"item|question|task|problem|stimul", re.I)
_SCORE = re.compile(r"score|correct|acc|resp|answer|^y$", re.I)
_TIME = re.compile(r"(^|[^a-z])(rt|t|ms|sec|secs|seconds)($|[^a-z])|time|latenc|durat|lapse", re.I)
_RESPONSE_TIME = re.compile(r"(^|[^a-z])rt($|[^a-z])|submit|(resp|react).*time", re.I)
# What accompanies an answer and its time.
_ASIDE = re.compile(r"(?<![a-z])(click|count|order|visit|action|total|grade|elapsed)s?(?![a-z])|stamp", re.I)
_OUT_OF = re.compile(r"/ ?([0-9][0-9.,]*)$")  # as in `Q. 1 /2.00`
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
        if self.table.distinct_count(self.name) > 3 * FEW_ANSWERS:
            return set()
        codes = set(map(code, self.distinct))
        measured = any(re.fullmatch(r"-?[0-9]*[.,][0-9]+", answer) for answer in codes)
        return codes if len(codes) <= FEW_ANSWERS and (full_marks(self.name) or not measured) else set()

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
        if real and full_marks(self.name):
            return True
        return bool(real) and any(real <= set(pair) for pair in [("1", "0"), *_YES_NO])

    @property
    def may_be_time(self) -> bool:
        named = _TIME.search(self.name) or _RESPONSE_TIME.search(self.name)
        if _LOG.search(self.name) or not len(self.numbers) or (self.answers and not named):
            return False
        return not self.is_scored and len(np.unique(self.numbers[self.numbers < 0])) <= 2

    @cached_property
    def likeness_to_time(self) -> tuple[int, bool]:
        """By its name, and then by the long tail that times have and positions lack."""
        patterns = ((_RESPONSE_TIME, 2), (_ASIDE, -1), (_TIME, 1))
        by_name = next((rank for pattern, rank in patterns if pattern.search(self.name)), 0)
        return by_name, bool(self.numbers.max() > 3 * np.median(self.numbers))


@dataclass
class Survey:
    person: str | None = None
    long: dict[str, str] = field(default_factory=dict)
    rows: dict = field(default_factory=dict)  # the settings that leave out rows which hold no responses
    items: dict[str, set[str]] = field(default_factory=dict)  # each with the answers seen
    time_columns: dict[str, str] = field(default_factory=dict)  # of a wide file, by item
    untimed: list[str] = field(default_factory=list)  # items whose time column was not found
    time_doubt: str = ""  # where other columns could hold the times
    times: np.ndarray = field(default_factory=lambda: np.empty(0))


def survey(settings: DataSettings) -> Survey:
    """The layout of the files that `settings` name."""

    def read(path: str | None, role: str, rows: dict) -> dict[str, Column]:
        # `long` only allows the rows that a long file may have.
        table = Table(path or "", role, settings.model_copy(update=rows | {"long": LongColumns()}), [])
        text = [name for name in table.columns if _PERSON.search(name) or _ITEM.fullmatch(name.split("_")[0])]
        table.load([*text, *filter(full_marks, table.columns)])
        table.fetch(table.columns)
        return {name: Column(table, name) for name in table.columns}

    rows = settings.model_dump(include={"skip_rows", "keep_rows", "drop_rows"}, exclude_defaults=True)
    columns = read(settings.responses, "responses", rows)
    for find in (_label_rows, _summary_row, _rows_between_trials):
        if found_rows := {key: value for key, value in find(columns).items() if key not in rows}:
            rows |= found_rows
            columns = read(settings.responses, "responses", rows)
    table = next(iter(columns.values())).table
    times = list((read(settings.times, "times", rows) if settings.times else columns).values())
    found = _long_survey(table, columns, times) or _wide_survey(table, columns, times, bool(settings.times))
    found.rows = rows
    return found


def full_marks(column: str) -> float | None:
    """What a column's name says that its marks are out of."""
    return to_number(found[1].replace(",", ".")) if (found := _OUT_OF.search(column)) else None


def yes_and_no(answers: set[str]) -> tuple[str, str] | None:
    return next((pair for pair in _YES_NO if answers == set(pair)), None)


def _numbers_by_row(column: Column, rows: slice) -> list[float | None]:
    """NaN for a blank, and None for text."""
    codes, texts = column.table.coded(column.name)
    cells = (texts[own] for own in codes[rows])
    return [np.nan if is_blank(text) or text == "-" else to_number(text.replace(",", ".")) for text in cells]


def _label_rows(columns: dict[str, Column]) -> dict:
    """Further header rows: text, in each of the columns that hold numbers below."""
    tops = [_numbers_by_row(column, slice(20)) for column in list(columns.values())[:200]]
    numeric = [top for top in tops if None not in top[4:] and not np.isnan(np.array(top[4:], float)).all()]
    skip = next((row for row in range(4) if not numeric or any(top[row] is not None for top in numeric)), 0)
    return {"skip_rows": skip} if skip else {}


def _summary_row(columns: dict[str, Column]) -> dict:
    """A last row of averages, where the other rows have a few scores."""
    table, averaged, label = next(iter(columns.values())).table, 0, None
    for name, column in list(columns.items())[:200]:
        codes, texts = table.coded(name)
        if (codes == codes[-1]).sum() > 1 or is_blank(texts[codes[-1]]):
            continue
        [last] = _numbers_by_row(column, slice(-1, None))
        if last is None:
            label = label or {name: [texts[codes[-1]]]}
        elif len(texts) <= min(FEW_ANSWERS, table.n_rows / 3) and not last.is_integer():
            averaged += 1
    return {"drop_rows": label} if label and averaged >= 2 else {}


def _rows_between_trials(columns: dict[str, Column]) -> dict:
    """Instructions and the like in a log: rows that never have a score, told by a column such as `task`."""
    table = next(iter(columns.values())).table
    scored = [column for name, column in columns.items() if _SCORE.search(name) and column.is_scored]
    persons = _person_candidates(table)
    if not scored or not persons or any(table.distinct_count(name) > table.n_rows / 2 for name in persons):
        return {}
    codes, texts = table.coded(scored[0].name)
    has_score = ~np.array(list(map(is_blank, texts)))[codes]
    best, most = {}, 0
    for name, column in columns.items():
        # Numbers, and other columns of the response, are empty on a time-out too, which is a trial.
        if column.answers and not len(column.numbers) and not _SCORE.search(name):
            codes, kinds = table.coded(name)
            trials = np.unique(codes[has_score])
            if (others := int((~np.isin(codes, trials)).sum())) > most:
                best, most = {"keep_rows": {name: [kinds[own] for own in trials]}}, others
    return best


def _person_candidates(table: Table) -> list[str]:
    if named := person_column(table):
        return [named]
    names = [name for name in table.columns if _PERSON.search(name) and not _ITEM.search(name)]
    return [name for name in names if "" not in table.coded(name)[1]]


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
    if times := [c for c in time_columns if _TIME.search(c.name) and c.may_be_time]:
        time = max(times, key=lambda column: column.likeness_to_time)
        found.long["time"], found.times = time.name, time.numbers
        found.time_doubt = _doubt(time.name, [other.name for other in times if other is not time])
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
    aside = {
        name
        for name, column in answers.items()
        if _ASIDE.search(name) and not (column.is_scored and name.isidentifier())
    }
    answers = {
        name: column for name, column in answers.items() if name not in aside or len(aside) == len(answers)
    }
    choose, candidates = _time_chooser(times), {name: _times_like(name, list(times)) for name in answers}
    pairs = {name: choose(name, own) for name, own in candidates.items() if own}
    if not own_file and len(pairs) < len(answers) / 2:
        pairs = {}
    # Background columns have no time, and their names are unlike the items', which are numbered.
    numbered = [name for name in answers if name in pairs or re.search("[0-9]", name)]
    scored = [name for name, column in answers.items() if column.is_scored]
    marked = [name for name in answers if full_marks(name)]
    enough = ((marked, 2), (numbered, min(len(answers) / 2, 5)), (scored, len(answers) / 2))
    names = next((group for group, least in enough if len(group) >= least), list(answers))
    if not names:
        raise InputError(
            f"{table.name}: no column looks like the answers to an item. The columns are {listing(columns)}."
        )
    found = Survey(person, items={name: answers[name].answers for name in names})
    pairs = {name: pairs[name] for name in names if name in pairs}
    used = set(pairs.values())
    for name, time in pairs.items():
        found.time_doubt = found.time_doubt or _doubt(
            time, [other for other in candidates[name] if other not in used]
        )
    if not own_file and not any(_RESPONSE_TIME.search(time) for time in used):
        timers = _timers_beside(names, [name for name in times if _RESPONSE_TIME.search(name)], list(columns))
        if timers:
            pairs = timers
            found.time_doubt = (
                f"each item's time is in the nearest column like {quoted(next(iter(pairs.values())))}"
            )
    found.time_columns = pairs
    found.untimed = [name for name in names if name not in pairs] if pairs or own_file else []
    found.times = np.concatenate(
        [found.times, *(times[time].numbers for time in dict.fromkeys(pairs.values()))]
    )
    return found


def _doubt(chosen: str, others: list[str]) -> str:
    return f"the times are in {quoted(chosen)}, and not in {listing(others)}" if others else ""


def _times_like(item: str, times: list[str]) -> list[str]:
    """The time columns with the item's numbers in their name (Y1 and RT1), or its name (sum and sum_rt)."""
    if item in times:
        return [item]
    if numbers := re.findall("[0-9]+", item):
        return [time for time in times if re.findall("[0-9]+", time) == numbers]
    return [time for time in times if item.casefold() in time.casefold() and _TIME.search(time)]


def _time_chooser(times: dict[str, Column]) -> Callable[[str, list[str]], str]:
    """Columns are judged as a series, such as RT1 to RT9, so that every item takes its time from the same."""
    series: dict[str, list[tuple[int, bool]]] = {}
    for name, column in times.items():
        series.setdefault(re.sub("[0-9]+", "", name), []).append(column.likeness_to_time)
    likeness = {stem: Counter(members).most_common(1)[0][0] for stem, members in series.items()}

    def choose(item: str, candidates: list[str]) -> str:
        def rank(time: str) -> tuple:
            by_name, long_tail = likeness[re.sub("[0-9]+", "", time)]
            return by_name, item in time, long_tail, SequenceMatcher(None, item, time).ratio()

        return max(candidates, key=rank)

    return choose


def _timers_beside(items: list[str], timers: list[str], columns: list[str]) -> dict[str, str]:
    """Timers that have numbers of their own, and stand after their page's items, or else before them."""
    order = [name for name in columns if name in items or name in timers]
    pairs, timer = {}, None
    for name in order if order and order[0] in timers else reversed(order):
        if name in timers:
            timer = name
        elif timer:
            pairs[name] = timer
    return pairs if len(set(pairs.values())) >= max(2, len(timers) / 2) else {}
