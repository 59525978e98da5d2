"""Finding and ordering the names of columns, items and persons."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from irt_rg.data.spreadsheet import unescape
from irt_rg.text import fold

_DIGITS = re.compile(r"[0-9]+")
_ZEROS = str.maketrans("123456789", "0" * 9)


class Names:
    """Distinct names. One is found as written or else, if that leaves no doubt, in another letter case.

    So is a name that was copied from one of our results, with the apostrophe that keeps it text.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._position = {name: position for position, name in enumerate(names)}

    @cached_property
    def _folded(self) -> dict[str, int | None]:
        folded: dict[str, int | None] = {}
        for name, position in self._position.items():
            key = fold(unescape(name))
            folded[key] = None if key in folded else position
        return folded

    def find(self, name: str) -> int | None:
        position = self._position.get(name)
        return self._folded.get(fold(unescape(name))) if position is None else position

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None


def natural_order(names: Sequence[str]) -> list[int]:
    """The positions that sort `names` with their numbers as numbers: 2 before 10, and Y2 before Y10."""

    def key(name: str) -> str:
        padded = (
            name.zfill(24)
            if name.isdigit()
            else _DIGITS.sub(lambda digits: digits[0].zfill(24), name.lower())
        )
        return f"{padded}\0{name}"

    # Names of one shape, such as S0001 to S9999, sort as they are, and several times faster.
    shapes = "\n".join(names).translate(_ZEROS).split("\n")
    keys = names if len(set(shapes)) == 1 else list(map(key, names))
    return sorted(range(len(names)), key=keys.__getitem__)


def naturally_sorted(names: Iterable[str]) -> list[str]:
    names = list(names)
    return [names[position] for position in natural_order(names)]


def lookalikes(names: Sequence[str]) -> tuple[str, str] | None:
    """Two of the distinct `names` that differ only in letter case or spacing, if there are any."""
    first: dict[str, str] = {}
    for name in names:
        if (twin := first.setdefault(fold(name), name)) != name:
            return twin, name
    return None


def respelling_hint(name: str, known: Iterable[str]) -> str:
    """A sentence if `known` has `name` but for leading zeros or a final .0, which spreadsheets change."""

    def bare(text: str) -> str:
        return re.sub(r"[.,]0+$", "", text).lstrip("0")

    twin = next((other for other in known if other != name and bare(other) == bare(name)), None)
    if twin is None:
        return ""
    return f" {name!r} and {twin!r} are different text: save both as text, written the same way."
