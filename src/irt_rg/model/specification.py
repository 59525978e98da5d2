"""A model bound to its data: everything that an engine or an analysis needs to know of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.model import FEATURE_SETTINGS, ModelSettings
from irt_rg.config.priors import Priors
from irt_rg.data.dataset import NONE, Dataset, Structure
from irt_rg.model.cells import Cells, PageTimes, list_cells, list_shared_times
from irt_rg.model.designs import Design, guess_design, item_design, person_design

# Parameter name -> array. Leading axes, where there are any, run over draws.
type Values = dict[str, NDArray]


@dataclass(frozen=True, eq=False)
class Regression:
    """An item parameter (b, beta or log a) as design @ coefficients, plus a normal residual if asked."""

    design: Design
    coefficients: str  # the parameter's name
    residual_sd: str | None


@dataclass(frozen=True, eq=False)
class Covariates:
    """Columns centred on the calibration sample, so that intercepts keep their meaning."""

    names: tuple[str, ...]
    matrix: NDArray[np.float64]
    centre: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class GuessCovariates:
    """Centred covariates of guessing, split at the unit that has its own rate.

    The unit is the person under `guessing: person` and otherwise the item. Its mean covariates enter
    the prior mean of its logit; what varies within it enters each cell. One `delta` multiplies both.
    """

    names: tuple[str, ...]
    between: NDArray[np.float64]  # units x covariates
    within: NDArray[np.float64]  # cells x covariates
    centre: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class TestletEffect:
    """gamma or lambda: which testlets have it, and who has data on it."""

    testlets: tuple[str, ...]
    item_column: NDArray[np.intp]  # index into `testlets`, or NONE
    page_column: NDArray[np.intp]
    observed: NDArray[
        np.bool_
    ]  # persons x testlets; engines sample the effect only there, and give 0 elsewhere


@dataclass(frozen=True, eq=False)
class Model:
    settings: ModelSettings
    data: Dataset
    cells: Cells
    shared_times: PageTimes
    regressions: dict[str, Regression]  # by the parameter explained: "b", "beta" or "a"
    person_covariates: Covariates | None
    guess_covariates: GuessCovariates | None

    @property
    def test(self) -> Structure:
        return self.data.test

    @property
    def priors(self) -> Priors:
        return self.settings.priors

    @property
    def n_persons(self) -> int:
        return len(self.data.persons)

    @property
    def guesses(self) -> bool:
        return self.settings.guessing != "none"

    @property
    def guesses_by_item(self) -> bool:
        return self.settings.guessing in ("item", "both")

    @property
    def guesses_by_person(self) -> bool:
        return self.settings.guessing in ("person", "both")

    @property
    def pools_guessing(self) -> bool:
        return self.guesses and self.priors.pi == "pooled"

    @cached_property
    def timed_items(self) -> NDArray[np.bool_]:
        """The items whose own time, where it is known, tells a guess from a solution."""
        return self.test.has_own_page & self.settings.times

    @cached_property
    def informed_items(self) -> NDArray[np.bool_]:
        """The timed items with any time on record; the others' pi is from responses only."""
        timed = self.cells.item[~np.isnan(self.cells.log_time)]
        return np.bincount(timed, minlength=len(self.test.items)) > 0

    @property
    def borrowing_items(self) -> NDArray[np.bool_]:
        """The items whose pooled pi stays near the timed items' mean, lest it absorb low discrimination."""
        informed = self.informed_items
        return ~informed & (self.pools_guessing and self.guesses_by_item and informed.any())

    @property
    def has_guess_times(self) -> bool:
        """Whether beta0 and alpha0 exist."""
        return self.guesses and bool(self.timed_items.any())

    @cached_property
    def mean_guess_covariates(self) -> NDArray[np.float64]:
        """Persons x centred covariates, averaged over each person's cells, where items have their own pi."""
        cells, covariates = self.cells, self.guess_covariates
        assert covariates is not None
        centred = covariates.within + covariates.between[cells.item]
        sums = np.column_stack([np.bincount(cells.person, column, self.n_persons) for column in centred.T])
        return sums / np.maximum(np.bincount(cells.person, minlength=self.n_persons), 1)[:, None]

    @cached_property
    def traits(self) -> tuple[str, ...]:
        """The person parameters that are jointly normal, in the order of their covariance matrix."""
        present = {"theta": True, "tau": self.settings.times, "zeta": self.settings.guessing == "both"}
        return tuple(name for name, exists in present.items() if exists)

    @cached_property
    def testlet_effects(self) -> dict[str, TestletEffect]:
        """gamma, for testlets of several items, and lambda, for those of several pages, where any exist."""
        if not self.settings.testlets:
            return {}
        test, data = self.test, self.data
        effects = {"gamma": _testlet_effect(test, test.item_testlet, data.scores >= 0)}
        if self.settings.times and data.seconds is not None:
            effects["lambda"] = _testlet_effect(test, test.page_testlet, np.isfinite(data.seconds))
        return {name: effect for name, effect in effects.items() if effect.testlets}


def build_model(data: Dataset, settings: ModelSettings, reference: Model | None = None) -> Model:
    """Bind `settings` to `data`. For new persons on a calibrated test, `reference` is the calibration."""
    cells = list_cells(data, settings.times)
    return Model(
        settings,
        data,
        cells,
        list_shared_times(data, settings.times),
        reference.regressions if reference else _regressions(data, settings),
        _person_covariates(data, settings, reference),
        _guess_covariates(data, cells, settings, reference),
    )


def _testlet_effect(test: Structure, member_testlet: NDArray[np.intp], seen: NDArray) -> TestletEffect:
    size = np.bincount(member_testlet[member_testlet != NONE], minlength=len(test.testlets))
    kept = np.flatnonzero(size > 1)
    column = np.full(len(test.testlets) + 1, NONE)  # the spare last entry is the one that NONE indexes
    column[kept] = np.arange(len(kept))
    observed = np.zeros((len(seen), len(kept)), bool)
    for position, testlet in enumerate(kept):
        observed[:, position] = seen[:, member_testlet == testlet].any(axis=1)
    names = tuple(test.testlets[testlet] for testlet in kept)
    return TestletEffect(names, column[test.item_testlet], column[test.page_testlet], observed)


def _regressions(data: Dataset, settings: ModelSettings) -> dict[str, Regression]:
    return {
        parameter: Regression(
            item_design(data, settings, parameter),
            "eta" if parameter == "b" else f"eta_{parameter}",
            f"sd_{parameter}" if getattr(settings, residual) else None,
        )
        for parameter, (features, residual) in FEATURE_SETTINGS.items()
        if getattr(settings, features)
    }


def _person_covariates(data: Dataset, settings: ModelSettings, reference: Model | None) -> Covariates | None:
    if not settings.person_covariates:
        return None
    design = person_design(data, settings.person_covariates, reference.data if reference else data)
    known = reference.person_covariates if reference else None
    centre = known.centre if known else design.matrix.mean(axis=0)
    return Covariates(design.names, design.matrix - centre, centre)


def _guess_covariates(
    data: Dataset, cells: Cells, settings: ModelSettings, reference: Model | None
) -> GuessCovariates | None:
    if not settings.guess_covariates:
        return None
    design = guess_design(data, cells, settings.guess_covariates, reference.data if reference else data)
    known = reference.guess_covariates if reference else None
    centre = known.centre if known else design.matrix.mean(axis=0)
    centred = design.matrix - centre
    by_person = settings.guessing == "person"
    unit, n_units = (cells.person, len(data.persons)) if by_person else (cells.item, len(data.test.items))
    if known and not by_person:
        between = known.between
    else:
        sums = np.column_stack([np.bincount(unit, column, n_units) for column in centred.T])
        between = sums / np.maximum(np.bincount(unit, minlength=n_units), 1)[:, None]
    return GuessCovariates(design.names, between, centred - between[unit], centre)
