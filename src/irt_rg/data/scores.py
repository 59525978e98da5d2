"""From answers to scores of 0 and 1."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.data import DataSettings
from irt_rg.data.dataset import MISSING
from irt_rg.data.items import Item, split_codes
from irt_rg.data.names import respelling_hint
from irt_rg.data.table import Table
from irt_rg.data.values import code, is_blank
from irt_rg.errors import InputError
from irt_rg.text import listing, quoted

ENOUGH_TO_JUDGE = 20  # so many answers without one right one mean that the key does not fit them


@dataclass(frozen=True)
class Answers:
    """The answers to one item, as they stand in a column of a table."""

    table: Table
    column: str
    rows: NDArray[np.intp]
    persons: NDArray[np.intp]
    codes: NDArray[np.intp]  # for each of `rows`, a position in `texts`
    texts: list[str]


class Scorer:
    """Scores item after item, and keeps what the user should hear of it."""

    def __init__(self, settings: DataSettings) -> None:
        self.settings = settings
        self.keys: dict[str, tuple[str, ...]] = {}  # by item; empty where the answers are scores already
        self.seen: set[str] = set()
        self._missing = set(map(code, settings.missing.responses))
        self._incorrect = set(map(code, settings.incorrect))
        self._others: Counter[str] = Counter()
        self._totals: Counter[int] = Counter()
        self._unused_keys: list[str] = []

    def score(self, item: Item, answers: Answers) -> NDArray[np.int8]:
        counts = np.bincount(answers.codes, minlength=len(answers.texts))
        given = {int(own): code(answers.texts[own]) for own in np.flatnonzero(counts)}
        self.keys[item.name] = key = self._key(item, set(given.values()))
        right = set(map(code, key)) or {"1"}
        wrong = self._incorrect or (set() if key else {"0"})
        scores = np.full(len(counts), MISSING, np.int8)
        for own, answer in given.items():
            if answer in self._missing or (is_blank(answer) and answer not in right | wrong):
                continue
            if answer not in right and wrong and answer not in wrong:
                raise self._refusal(answers, own, key)
            if answer not in right and not wrong:
                self._others[answers.texts[own]] += int(counts[own])
            scores[own] = answer in right
            self._totals[answer in right] += int(counts[own])
            self.seen.add(answer)
        if key and (scores == 0).any() and not (scores == 1).any():
            if hint := "".join(respelling_hint(answer, given.values()) for answer in sorted(right)):
                raise InputError(f"{item.origin}: no answer to {quoted(item.name)} matches its key.{hint}")
            if len(given) == len(answers.rows) >= ENOUGH_TO_JUDGE and item.origin == answers.table.name:
                raise InputError(
                    f"{item.origin}: every value of {quoted(item.name)} is different, so it is no item. "
                    "Name it in `data.person` if it holds the IDs, or else in `test.exclude`."
                )
            self._unused_keys.append(item.name)
        return scores[answers.codes]

    def finish(self, source: str) -> list[str]:
        """Notes on the scoring, once every item is done."""
        if not self._totals:
            raise InputError(f"{source}: every response is missing. Check the columns and `data.missing`.")
        if self._unused_keys and not self._totals[1] and self._totals[0] >= ENOUGH_TO_JUDGE:
            raise InputError(
                f"{source}: no answer matches its key; the answers are {listing(sorted(self.seen))}. "
                "Check `data.correct` and the item table's `correct`."
            )
        notes = []
        if self._others:
            common = ", ".join(f"{quoted(text)} ({n:,})" for text, n in self._others.most_common(20))
            more = f", and {len(self._others) - 20:,} rarer values" if len(self._others) > 20 else ""
            notes.append(
                f"Scored 0, as not the key: {common}{more}. Missing codes go in `data.missing.responses`."
            )
        if self._unused_keys:
            notes.append(f"Nobody gave the keyed answer to {listing(self._unused_keys)}: check the key.")
        return notes

    def _key(self, item: Item, given: set[str]) -> tuple[str, ...]:
        key = item.correct
        if isinstance(key, str):  # "10 11" is two codes, unless people answered just that, as with "New York"
            key = (key,) if code(key) in given or code(key).isdigit() else split_codes(key)
        key = key or self.settings.correct
        if clash := [answer for answer in key if code(answer) in self._missing]:
            raise InputError(
                f"{item.origin}: {listing(clash)} is both the key of {quoted(item.name)} and a code in "
                "`data.missing.responses`. Recode one of them."
            )
        return key

    def _refusal(self, answers: Answers, own: int, key: tuple[str, ...]) -> InputError:
        where = answers.table.where(answers.rows[np.argmax(answers.codes == own)], answers.column)
        value = quoted(answers.texts[own])
        if self._incorrect:
            return InputError(
                f"{where}: {value} is neither correct ({listing(key or ['1'])}) nor in `data.incorrect`. "
                "Add it to one of them, or to `data.missing.responses`."
            )
        return InputError(
            f"{where}: {value} is not a score of 0 or 1. If it means missing, list it in "
            "`data.missing.responses`; for raw answers, give the right ones in `data.correct` or the item "
            "table; if this is no item, name it in `test.exclude`, or list the items in `test.items` or "
            "`test.patterns`."
        )
