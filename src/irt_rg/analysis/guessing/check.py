"""Is the class really guessing? Its responses must exist, be fast, and be right as often as chance.

A response is marked when its time, with its own score unseen, makes a guess the likelier account. Where
the classes overlap, some marked responses are solutions, and lift the accuracy of true guesses above
chance. With w the probability of a guess and s that of a right solution, both without the score,

    E[score] = w * accuracy of the class + s

so the class's own accuracy is sum(w (score - s)) / sum(w^2) over the marked responses.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from irt_rg.analysis.draws import joint_draws, on_cells, success_given_time
from irt_rg.data.dataset import MISSING
from irt_rg.model.specification import Model
from irt_rg.results.result import Posterior
from irt_rg.text import counted

type Verdict = Literal["guessing", "empty", "not fast", "not at chance", "unchecked"]

FEWEST_MARKED = 30  # below this count, or this share of the responses, the class is empty
LEAST_SHARE = 0.0025
SLOWEST_RATIO = 0.5  # of the usual time on the same items
RAPID_SECONDS, RAPID_RATIO = 10.0, 0.1  # a rapid guess takes at most the longer of these, as NT10 has it
CHANCE_MARGIN, CHANCE_ERRORS = 0.05, 2.5  # an accuracy is off chance if it is beyond both of these
VERY_FAST = 3.0  # seconds; the field's fixed threshold, for a look at the data that needs no model
CANDIDATE = 0.15  # a cell below this cannot be lifted to a half by leaving out one score
DRAWS = 60


@dataclass(frozen=True)
class Marked:
    """The responses that the times mark as guesses."""

    count: int
    accuracy: float
    chance: float
    class_accuracy: float  # with the solutions among them allowed for
    class_error: float
    seconds: float  # their median time
    class_seconds: float  # the fitted median of the whole class, exp(beta0)
    usual_seconds: float  # the median, over them, of their items' median times

    @property
    def class_interval(self) -> tuple[float, float]:
        return _around(self.class_accuracy, 1.96 * self.class_error)

    @property
    def chance_range(self) -> tuple[float, float]:
        """The accuracies of the class that count as chance."""
        return _around(self.chance, max(CHANCE_MARGIN, CHANCE_ERRORS * self.class_error))

    @property
    def slowest_class(self) -> float:
        """A slower class is the tail of the solution times, whose fastest members alone get marked."""
        return SLOWEST_RATIO * self.usual_seconds

    @property
    def slowest_marked(self) -> float:
        return min(self.slowest_class, max(RAPID_SECONDS, RAPID_RATIO * self.usual_seconds))


@dataclass(frozen=True)
class VeryFast:
    """The responses under VERY_FAST seconds. A class that holds only wrong answers can leave these out."""

    count: int
    accuracy: float
    chance: float


@dataclass(frozen=True)
class GuessClass:
    verdict: Verdict
    checked: int  # responses with a score and a time of their own
    marked: Marked | None
    very_fast: VeryFast | None
    timed_share: float | None  # the share in the class on items with their own time, whatever the class is
    untimed_items: int
    untimed_share: float | None  # the same on the other items: from responses only

    @property
    def rate(self) -> float | None:
        """The headline guessing rate, on items with their own time. None unless the class is guessing."""
        return self.timed_share if self.verdict == "guessing" else None

    @property
    def lines(self) -> list[str]:
        """The finding in plain words: the verdict, the evidence, then the items that cannot be checked."""
        unexplained = self.without_model if self.verdict != "guessing" else ""
        return [line for line in (self.headline, self.evidence, unexplained, self.apart) if line]

    @property
    def headline(self) -> str:
        if self.verdict == "guessing":
            where = " to items with their own time" if self.untimed_items else ""
            return f"{self.rate:.1%} of the responses{where} are rapid guesses."
        if self.verdict == "unchecked":
            return (
                "The guessing class cannot be checked, since this fit uses no response's own time: "
                "its size is not a guessing rate."
            )
        if self.verdict == "empty":
            return "The guessing class is empty, or nearly so: the times show almost no rapid guessing."
        return (
            f"The guessing class is {self.verdict}: its size ({self.timed_share:.1%} of responses) "
            "is not a rate of rapid guessing."
        )

    @property
    def evidence(self) -> str:
        marked = self.marked
        if marked is None:
            return f"The times mark none of {self.checked:,} responses as a guess." if self.checked else ""
        text = (
            f"The times alone mark {marked.count:,} of {self.checked:,} responses as guesses. These "
            f"typically took {marked.seconds:.1f} s, against {marked.usual_seconds:.1f} s on the same items, "
            f"and {marked.accuracy:.0%} are right, against {marked.chance:.0%} by chance."
        )
        if marked.count < FEWEST_MARKED:
            return f"{text} They are too few to judge."
        if self.verdict == "not fast":
            return f"{text} The class as a whole typically takes {marked.class_seconds:.1f} s."
        low, high = marked.class_interval
        return (
            f"{text} Allowing for the solutions among them, the class is {marked.class_accuracy:.0%} right "
            f"(95% interval {low:.0%} to {high:.0%})."
        )

    @property
    def without_model(self) -> str:
        fast = self.very_fast
        if fast is None:
            return f"No response took under {VERY_FAST:g} s." if self.checked else ""
        return (
            f"Model aside, {counted(fast.count, 'response')} ({fast.count / self.checked:.1%}) took under "
            f"{VERY_FAST:g} s: {fast.accuracy:.0%} are right, against {fast.chance:.0%} by chance."
        )

    @property
    def apart(self) -> str:
        if self.untimed_share is None:
            return ""
        return (
            f"Items with no time of their own ({self.untimed_items}) cannot be checked. Their share in the "
            f"class, {self.untimed_share:.1%}, is from responses only, and may reflect low discrimination."
        )


def assess_guessing(posterior: Posterior) -> GuessClass | None:
    """Whether the fitted class is rapid guessing, or None for a model without guessing."""
    model, probability = posterior.model, posterior.guess_probability
    if probability is None:
        return None
    scored = model.cells.score != MISSING
    informed = model.informed_items
    timed = informed[model.cells.item]
    checkable = scored & ~np.isnan(model.cells.log_time)
    checked = int(checkable.sum())
    marked = _mark(posterior, checkable) if checked else None
    return GuessClass(
        verdict=judge(marked, checked),
        checked=checked,
        marked=marked,
        very_fast=_very_fast(model, checkable),
        timed_share=_mean(probability[scored & timed]),
        untimed_items=int((~informed).sum()),
        untimed_share=_mean(probability[scored & ~timed]),
    )


def judge(marked: Marked | None, checked: int) -> Verdict:
    if not checked:
        return "unchecked"
    if marked is None or marked.count < fewest_marked(checked):
        return "empty"
    if marked.seconds > marked.slowest_marked or marked.class_seconds > marked.slowest_class:
        return "not fast"
    low, high = marked.chance_range
    return "guessing" if low <= marked.class_accuracy <= high else "not at chance"


def fewest_marked(checked: int) -> int:
    return max(FEWEST_MARKED, round(LEAST_SHARE * checked))


def class_accuracy(score: NDArray, guess: NDArray, solved: NDArray, person: NDArray) -> tuple[float, float]:
    """The accuracy of the class, by the module's formula, and its standard error, clustered by person."""
    information = guess @ guess
    estimate = guess @ (score - solved) / information
    by_person = np.bincount(person, guess * (score - solved - guess * estimate))
    # The added 1 is one response's worth of doubt, for a class that is all wrong or all right.
    return float(estimate), float(np.sqrt(by_person @ by_person + 1) / information)


def _without_own_score(posterior: Posterior, model: Model) -> tuple[NDArray, NDArray]:
    """For each of `model.cells`, P(guess) and P(right solution) given all data but the cell's score.

    `timed_guess_probability` drops the score from the last step only: the draws of the person's speed,
    ability and propensity have still seen it. Weights of 1 / P(score | time, draw) undo that.
    """
    chance, right = model.test.chance[model.cells.item], model.cells.score == 1
    sums = np.zeros((3, len(right)))
    for values in joint_draws(posterior, DRAWS):
        guess, solved = success_given_time(model, values)
        success = guess * chance + solved
        weight = 1 / np.maximum(np.where(right, success, 1 - success), 1e-12)
        sums += weight, weight * guess, weight * solved
    return sums[1] / sums[0], sums[2] / sums[0]


def _mark(posterior: Posterior, checkable: NDArray[np.bool_]) -> Marked | None:
    assert posterior.timed_guess_probability is not None
    model = on_cells(posterior.model, checkable & (posterior.timed_guess_probability > CANDIDATE))
    guess, solved = _without_own_score(posterior, model)
    chosen = guess > 0.5
    if not chosen.any():
        return None
    cells, guess = on_cells(model, chosen).cells, guess[chosen]
    estimate, error = class_accuracy(cells.score, guess, solved[chosen], cells.person)
    assert model.data.seconds is not None
    pages, which = np.unique(model.test.item_page[cells.item], return_inverse=True)
    return Marked(
        count=len(guess),
        accuracy=float(cells.score.mean()),
        chance=float(np.average(model.test.chance[cells.item], weights=guess**2)),
        class_accuracy=min(max(estimate, 0.0), 1.0),
        class_error=error,
        seconds=float(np.median(np.exp(cells.log_time))),
        class_seconds=float(np.exp(posterior.draws["beta0"].mean())),
        usual_seconds=float(np.median(np.nanmedian(model.data.seconds[:, pages], axis=0)[which])),
    )


def _very_fast(model: Model, checkable: NDArray[np.bool_]) -> VeryFast | None:
    cells = model.cells
    fast = checkable & (cells.log_time < np.log(VERY_FAST))
    if not fast.any():
        return None
    chance = model.test.chance[cells.item[fast]]
    return VeryFast(len(chance), float(cells.score[fast].mean()), float(chance.mean()))


def _around(share: float, reach: float) -> tuple[float, float]:
    return max(share - reach, 0.0), min(share + reach, 1.0)


def _mean(values: NDArray) -> float | None:
    return float(values.mean(dtype=float)) if len(values) else None
