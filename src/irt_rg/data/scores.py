"""From answers to scores."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.data import DataSettings
from irt_rg.data.dataset import MISSING
from irt_rg.data.items import HIGHEST_SCORE, Item, split_codes, whole_score
from irt_rg.data.names import respelling_hint
from irt_rg.data.table import Table
from irt_rg.data.values import code, is_blank, missing_codes
from irt_rg.errors import InputError
from irt_rg.text import listing, quoted

OMITTED, NOT_REACHED = -2, -3  # beside MISSING, until the reader sets them apart
FEW_ANSWERS = 12  # more distinct values than this are not the options or codes of one item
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

    def __init__(self, settings: DataSettings, items: list[Item]) -> None:
        self.settings = settings
        # By item: its codes for full and partial credit, and the scores that became 0, 1, 2...
        self.rows: dict[str, dict[str, tuple]] = {}
        self.seen: set[str] = set()
        kinds = {
            MISSING: settings.missing.responses,
            OMITTED: settings.omitted,
            NOT_REACHED: settings.not_reached,
        }
        self._unscored = {code(text): kind for kind, texts in kinds.items() for text in texts}
        self._incorrect = set(map(code, settings.incorrect))
        self._coded = bool(settings.partial) or any(item.partial for item in items)
        self._others: Counter[str] = Counter()
        self._totals: Counter[int] = Counter()
        self._unused_keys: list[str] = []
        self._renumbered: list[str] = []
        self._code_like: Counter[str] = Counter()  # for how many items each is a wrong answer

    def score(self, item: Item, answers: Answers) -> NDArray[np.int8]:
        counts = np.bincount(answers.codes, minlength=len(answers.texts))
        given = {int(own): code(answers.texts[own]) for own in np.flatnonzero(counts)}
        key = self._codes(item, item.correct, set(given.values())) or self.settings.correct
        partial = self._codes(item, item.partial, set(given.values()))
        if partial and (not key or set(map(code, partial)) & set(map(code, key))):
            raise InputError(
                f"{item.origin}: {quoted(item.name)} has codes for partial credit, so it needs other codes "
                "for full credit, in `correct`."
            )
        credit = self._credit(key, partial or self.settings.partial)
        any_other_is_wrong = bool(key) and not self._incorrect and not self._are_scores(key)
        scores = np.full(len(counts), MISSING, np.int8)
        for own, answer in given.items():
            if answer in self._unscored or (is_blank(answer) and answer not in credit):
                scores[own] = self._unscored.get(answer, MISSING)
                continue
            if answer not in credit:
                if not any_other_is_wrong:
                    raise self._refusal(answers, own, key)
                self._others[answers.texts[own]] += int(counts[own])
            scores[own] = credit.get(answer, 0)
            self._totals[bool(scores[own])] += int(counts[own])
            self.seen.add(answer)
        if (
            any_other_is_wrong
            and len(scored := {given[own] for own in given if scores[own] >= 0}) <= FEW_ANSWERS
        ):
            self._code_like.update(missing_codes(scored) - set(credit))
        right = set(map(code, key))
        if key and (scores == 0).any() and not right & set(given.values()):
            if hint := "".join(respelling_hint(answer, given.values()) for answer in sorted(right)):
                raise InputError(f"{item.origin}: no answer to {quoted(item.name)} matches its key.{hint}")
            if len(given) == len(answers.rows) >= ENOUGH_TO_JUDGE and item.origin == answers.table.name:
                raise InputError(
                    f"{item.origin}: every value of {quoted(item.name)} is different, so it is no item. "
                    "Name it in `data.person` if it holds the IDs, or else in `test.exclude`."
                )
            self._unused_keys.append(item.name)
        self.rows[item.name] = {"correct": key}
        if self.settings.partial_credit:
            levels = self._levels(item, answers, scores)
            self.rows[item.name] |= {"partial": partial, "scores": levels}
            scores[scores >= 0] = np.searchsorted(levels[1:], scores[scores >= 0], side="right")
        return scores[answers.codes]

    def keys(self) -> set[str]:
        """The answers that earn full credit on any item scored so far."""
        return {code(answer) for row in self.rows.values() for answer in row["correct"]}

    def steps(self) -> NDArray[np.intp] | None:
        """Each scored item's full credit, if any is more than 1."""
        steps = np.array([len(row.get("scores", (0, 1))) - 1 for row in self.rows.values()], np.intp)
        return steps if steps.max() > 1 else None

    def finish(self, source: str) -> list[str]:
        """Notes on the scoring, once every item is done."""
        if not self._totals:
            raise InputError(f"{source}: every response is missing. Check the columns and `data.missing`.")
        if self._unused_keys and not self._totals[1] and self._totals[0] >= ENOUGH_TO_JUDGE:
            raise InputError(
                f"{source}: no answer matches its key; the answers are {listing(sorted(self.seen))}. "
                "Check `data.correct` and the item table's `correct`."
            )
        keys = self.keys()
        codes = sorted(text for text, items in self._code_like.items() if items > max(2, len(self.rows) / 4))
        if (
            codes := [text for text in codes if text not in keys]
        ) and "answer_codes" not in self.settings.accept:
            raise InputError(
                f"{source}: {listing(codes)} would score 0 on many items, but looks like a code for no "
                "answer. List it in `data.omitted`, `data.not_reached` or `data.missing.responses`. To score "
                "it 0, set `data.accept: [answer_codes]`."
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
        if self._renumbered:
            notes.append(
                f"Some scores of {listing(self._renumbered)} never occur, so the others are numbered from 0 "
                "without gaps. To keep them all, list them in the item table's `scores`."
            )
        return notes

    def _codes(self, item: Item, cell: tuple[str, ...] | str, given: set[str]) -> tuple[str, ...]:
        if isinstance(
            cell, str
        ):  # "10 11" is two codes, unless people answered just that, as with "New York"
            if code(cell) in given or code(cell).isdigit():
                cell = (cell,)
            else:  # "0,25 0,5" is two codes too
                cell = tuple(
                    one
                    for part in cell.split()
                    for one in ((part,) if code(part) in given else split_codes(part))
                )
        if clash := [answer for answer in cell if code(answer) in self._unscored]:
            raise InputError(
                f"{item.origin}: {listing(clash)} is both the key of {quoted(item.name)} and a code in "
                "`data.missing.responses`, `data.omitted` or `data.not_reached`. Recode one of them."
            )
        return cell

    def _are_scores(self, key: tuple[str, ...]) -> bool:
        """With no `partial` codes anywhere, answers are scores, and a key can only name the highest."""
        return self.settings.partial_credit and not (key and self._coded)

    def _credit(self, key: tuple[str, ...], partial: tuple[str, ...]) -> dict[str, int]:
        """The score of each answer that has a stated one."""
        wrong = dict.fromkeys(self._incorrect, 0)
        if self._are_scores(key):
            full = whole_score(code(key[0])) if len(key) == 1 else None if key else HIGHEST_SCORE
            return {} if full is None else {str(score): score for score in range(full + 1)} | wrong
        if not key:
            return (wrong or {"0": 0}) | {"1": 1}
        right = set(map(code, key))
        some = set(map(code, partial)) - right  # `data.partial` may hold what is full credit on this item
        return wrong | dict.fromkeys(some, 1) | dict.fromkeys(right, 2 if some else 1)

    def _levels(self, item: Item, answers: Answers, scores: NDArray[np.int8]) -> tuple[int, ...]:
        """The scores that are the item's categories. The step to one that nobody got has no estimate."""
        used = np.unique(scores[scores >= 0]).tolist()
        if item.scores:
            stray = [score for score in used if score > item.scores[-1]]
        else:  # as a 9 above scores of 0 to 2
            stray = [
                high
                for low, high in pairwise([0, *used])
                if high > max(6, low + 2) and (low < 7 or high > 2 * low)
            ]
        if stray:
            own = int(np.argmax(scores == stray[0]))
            where = answers.table.where(answers.rows[np.argmax(answers.codes == own)], answers.column)
            others = " ".join(str(score) for score in item.scores or used if score < stray[0])
            raise InputError(
                f"{where}: {quoted(answers.texts[own])} is out of line with the scores of "
                f"{quoted(item.name)} ({others or 0}). If it is a code, list it in `data.missing.responses`, "
                "`data.omitted` or `data.not_reached`; if a score, list all the item's scores in the item "
                "table's `scores`."
            )
        if item.scores or max(used, default=0) <= 1:
            return item.scores or (0, 1)
        if len(used) <= used[-1] and not self.settings.partial:
            self._renumbered.append(item.name)
        return tuple(used) if len(used) > 1 else (0, used[0])

    def _refusal(self, answers: Answers, own: int, key: tuple[str, ...]) -> InputError:
        where = answers.table.where(answers.rows[np.argmax(answers.codes == own)], answers.column)
        value = quoted(answers.texts[own])
        if self._are_scores(key):
            return InputError(
                f"{where}: {value} is not a whole-number score from 0 to {listing(key) or HIGHEST_SCORE}. "
                "If it means missing, list it in `data.missing.responses`; for coded answers, name the codes "
                "for partial credit in `data.partial` or the item table's `partial`; double any half points."
            )
        if self._incorrect:
            return InputError(
                f"{where}: {value} is neither correct ({listing(key or ['1'])}) nor in `data.incorrect`. "
                "Add it to one of them, or to `data.missing.responses`."
            )
        return InputError(
            f"{where}: {value} is not a score of 0 or 1. If it means missing, list it in "
            "`data.missing.responses`; for partial credit, set `data.partial_credit: true`; "
            "for raw answers, give the right ones in `data.correct` or the item "
            "table; if this is no item, name it in `test.exclude`, or list the items in `test.items` or "
            "`test.patterns`."
        )
