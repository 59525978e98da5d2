"""How long a test takes with full effort: the sum, over a booklet's pages, of times on the solution line.

For each posterior draw this gives a distribution over the population of test-takers. Speed scales a
person's whole sum, so its normal distribution is convolved in exactly; only the rest is simulated.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from irt_rg.analysis.draws import joint_draws, mean_and_interval, population_draws
from irt_rg.data.booklets import Booklet
from irt_rg.model.generate import LONGEST
from irt_rg.model.likelihood import SOLUTION, behaviour_probabilities, solution_times
from irt_rg.model.population import trait_means
from irt_rg.model.specification import Model, Values
from irt_rg.results.result import Posterior

EVERYONE = "All test-takers"
DRAWS = 200
FEW = 500  # simulated persons for each booklet and draw
MANY, FEWEST_OF_MANY = 60_000, 10_000  # those at the posterior mean: in all, and for one booklet
CELLS_AT_ONCE = 1_000_000
LOG_MINUTES, STEP = np.linspace(-8, 14, 2048, retstep=True)  # the edges of the bins: wider than any test


@dataclass(frozen=True, eq=False)
class TimeNeeded:
    booklet: str
    persons: int
    pages: float  # the mean number, where persons differ
    finished: NDArray[np.float32]  # draws x LOG_MINUTES: the share who are done by then

    def share_within(self, minutes: Sequence[float] | NDArray) -> NDArray:
        """Rows for the mean and its 95% interval; a column for each limit."""
        return mean_and_interval([np.interp(np.log(minutes), LOG_MINUTES, row) for row in self.finished])

    def limit_for(self, shares: Sequence[float] | NDArray) -> NDArray:
        """The same for the minutes that each share needs."""
        return np.exp(mean_and_interval([np.interp(shares, row, LOG_MINUTES) for row in self.finished]))


def time_needed(posterior: Posterior, booklets: list[Booklet]) -> list[TimeNeeded]:
    """For each booklet; where there are several, the first entry is everyone, each on their own booklet."""
    model, rng = posterior.model, np.random.default_rng(0)
    mean, *draws = (
        values | {"tau": trait_means(model, values)[:, model.traits.index("tau")]}
        for values in (posterior.means(), *population_draws(posterior, DRAWS))
    )
    many = max(MANY // len(booklets), FEWEST_OF_MANY)
    finished = np.empty((len(booklets), len(draws), len(LOG_MINUTES)), np.float32)
    for rows, booklet in zip(finished, booklets, strict=True):
        small, parts = _Group(model, booklet, FEW, rng), -(-many * booklet.pages.shape[1] // CELLS_AT_ONCE)
        large = [_Group(model, booklet, many // parts, rng).finished(mean) for _ in range(parts)]
        # The small group's error is common to all draws: remove it by matching the large group's quantiles.
        matched = np.interp(np.mean(large, axis=0), small.finished(mean), LOG_MINUTES)
        rows[:] = [np.interp(matched, LOG_MINUTES, small.finished(values)) for values in draws]
    return _with_everyone(booklets, finished)


def time_on_record(posterior: Posterior, booklets: list[Booklet], replace_rapid: bool) -> list[TimeNeeded]:
    """The same from the recorded totals, which need no model of the times' shape.

    Only a time that is missing, cut short by a limit or (with `replace_rapid`) rapid is drawn from the fit.
    Each draw weights the persons anew, as in the Bayesian bootstrap, for their sampling error.
    """
    model, rng, seconds = posterior.model, np.random.default_rng(0), np.asarray(posterior.model.data.seconds)
    needed, cells = np.zeros(seconds.shape, bool), model.cells[model.cells.timed]
    for booklet in booklets:
        needed[booklet.persons] = booklet.pages
    person, page = np.nonzero(needed)
    recorded, rapid = seconds[person, page], np.zeros(seconds.shape, bool)
    cut_short = np.isinf(model.data.clock.bounds(recorded, page)[1])
    finished = []
    for values in joint_draws(posterior, DRAWS):
        if replace_rapid:
            solving = behaviour_probabilities(model, values)[SOLUTION][model.cells.timed]
            rapid[cells.person, cells.page] = rng.random(len(solving)) > solving
        anew = np.flatnonzero(np.isnan(recorded) | cut_short | rapid[person, page])
        times, full = solution_times(model, values, person[anew], page[anew]), recorded.copy()
        least = np.where(cut_short[anew], times.cdf(np.log(recorded[anew])), 0)
        full[anew] = np.exp(
            times.from_normal(ndtri(rng.uniform(least, 1).clip(1e-9, 1 - 1e-9))).clip(max=LONGEST)
        )
        totals = np.bincount(person, full, model.n_persons) / 60
        finished.append(
            [
                _distribution(np.log(totals[b.persons]), 0, rng.exponential(size=len(b.persons)))
                for b in booklets
            ]
        )
    return _with_everyone(booklets, np.array(finished, np.float32).swapaxes(0, 1))


def _with_everyone(booklets: list[Booklet], finished: NDArray) -> list[TimeNeeded]:
    sizes = [len(booklet.persons) for booklet in booklets]
    pages = [float(booklet.pages.sum(axis=1).mean()) for booklet in booklets]
    each = list(map(TimeNeeded, [booklet.name for booklet in booklets], sizes, pages, finished))
    if len(each) == 1:
        return each
    weights = (np.array(sizes) / sum(sizes)).astype(np.float32)
    return [
        TimeNeeded(EVERYONE, sum(sizes), float(weights @ pages), np.tensordot(weights, finished, 1)),
        *each,
    ]


def limits_table(needs: list[TimeNeeded], minutes: Sequence[float], shares: Sequence[float]) -> pd.DataFrame:
    """A row for each booklet and each given limit or share."""
    rows = []
    for need in needs:
        about = {"booklet": need.booklet, "persons": need.persons, "pages": need.pages}
        for limit, share in zip(minutes, need.share_within(minutes).T, strict=True):
            rows.append(about | {"given": "minutes", "minutes": limit} | _with_interval("share", share))
        for share, limit in zip(shares, need.limit_for(shares).T, strict=True):
            rows.append(about | {"given": "share", "share": share} | _with_interval("minutes", limit))
    estimates = [f"{name}{end}" for name in ("minutes", "share") for end in ("", "_lower", "_upper")]
    return pd.DataFrame(rows, columns=["booklet", "persons", "pages", "given", *estimates])


def curves_table(needs: list[TimeNeeded], points: int = 80) -> pd.DataFrame:
    """The share who finish, over the limits that suit from 0.5% to 99.5% of each booklet's test-takers."""
    curves = []
    for need in needs:
        shortest, longest = need.limit_for([0.005, 0.995])[0]
        minutes = np.geomspace(shortest, longest, points)
        share = _with_interval("share", need.share_within(minutes))
        curves.append(pd.DataFrame({"booklet": need.booklet, "minutes": minutes} | share))
    return pd.concat(curves, ignore_index=True)


class _Group:
    """Simulated test-takers of a booklet. All draws share their noise, so it widens no interval."""

    def __init__(self, model: Model, booklet: Booklet, count: int, rng: np.random.Generator) -> None:
        self.model = model
        member = np.resize(rng.permutation(len(booklet.persons)), count)
        self.like = booklet.persons[member]  # whose covariates each has
        met = booklet.pages[member % len(booklet.pages)]
        self.page, self.person = np.nonzero(met.T)
        self.residual = np.concatenate([_even_normal(meetings, rng) for meetings in met.sum(axis=0)])
        effect = model.testlet_effects.get("lambda")
        self.testlet = (
            np.column_stack([_even_normal(count, rng) for _ in effect.testlets]) if effect else None
        )

    def finished(self, values: Values) -> NDArray:
        """The share done by each of LOG_MINUTES, where `tau` holds the real persons' expected speeds."""
        persons = {"tau": values["tau"][self.like]}
        if self.testlet is not None:
            persons["lambda"] = self.testlet * np.sqrt(values["var_lambda"])
        times = solution_times(self.model, values | persons, self.person, self.page)
        seconds = np.bincount(self.person, np.exp(times.from_normal(self.residual).clip(max=LONGEST)))
        return _distribution(np.log(seconds / 60), float(values["var_tau"]))


def _even_normal(count: int, rng: np.random.Generator) -> NDArray:
    """One normal value from each of `count` equally likely strata, in random order."""
    return ndtri((rng.permutation(count) + rng.random(count)) / count)


def _distribution(log_minutes: NDArray, variance: float, weights: NDArray | None = None) -> NDArray:
    """The distribution function, on LOG_MINUTES, of a sample plus normal noise."""
    size = len(LOG_MINUTES)
    bins = np.ceil((log_minutes - LOG_MINUTES[0]) / STEP).clip(0, size - 1).astype(np.intp)
    frequency = 2 * np.pi * np.fft.rfftfreq(size, STEP)
    spectrum = np.fft.rfft(np.bincount(bins, weights, size)) * np.exp(-0.5 * variance * frequency**2)
    done = np.cumsum(np.fft.irfft(spectrum).clip(0))
    return done / done[-1]


def _with_interval(name: str, rows: NDArray) -> dict[str, NDArray]:
    return dict(zip((name, f"{name}_lower", f"{name}_upper"), rows, strict=True))
