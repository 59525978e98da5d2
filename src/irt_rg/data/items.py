"""What the config and the item table say of each item."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import numpy as np

from irt_rg.config.structure import CREDIT_COLUMNS, ITEM_COLUMNS, TestSettings, parse_options
from irt_rg.data.names import Names, respelling_hint
from irt_rg.data.table import Table
from irt_rg.data.values import cell_text, is_blank
from irt_rg.errors import InputError
from irt_rg.text import fold, listing, quoted, suggestion

HIGHEST_SCORE = 50
NO_TESTLET = {"-1", "-", "none", "independent"}  # what other programs and people write for none


@dataclass(frozen=True)
class Item:
    name: str
    origin: str  # where it was declared, for messages
    testlet: str = ""
    options: float = np.nan
    correct: tuple[str, ...] | str = ()  # a cell's text is split into codes once the answers are known
    response: str = ""  # its columns, where they were named
    time: str = ""
    partial: tuple[str, ...] | str = ()  # as `correct`
    scores: tuple[int, ...] = ()  # the scores that are its categories, where they were stated
    own_options: bool = False  # whether its row gave `options`

    @property
    def page(self) -> str:
        return self.time or self.name


@dataclass(frozen=True)
class ItemTable:
    """The declared items, and the table that they came from."""

    items: list[Item]
    table: Table
    roles: dict[str, str] = field(default_factory=dict)  # the column of each of ITEM_COLUMNS that it has


def item_column(table: Table, *names: str | None) -> str:
    """The column of item names: the first of `names` that the table has, or else its row labels."""
    for name in filter(None, names):
        if column := table.find(name):
            return column
    return table.require("item", "test.columns.item") if table.row_labels is None else table.row_labels


def load_item_names(table: Table, column: str, *text: str) -> list[str]:
    table.load([column, *text])
    names = table.unique_names(column, "item")
    if not column and counts_rows(names):
        raise InputError(
            f"{table.name}: there is no column 'item', and items are never matched by row number. Add one."
        )
    return names


def counts_rows(names: list[str]) -> bool:
    """Whether row names only number the rows, as R and pandas do by default."""
    return names[0] in ("0", "1") and names == list(
        map(str, range(int(names[0]), int(names[0]) + len(names)))
    )


def read_item_table(table: Table, test: TestSettings, long_item: str | None) -> ItemTable:
    wanted = ITEM_COLUMNS + CREDIT_COLUMNS if table.settings.partial_credit else ITEM_COLUMNS
    roles = {
        role: table.require(named, f"test.columns.{role}")
        for role in wanted
        if (named := getattr(test.columns, role))
    }
    claimed = set(roles.values())
    roles = {
        role: column for role in wanted if (column := table.find(role)) and column not in claimed
    } | roles
    if (
        "partial" not in wanted
        and not table.settings.cleaned
        and (test.columns.partial or table.find("partial"))
    ):
        table.notes.append(
            f"{table.name}: its partial-credit codes count only with `data.partial_credit: true`."
        )
    if "testlet" not in roles and not table.settings.cleaned and (plural := table.find("testlets")):
        roles["testlet"] = plural
    roles["item"] = roles.get("item") or item_column(table, long_item)
    names = load_item_names(table, roles["item"], *roles.values())
    _note_near_headers(table, roles)

    def cells(role: str) -> list[str]:
        texts = table.texts(roles[role]) if role in roles else [""] * len(names)
        return ["" if table.is_blank(text) else text for text in texts]

    options = [options_value(test.options)] * len(names)
    if "options" in roles:
        options = [
            _cell_options(text, test, table, row, roles)
            for row, text in enumerate(table.texts(roles["options"]))
        ]

    def codes(role: str) -> list[tuple[str, ...] | str]:
        return list(map(_key, table.cells(roles[role]))) if role in roles else [()] * len(names)

    scores = [_stated_scores(cell, table, row, roles) for row, cell in enumerate(codes("scores"))]
    testlets = [
        name if table.settings.cleaned or fold(name) not in NO_TESTLET else "" for name in cells("testlet")
    ]
    columns = zip(
        *(names, testlets, options, codes("correct"), cells("response"), cells("time")),
        *(codes("partial"), scores, map(bool, cells("options"))),
        strict=True,
    )
    items = [Item(name, table.where(row), *rest) for row, (name, *rest) in enumerate(columns)]
    return ItemTable(items, table, roles)


def options_value(options: int | str | None) -> float:
    return np.nan if options is None else np.inf if options == "open" else float(options)


def whole_score(text: str) -> int | None:
    return int(text) if re.fullmatch("[0-9]{1,3}", text) and int(text) <= HIGHEST_SCORE else None


def split_codes(cell: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[\s,;|]+", cell) if part)


def with_listed_testlets(items: list[Item], test: TestSettings) -> list[Item]:
    """`items` with the testlets of `test.testlets`."""
    items, names = list(items), [item.name for item in items]
    known = Names(names)
    for testlet in test.testlets:
        where = f"`test.testlets`, {quoted(testlet.name)}"
        for name in testlet.items:
            if (position := known.find(name)) is None:
                raise InputError(f"{where}: unknown item {quoted(name)}.{_near(name, names)}")
            item = items[position]
            if item.testlet not in ("", testlet.name):
                raise InputError(
                    f"{where}: item {quoted(name)} is already in testlet {quoted(item.testlet)}."
                )
            time = testlet.time or item.time or testlet.name if testlet.format == "all/page" else item.time
            items[position] = replace(item, testlet=testlet.name, time=time)
        pages = {items[known.find(name) or 0].page for name in testlet.items}
        if testlet.format == "all/page" and len(pages) > 1:
            raise InputError(
                f"{where}: an all/page testlet has one time, but its items have {listing(sorted(pages))}."
            )
    return items


def select(items: list[Item], test: TestSettings, others: Sequence[str] | None) -> list[Item]:
    """The items that `include` and `exclude` leave. These may also name `others`; None allows any name."""
    groups: dict[str, set[str]] = {}
    for item in items:
        for name in (item.name, item.testlet or item.page):
            groups.setdefault(name, set()).add(item.name)
    names = list(groups)
    known, spare = Names(names), Names(others or ())

    def members(setting: str) -> set[str]:
        found: set[str] = set()
        for name in getattr(test, setting):
            if (position := known.find(name)) is not None:
                found |= groups[names[position]]
            elif setting == "include" or (others is not None and name not in spare):
                raise InputError(
                    f"`test.{setting}`: unknown item or testlet {quoted(name)}.{_near(name, names)}"
                )
        return found

    included, excluded = members("include"), members("exclude")
    kept = [
        item for item in items if (item.name in included or not test.include) and item.name not in excluded
    ]
    if not kept:
        raise InputError("`test.include` and `test.exclude` leave no item.")
    return kept


def _near(name: str, names: list[str]) -> str:
    return respelling_hint(name, names) or suggestion(name, names) or f" The test has {listing(names)}."


def _key(cell: object) -> tuple[str, ...] | str:
    if isinstance(cell, list | tuple):
        return tuple(map(cell_text, cell))
    return () if is_blank(text := cell_text(cell)) else text


def _stated_scores(
    cell: tuple[str, ...] | str, table: Table, row: int, roles: dict[str, str]
) -> tuple[int, ...]:
    texts = split_codes(cell) if isinstance(cell, str) else cell
    scores = {whole_score(text) for text in texts}
    if None in scores or len(scores) == 1:
        raise InputError(
            f"{table.where(row, roles['scores'])}: list every score that the item can have, such as 0 1 2, "
            f"in whole numbers up to {HIGHEST_SCORE}."
        )
    return tuple(sorted(score for score in scores if score is not None))


def _cell_options(text: str, test: TestSettings, table: Table, row: int, roles: dict[str, str]) -> float:
    if is_blank(text):
        return options_value(test.blank_options or test.options)
    try:
        return options_value(parse_options(text))
    except ValueError as error:
        raise InputError(f"{table.where(row, roles['options'])}: {error}.") from None


def _note_near_headers(table: Table, roles: dict[str, str]) -> None:
    """A header such as `testlets` would otherwise leave the test without testlets, and say nothing."""
    spare = {column.casefold(): column for column in table.columns if column not in roles.values()}
    for role in ITEM_COLUMNS:
        if role not in roles and (near := get_close_matches(role, spare, n=1, cutoff=0.75)):
            column = quoted(spare[near[0]])
            table.notes.append(
                f"{table.name}: the column {column} is not read as `{role}`. "
                f"If it should be, set `test.columns.{role}` to {column}."
            )
