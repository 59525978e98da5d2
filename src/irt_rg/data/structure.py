"""From a list of items to the test's pages and testlets."""

from collections import Counter

import numpy as np
import pandas as pd

from irt_rg.data.dataset import NONE, Structure
from irt_rg.data.items import Item
from irt_rg.data.names import lookalikes
from irt_rg.data.values import cell_text
from irt_rg.errors import InputError
from irt_rg.text import listing, quoted


def build_structure(items: list[Item]) -> Structure:
    """Items that share a time and name no testlet form an all/page testlet, named after their page."""
    pages = items_by_page(items)
    named = dict.fromkeys(item.testlet for item in items if item.testlet)
    if pair := lookalikes(list(named)):
        origin = next(item.origin for item in items if item.testlet == pair[1])
        raise InputError(
            f"{origin}: the testlets {listing(pair)} differ only in letter case or spacing. Respell one."
        )
    page_testlet = {page: _testlet_of(page, members, named) for page, members in pages.items()}
    testlets = {name: k for k, name in enumerate(dict.fromkeys(filter(None, page_testlet.values())))}
    page_position = {page: k for k, page in enumerate(pages)}
    return Structure(
        items=tuple(item.name for item in items),
        pages=tuple(pages),
        testlets=tuple(testlets),
        item_page=np.array([page_position[item.page] for item in items], np.intp),
        item_testlet=np.array([testlets.get(page_testlet[item.page], NONE) for item in items], np.intp),
        options=np.array([item.options for item in items]),
    )


def structure_table(test: Structure) -> pd.DataFrame:
    """The item table that describes `test`."""
    table = pd.DataFrame(
        {
            "item": test.items,
            "testlet": [
                (*test.testlets, "")[testlet] for testlet in test.item_testlet
            ],  # NONE takes the last
            "time": [test.pages[page] for page in test.item_page],
            "options": ["open" if np.isinf(options) else cell_text(options) for options in test.options],
        }
    )
    if test.steps is not None:
        table["scores"] = [" ".join(map(str, range(full + 1))) for full in test.steps]
    return table


def items_by_page(items: list[Item]) -> dict[str, list[Item]]:
    pages: dict[str, list[Item]] = {}
    for item in items:
        pages.setdefault(item.page, []).append(item)
    return pages


def thinned_page_notes(declared: list[Item], kept: list[Item]) -> list[str]:
    """A page that loses all items but one looks like an item with a time of its own."""
    before, after = (Counter(item.page for item in items) for items in (declared, kept))
    alone = [item.name for item in kept if after[item.page] == 1 < before[item.page]]
    if not alone:
        return []
    return [f"The time of {listing(alone)} also covers items that were left out, but is modelled as its own."]


def doubtful_testlet_notes(declared: list[Item]) -> list[str]:
    """Testlets that an item table more likely has by a slip than by design."""
    sizes = Counter(item.testlet for item in declared if item.testlet)
    notes = [
        f"{quoted(name)} is read as a testlet of {size:,} items. For independent items, leave the cell empty."
        for name, size in sizes.items()
        if size > 1 and name == "0"
    ]
    if sizes and max(sizes.values()) == 1 and len(sizes) < len(declared):
        notes.append(f"No testlet has a second item: {listing(sizes)}. Name a testlet in each of its rows.")
    return notes


def _testlet_of(page: str, members: list[Item], named: dict[str, None]) -> str:
    first = members[0]
    for item in members:
        if item.testlet != first.testlet:
            raise InputError(
                f"{item.origin}: the items {quoted(first.name)} and {quoted(item.name)} share the time "
                f"{quoted(page)} but not a testlet. A page lies within one testlet: give them the same one."
            )
    if first.testlet or len(members) == 1:
        return first.testlet
    if page in named:
        raise InputError(
            f"{first.origin}: the items on page {quoted(page)} name no testlet, and another testlet has that "
            "name. Name their testlet."
        )
    return page
