"""May the size of the fitted class be called the rate of rapid guessing?

A response is marked when its time, with its own score unseen, makes a guess the likelier account. Where
the classes overlap, some marked responses are solutions, and lift the accuracy of true guesses above
chance. With w the probability of a guess and s that of a right solution, both without the score,

    E[score] = w * accuracy of the class + s

so the class's own accuracy is sum(w (score - s)) / sum(w^2) over the marked responses.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from irt_rg.analysis.draws import (
    joint_draws,
    once_per_fit,
    recorded_seconds,
    scores_given_time,
    with_each_score,
)
from irt_rg.analysis.guessing.extent import add_effort_interval, guess_extent, rated_cells
from irt_rg.model.behaviours import WIDEST
from irt_rg.model.generate import draw_data
from irt_rg.model.grouped import group_mean
from irt_rg.model.likelihood import solution_times
from irt_rg.model.specification import Model
from irt_rg.model.thresholds import FIXED_SECONDS
from irt_rg.model.times import LogNormal
from irt_rg.results.result import Posterior
from irt_rg.results.tables import scored_cells

type Verdict = Literal[
    "guessing",
    "empty",
    "not converged",
    "not modelled",
    "unchecked",
    "misses guessers",
    "not fast",
    "slow members",
    "too few",
    "scattered",
    "not at chance",
    "times misfit",
]

TOLERANCE = 0.01  # an error in the rate, as a share of the responses, that the check lets pass
FEWEST_MARKED, FEWEST_CHECKED = 30, 500  # to judge a class, and to call it empty
SLOWEST_RATIO = 0.5  # of the usual time of a solution on the same items
RAPID_SECONDS, RAPID_RATIO = 10.0, 0.1  # a rapid guess takes at most the longer of these, as NT10 has it
FAST_RATIO = 0.25  # outside the class, a time is fast below this share of the usual one
CHANCE_MARGIN, CHANCE_ERRORS = 0.05, 2.5  # an accuracy is off chance if it is beyond both of these
SOLVING_GAIN = 0.25  # by how much solutions typically beat chance
MOST_SLOW, MOST_OVERLAP = 0.0025, 0.004  # shares of the responses that may rest on the shape of the times
MOST_SCATTER = 1.5 * WIDEST  # the SD of the log times in a class that is rapid by definition
CANDIDATE = 0.15  # a cell below this cannot be lifted to a half by leaving out one score
DRAWS, REPLICATES, MISFIT_LEVEL = 60, 10, 0.001
TIME_BINS = (0.002, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.4, 0.6, 0.75, 0.85, 0.9, 0.95, 0.975, 0.99, 0.998)


@dataclass(frozen=True)
class Answers:
    """Some responses, with the shares of full credit that they have and that chance would give."""

    count: int
    accuracy: float
    chance: float


@dataclass(frozen=True)
class Marked(Answers):
    """The responses that the times mark as guesses."""

    class_accuracy: float  # with the solutions among them allowed for
    class_error: float
    seconds: float  # their median time
    class_seconds: float  # that of the whole class
    usual_seconds: float  # the median, over them, of their items' median solution times

    @property
    def class_interval(self) -> tuple[float, float]:
        reach = 1.96 * self.class_error
        return max(self.class_accuracy - reach, 0), min(self.class_accuracy + reach, 1)

    @property
    def slowest_class(self) -> float:
        """A slower class is the tail of the solution times, whose fastest members alone get marked."""
        return SLOWEST_RATIO * self.usual_seconds

    @property
    def slowest_marked(self) -> float:
        return min(self.slowest_class, float(_rapid(self.usual_seconds)))


@dataclass(frozen=True)
class Missed(Answers):
    """Responses outside the class that look like guesses."""

    kind: Literal["fast persons", "fast responses", "lost times"]
    persons: int
    usual_accuracy: float  # of the other solutions on the same items


@dataclass(frozen=True)
class GuessClass:
    """Shares are of the responses to items with their own time."""

    verdict: Verdict
    checked: int = 0  # responses with a score and a time of their own
    timed_share: float | None = None  # the share in the class, whatever the class is
    interval: tuple[float, float] = (0.0, 1.0)  # of that share
    marked: Marked | None = None
    missed: Missed | None = None
    very_fast: Answers | None = None  # under FIXED_SECONDS, in the class or not
    slow_share: float = 0.0  # in the class, but slower than the usual solution
    scatter: float = 0.0  # the SD of the class's log times
    overlap: float = 0.0  # the mean of P(guess) (1 - P(guess))
    untimed_items: int = 0
    untimed_share: float | None = None  # in the class on the other items: from responses only

    @property
    def is_stated(self) -> bool:
        return self.verdict in ("guessing", "empty")

    @property
    def rate(self) -> float | None:
        return self.timed_share if self.is_stated else None

    @property
    def lower(self) -> float | None:
        """An empty class is too small to be judged, so it may hold no guess at all."""
        return {"guessing": self.interval[0], "empty": 0.0}.get(self.verdict)

    @property
    def upper(self) -> float | None:
        return self.interval[1] if self.is_stated else None

    @property
    def chance_range(self) -> tuple[float, float]:
        """The accuracies that count as chance. In a large class, less excess is too many solutions."""
        assert self.marked and self.timed_share
        chance, noise = self.marked.chance, CHANCE_ERRORS * self.marked.class_error
        above = min(CHANCE_MARGIN, TOLERANCE * SOLVING_GAIN / self.timed_share)
        return max(chance - max(CHANCE_MARGIN, noise), 0), min(chance + max(above, noise), 1)


@once_per_fit
def assess_guessing(posterior: Posterior) -> GuessClass | None:
    """Whether the fitted class is rapid guessing, and at what rate; None for a model without guessing."""
    model, probability = posterior.model, posterior.guess_probability
    if probability is None:
        return None
    cells, informed = model.cells, model.informed_items
    scored, timed = scored_cells(model), informed[cells.item]
    untimed = probability[scored & ~timed]
    found = GuessClass(
        "unchecked",
        untimed_items=int((~informed).sum()),
        untimed_share=float(untimed.mean(dtype=float)) if len(untimed) else None,
    )
    if (checkable := scored & cells.timed).any():
        seconds, usual = np.exp(cells.log_time), _usual_seconds(posterior, checkable)[cells.item]
        guesses, rated = guess_extent(posterior).test.to_dict("index")["guesses"], rated_cells(model).sum()
        found = replace(
            found,
            checked=int(checkable.sum()),
            timed_share=float(guesses["share"]),
            interval=(float(guesses["lower"]), float(guesses["upper"])),
            marked=_mark(posterior, checkable, usual),
            missed=_missed(posterior, scored & timed, usual),
            very_fast=_answers(model, checkable & (seconds < FIXED_SECONDS)),
            slow_share=float(probability[checkable & (seconds > usual)].sum() / rated),
            scatter=_scatter(cells.log_time[checkable], probability[checkable]),
            overlap=float((probability * (1 - probability))[scored & timed].sum() / rated),
        )
    return replace(found, verdict=_judge(found, posterior))


def guessing_record(posterior: Posterior) -> dict[str, Any]:
    """What run.json holds under `guessing`."""
    found = assess_guessing(posterior) or GuessClass("not modelled")
    return {name: getattr(found, name) for name in ("verdict", "rate", "lower", "upper")}


def record_guessing(posterior: Posterior) -> None:
    """Add the verdict and any stated shares to `run`, and the interval of effort to `persons`."""
    posterior.run["guessing"] = record = guessing_record(posterior)
    if posterior.model.guesses:
        extent = guess_extent(posterior)
        if record["rate"] is not None:
            posterior.run["behaviours"] = extent.test.drop("guesses").to_dict("index")
        add_effort_interval(posterior.persons, extent.persons)


def _judge(found: GuessClass, posterior: Posterior) -> Verdict:
    if not posterior.converged:
        return "not converged"
    if not found.checked:
        return "unchecked"
    if found.missed:
        return "misses guessers"
    verdict = _judge_members(found, posterior)
    # Whatever a small class holds, the rate is no more than its size.
    small = found.interval[1] <= TOLERANCE * (2 if verdict == "too few" else 1)
    return "empty" if verdict != "guessing" and small and found.checked >= FEWEST_CHECKED else verdict


def _judge_members(found: GuessClass, posterior: Posterior) -> Verdict:
    marked = found.marked
    if marked and (marked.seconds > marked.slowest_marked or marked.class_seconds > marked.slowest_class):
        return "not fast"
    # Scores hardly test the members whose times a solution might have. They rest on the times' shape,
    # which a log-normal cannot adapt: where it is wrong, the class takes up the difference.
    slow = found.slow_share > MOST_SLOW
    rigid = found.overlap > MOST_OVERLAP and posterior.model.time_family is LogNormal
    misfit = (slow or rigid) and _times_misfit(posterior)
    if slow and misfit:
        return "slow members"
    if marked is None or marked.count < FEWEST_MARKED:
        return "too few"
    if posterior.model.settings.rapid and found.scatter > MOST_SCATTER:
        return "scattered"  # such guesses reach far into the solutions' times, where the class cannot follow
    if not found.chance_range[0] <= marked.class_accuracy <= found.chance_range[1]:
        return "not at chance"
    return "times misfit" if misfit else "guessing"


def _scatter(log_time: NDArray, weight: NDArray) -> float:
    weight = weight + 1e-12
    return float(np.average((log_time - np.average(log_time, weights=weight)) ** 2, weights=weight) ** 0.5)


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
    variants, cells = with_each_score(model), np.arange(len(model.cells.item))
    full_credit, sums = model.test.max_score[model.cells.item], np.zeros((3, len(cells)))
    for values in joint_draws(posterior, DRAWS):
        guess, solved = scores_given_time(variants, values)
        weight = 1 / np.maximum((guess + solved)[model.cells.score, cells], 1e-12)
        sums += weight, weight * guess.sum(axis=0), weight * solved[full_credit, cells]
    return sums[1] / sums[0], sums[2] / sums[0]


def _mark(posterior: Posterior, checkable: NDArray[np.bool_], usual: NDArray) -> Marked | None:
    assert posterior.timed_guess_probability is not None and posterior.guess_probability is not None
    model, cells = posterior.model, posterior.model.cells
    candidate = checkable & (posterior.timed_guess_probability > CANDIDATE)
    guess, solved = _without_own_score(posterior, model.on_cells(candidate))
    chosen, solved, guess = np.flatnonzero(candidate)[guess > 0.5], solved[guess > 0.5], guess[guess > 0.5]
    if not len(chosen):
        return None
    right = _full_credit(model)[chosen]
    estimate, error = class_accuracy(right, guess, solved, cells.person[chosen])
    return Marked(
        count=len(chosen),
        accuracy=float(right.mean()),
        chance=float(np.average(model.test.chance[cells.item[chosen]], weights=guess**2)),
        class_accuracy=min(max(estimate, 0.0), 1.0),
        class_error=error,
        seconds=float(np.exp(np.median(cells.log_time[chosen]))),
        class_seconds=float(
            np.exp(_median(cells.log_time[checkable], posterior.guess_probability[checkable]))
        ),
        usual_seconds=float(np.median(usual[chosen])),
    )


def _missed(posterior: Posterior, answered: NDArray[np.bool_], usual: NDArray) -> Missed | None:
    """Enough responses outside the class that are fast, or lost their time, and are at chance.

    They are chosen by their times, never by their scores. Those of persons who are fast throughout are
    also judged alone, since others' fast solutions would hide them.
    """
    model, cells, guess = posterior.model, posterior.model.cells, posterior.timed_guess_probability
    assert guess is not None
    credit, chance = cells.score / model.test.max_score[cells.item], model.test.chance[cells.item]
    outside = answered & (guess < 0.5)
    fast = outside & (np.exp(cells.log_time) < np.minimum(FAST_RATIO * usual, _rapid(usual)))
    rushes = group_mean(cells.person[answered], fast[answered], model.n_persons) > 0.5
    ordinary = outside & ~fast & cells.timed
    solved = np.nan_to_num(group_mean(cells.item[ordinary], credit[ordinary], len(model.test.items)))
    for kind, chosen in (
        ("fast persons", fast & rushes[cells.person]),
        ("fast responses", fast),
        ("lost times", outside & ~cells.timed),
    ):
        if (1 - guess[chosen]).sum() < max(FEWEST_MARKED, TOLERANCE * answered.sum()):
            continue
        ones, by_chance = np.ones(chosen.sum()), float(chance[chosen].mean())
        by_solving = float(solved[cells.item[chosen]].mean())
        expected = by_solving - float(guess[chosen].mean()) * (by_solving - by_chance)  # some count already
        accuracy, error = class_accuracy(credit[chosen], ones, 0 * ones, cells.person[chosen])
        at_chance = accuracy < min(
            by_chance + max(CHANCE_MARGIN, CHANCE_ERRORS * error), (by_chance + expected) / 2
        )
        if at_chance and accuracy < expected - max(2 * CHANCE_MARGIN, CHANCE_ERRORS * error):
            persons = len(np.unique(cells.person[chosen]))
            return Missed(len(ones), accuracy, by_chance, kind, persons, by_solving)  # type: ignore[arg-type]
    return None


def _times_misfit(posterior: Posterior) -> bool:
    """A chi-square test of the log times, less their expected values, against simulated ones."""
    model, rng = posterior.model, np.random.default_rng(0)
    own = model.cells.timed
    person, page = model.cells.person[own], model.cells.page[own]
    edges, counts = None, []
    for values in joint_draws(posterior, REPLICATES):
        expected = solution_times(model, values, person, page).location
        both = recorded_seconds(model), draw_data(model, values, rng)[0].seconds
        residuals = [np.log(np.asarray(seconds)[person, page]) - expected for seconds in both]
        edges = np.quantile(residuals, TIME_BINS) if edges is None else edges
        counts.append([np.bincount(np.searchsorted(edges, x), minlength=len(edges) + 1) for x in residuals])
    observed, simulated = np.mean(counts, axis=0)
    statistic = np.sum((observed - simulated) ** 2 / (simulated + 1)) / (1 + 1 / len(counts))
    return bool(statistic > chdtri(len(TIME_BINS), MISFIT_LEVEL))


def _usual_seconds(posterior: Posterior, checkable: NDArray[np.bool_]) -> NDArray:
    """Each item's median time outside the class, so that a majority of guesses does not set it."""
    assert posterior.guess_probability is not None
    cells = posterior.model.cells
    order = np.flatnonzero(checkable)[np.argsort(cells.item[checkable], kind="stable")]
    by_item = np.split(
        order, np.cumsum(np.bincount(cells.item[order], minlength=len(posterior.model.test.items)))
    )
    weight = 1 - posterior.guess_probability
    return np.exp([_median(cells.log_time[own], weight[own]) if len(own) else np.nan for own in by_item[:-1]])


def _median(values: NDArray, weights: NDArray) -> float:
    return float(np.quantile(values, 0.5, weights=weights.astype(float) + 1e-12, method="inverted_cdf"))


def _rapid(usual: NDArray | float) -> NDArray:
    return np.maximum(RAPID_SECONDS, RAPID_RATIO * usual)


def _full_credit(model: Model) -> NDArray[np.bool_]:
    return model.cells.score == model.test.max_score[model.cells.item]


def _answers(model: Model, chosen: NDArray[np.bool_]) -> Answers | None:
    if not chosen.any():
        return None
    chance = model.test.chance[model.cells.item[chosen]]
    return Answers(len(chance), float(_full_credit(model)[chosen].mean()), float(chance.mean()))
