"""Who meets which items, in what order, and what is known of both: a data set with no answers yet."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.study import choose
from irt_rg.config.study_design import Design, Layout
from irt_rg.data.dataset import MISSING, NONE, Dataset, Structure
from irt_rg.errors import InputError
from irt_rg.study.values import Seeds, expand

ALL = "all"  # the group, or the format, that pools the others


def blank_dataset(design: Design, item_seeds: Seeds, seeds: Seeds) -> Dataset:
    """Placeholders wherever a score or a time will be observed."""
    test = build_structure(design.test)
    group = np.repeat(list(design.groups) or [ALL], _apportion(design, list(design.groups.values())))
    given = _booklet_pages(design, test)
    seen = given & (seeds.stream("missing").random(given.shape) >= design.missing)

    item_columns = {
        name: expand(
            f"item_columns.{name}", value, test.items, item_seeds.stream("column", name), testlet_names(test)
        )
        for name, value in design.item_columns.items()
    }
    person_columns = {
        name: expand(f"person_columns.{name}", value, group.tolist(), seeds.stream("person column", name))
        for name, value in design.person_columns.items()
    }
    if design.groups:
        person_columns["group"] = pd.Categorical(group, list(design.groups))  # type: ignore[assignment]
    shuffle = seeds.stream("order") if design.test.order == "random" else None
    omits = design.generate.skips and {"p_skip", "p_omit"} & set(design.truth)
    return Dataset(
        tuple(str(person + 1) for person in range(design.persons)),
        test,
        np.where(seen[:, test.item_page], 0, MISSING).astype(np.int8),
        np.where(seen, 1.0, np.nan),
        item_table=pd.DataFrame(item_columns),
        person_table=pd.DataFrame(person_columns),
        response_columns={"position": _positions(test, given[:, test.item_page], shuffle)},
        omitted=np.zeros((design.persons, len(test.items)), bool) if omits else None,
    )


def build_structure(layout: Layout) -> Structure:
    blocks = [block for block in layout.blocks for _ in range(block.repeat)]
    count = sum(block.item_count for block in blocks)
    items = tuple(f"i{item + 1:0{max(2, len(str(count)))}}" for item in range(count))
    pages: list[str] = []
    testlets: list[str] = []
    rows: list[tuple[int, int, float, int]] = []  # each item's page, testlet, options and full credit
    for block in blocks:
        if block.is_testlet:
            testlets.append(block.name or f"T{len(testlets) + 1}")
        options = block.options or layout.options or np.nan
        for number, size in enumerate(block.page_sizes, 1):
            suffix = f".{number}" if len(block.page_sizes) > 1 else ""
            pages.append(items[len(rows)] if size == 1 else testlets[-1] + suffix)
            testlet = len(testlets) - 1 if block.is_testlet else NONE
            choices = np.inf if options == "open" else float(options)
            rows += [(len(pages) - 1, testlet, choices, block.max_score)] * size
    if len({*items, *testlets}) < count + len(testlets) or len(set(pages)) < len(pages):
        raise InputError(f"`test.blocks` uses a name twice (testlets: {', '.join(testlets)}). Rename one.")
    item_page, item_testlet, item_options, top = (np.array(column) for column in zip(*rows, strict=True))
    steps = top if top.max() > 1 else None
    return Structure(items, tuple(pages), tuple(testlets), item_page, item_testlet, item_options, steps)


def testlet_names(test: Structure, dimension: str = "item") -> list[str]:
    """The testlet of each item or page; empty for an independent one."""
    index = test.item_testlet if dimension == "item" else test.page_testlet
    return [test.testlets[testlet] if testlet != NONE else "" for testlet in index]


def page_formats(test: Structure) -> NDArray[np.str_]:
    in_testlet = np.where(test.page_size == 1, "one/page", "all/page")
    return np.where(test.page_testlet == NONE, "independent", in_testlet)


def group_names(data: Dataset) -> NDArray[np.str_]:
    """Each person's group."""
    return np.array(data.person_table.get("group", [ALL] * len(data.persons)), str)


def _apportion(design: Design, shares: Sequence[float]) -> NDArray[np.intp]:
    """Whole numbers of persons in proportion to `shares`."""
    ends = np.cumsum([0, *(shares or [1])])
    counts = np.diff(np.round(design.persons * ends / ends[-1])).astype(np.intp)
    if not counts.all():
        raise InputError(f"{design.persons} persons leave a group or a booklet empty. Raise `persons`.")
    return counts


def _booklet_pages(design: Design, test: Structure) -> NDArray[np.bool_]:
    """Persons x pages: what each person is given."""
    if not design.booklets:
        return np.ones((design.persons, len(test.pages)), bool)
    contents = np.array([_pages_named(test, booklet.items) for booklet in design.booklets])
    if unused := [test.pages[page] for page in np.flatnonzero(~contents.any(axis=0))]:
        raise InputError(f"No booklet holds {', '.join(unused)}. Add them to one, or take them off the test.")
    counts = _apportion(design, [booklet.share for booklet in design.booklets])
    # Booklets are dealt out in turn, so that they are not confounded with the groups.
    turn = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
    return np.repeat(contents, counts, axis=0)[np.argsort(turn, kind="stable")]


def _pages_named(test: Structure, names: Sequence[str]) -> NDArray[np.bool_]:
    known = [*test.testlets, *test.items]
    names = [choose(name, known, "`booklets` has the unknown item or testlet") for name in names]
    named = np.isin(test.items, names) | np.isin(testlet_names(test), names)
    on_page = np.bincount(test.item_page, named)
    if (split := np.flatnonzero((on_page > 0) & (on_page < test.page_size))).size:
        raise InputError(f"A booklet holds part of the page {test.pages[split[0]]}. Name all of its items.")
    return on_page > 0


def _positions(test: Structure, given: NDArray[np.bool_], shuffle: np.random.Generator | None) -> NDArray:
    """From 0 at each person's first item to 1 at the last. A shuffle keeps testlets together."""
    turn = np.zeros(given.shape)
    if shuffle:
        own = len(test.testlets) + np.arange(len(test.items))
        unit = np.where(test.item_testlet == NONE, own, test.item_testlet)
        turn = shuffle.random((len(given), unit.max() + 1))[:, unit]
    rank = np.where(given, turn, np.inf).argsort(axis=1, kind="stable").argsort(axis=1)
    return np.where(given, rank / np.maximum(given.sum(axis=1, keepdims=True) - 1, 1), np.nan)
