"""A model bound to its data: everything that an engine or an analysis needs to know of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.model import FEATURE_SETTINGS, ModelSettings
from irt_rg.config.priors import Priors
from irt_rg.data.dataset import MISSING, NONE, Dataset, Structure
from irt_rg.errors import InputError
from irt_rg.model.behaviours import GUESS, QUICK, Behaviour, rapid_limit
from irt_rg.model.cells import Cells, PageTimes, list_cells, list_shared_times
from irt_rg.model.designs import Design, Grouping, guess_design, item_design, person_design
from irt_rg.model.scores import Chance
from irt_rg.model.thresholds import Moderation, moderate
from irt_rg.model.times import TIME_FAMILIES, LogNormal, TimeFamily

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
    random_effects: dict[str, tuple[Grouping, ...]]  # by the item parameter or trait that they move
    has_skips: bool
    reference: "Model | None" = None  # the calibration, where these persons are new
    moderation: Moderation | None = None  # what a threshold has taken out of `data`

    @property
    def recorded(self) -> Dataset:
        """The data with nothing set aside."""
        return self.moderation.recorded if self.moderation else self.data

    @property
    def filtered(self) -> NDArray[np.bool_]:
        """The persons who are left out for low effort. They keep their places, and get no score."""
        return self.moderation.filtered if self.moderation else np.zeros(self.n_persons, bool)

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

    @property
    def pools_slopes(self) -> bool:
        """Whether log a has mean 0, and an SD that the data decide."""
        return self.settings.discrimination == "pooled"

    @property
    def fixes_var_theta(self) -> bool:
        """Free discriminations take their scale from var_theta = 1."""
        return self.settings.discrimination is True

    @property
    def time_family(self) -> type[TimeFamily]:
        """That of solutions."""
        return TIME_FAMILIES[self.settings.time_family] if self.settings.times else LogNormal

    @property
    def time_shape(self) -> tuple[str, ...]:
        """The family's parameters."""
        family = self.time_family
        return tuple(name for name in family._fields if name not in family._field_defaults)

    @property
    def has_quick_solutions(self) -> bool:
        return self.settings.quick_solutions and self.has_guess_times

    @property
    def behaviours(self) -> tuple[Behaviour, ...]:
        """Those besides the solution."""
        return (GUESS,) * self.guesses + (QUICK,) * self.has_quick_solutions

    @cached_property
    def rapid_seconds(self) -> float:
        """The most that the median of rapid guesses can be."""
        return self.settings.rapid_seconds or rapid_limit((self.reference or self).data)

    @cached_property
    def has_step(self) -> NDArray[np.bool_]:
        """Items x steps: where the parameter `step` has an element, as it has for items of several steps."""
        top = self.test.max_score[:, None]
        return (np.arange(top.max()) < top) & (top > 1)

    @cached_property
    def may_be_skipped(self) -> NDArray[np.bool_]:
        """The cells whose being blank or not is modelled. Without a time, a skip is like any omission."""
        return (self.cells.answered | self.cells.omitted) & self.cells.timed & self.has_skips

    @cached_property
    def may_be_omitted(self) -> NDArray[np.bool_]:
        """The answered cells that a solver might have left blank: the wrong ones, if a blank is wrong."""
        at_risk = (self.cells.score == 0) | (self.settings.omissions == "missing")
        return self.may_be_skipped & self.cells.answered & at_risk

    @cached_property
    def log_chance(self) -> NDArray[np.float64]:
        """For each cell, the log probability of its score, were it a guess. A skip has no score."""
        cells, test = self.cells, self.test
        score = np.where(cells.omitted & self.may_be_skipped, MISSING, cells.score)
        by_item = Chance(test.chance, test.max_score)
        scores = range(test.max_score.max() + 1)
        table = [by_item.log_probability(np.full(len(test.items), k)) for k in (*scores, MISSING)]
        return np.array(table)[score, cells.item]

    @cached_property
    def timed_items(self) -> NDArray[np.bool_]:
        """The items whose own time, where it is known, tells a guess from a solution."""
        return self.test.has_own_page & self.settings.times

    @cached_property
    def informed_items(self) -> NDArray[np.bool_]:
        """The timed items with any time on record; the others' pi is from responses only."""
        timed = self.cells.item[self.cells.timed]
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
        return tuple(name for name, exists in present.items() if exists) + ("xi",) * self.has_quick_solutions

    @cached_property
    def testlet_effects(self) -> dict[str, TestletEffect]:
        """gamma, for testlets of several items, and lambda, for those of several pages, where any exist."""
        if not self.settings.testlets:
            return {}
        test, data = self.test, self.data
        scored = np.zeros(data.scores.shape, bool)
        scored[self.cells.person, self.cells.item] = self.cells.score != MISSING
        effects = {"gamma": _testlet_effect(test, test.item_testlet, scored)}
        if self.settings.times and data.seconds is not None:
            effects["lambda"] = _testlet_effect(test, test.page_testlet, np.isfinite(data.seconds))
        return {name: effect for name, effect in effects.items() if effect.testlets}

    @cached_property
    def bases(self) -> dict[str, NDArray]:
        """For each vector that is a matrix times independent draws from its prior, that matrix.

        A standardised prior is on the coefficients of uncorrelated columns of unit size that span the design,
        so no unit, origin or coding of a predictor can change a fit. Steps sum to 0 within their item.
        """
        designs = {r.coefficients: r.design.matrix for r in self.regressions.values()}
        if self.person_covariates:
            regressed = [trait for trait in self.traits if trait in ("theta", "tau")]
            designs |= {f"effect_{trait}": self.person_covariates.matrix for trait in regressed}
        if self.guess_covariates:
            designs["delta"] = self.cell_covariates()
        bases = {
            name: np.linalg.inv(np.linalg.qr(matrix, mode="r")) * np.sqrt(len(matrix))
            if getattr(self.priors, name).standardised
            else np.eye(matrix.shape[1])
            for name, matrix in designs.items()
        }
        if self.has_step.any():
            from scipy.linalg import block_diag, helmert

            bases["step"] = block_diag(*(helmert(top).T for top in self.test.max_score if top > 1))
        return bases

    def cell_covariates(self) -> NDArray:
        """Cells x the covariates of guessing, with their parts within and between units put together."""
        if not (covariates := self.guess_covariates):
            return np.zeros((len(self.cells.item), 0))
        unit = self.cells.item if self.guesses_by_item else self.cells.person
        return covariates.within + covariates.between[unit]

    def on_cells(self, chosen: NDArray) -> "Model":
        """With only the `chosen` cells, so that the likelihood costs only as much as they do."""
        covariates = self.guess_covariates
        within = covariates and replace(covariates, within=covariates.within[chosen])
        return replace(self, cells=self.cells[chosen], guess_covariates=within)


def build_model(data: Dataset, settings: ModelSettings, reference: Model | None = None) -> Model:
    """Bind `settings` to `data`. For new persons on a calibrated test, `reference` is the calibration."""
    known, moderation = reference.recorded if reference else data, None
    if settings.moderated or settings.min_effort:
        moderation = moderate(data, settings, known)
        data = moderation.data
    skips = settings.skips and settings.times and settings.guessing != "none" and known.omitted is not None
    cells = list_cells(data, settings.times, settings.intervals, settings.omissions == "wrong")
    regressions = reference.regressions if reference else _regressions(data, settings)
    groupings = {target: regression.design.groupings for target, regression in regressions.items()}
    person_covariates = guess_covariates = None
    if settings.person_covariates:
        design = person_design(data, settings.person_covariates, known)
        groupings |= dict.fromkeys(("theta", "tau") if settings.times else ("theta",), design.groupings)
        person_covariates = _centred(design, reference.person_covariates if reference else None)
    if settings.guess_covariates:
        design = guess_design(data, cells, settings.guess_covariates, known)
        if design.groupings and settings.guessing != "both":
            raise InputError("`model.guess_covariates`: a random effect needs `model.guessing: both`.")
        groupings["zeta"] = design.groupings
        guess_covariates = _split_at_unit(design, data, cells, settings, reference)
    return Model(
        settings,
        data,
        cells,
        list_shared_times(data, settings.times, settings.intervals),
        regressions,
        person_covariates,
        guess_covariates,
        {target: by for target, by in groupings.items() if by},
        skips,
        reference,
        moderation,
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


def _centred(design: Design, known: Covariates | None) -> Covariates | None:
    if not design.names:
        return None
    centre = known.centre if known else design.matrix.mean(axis=0)
    return Covariates(design.names, design.matrix - centre, centre)


def _split_at_unit(
    design: Design, data: Dataset, cells: Cells, settings: ModelSettings, reference: Model | None
) -> GuessCovariates | None:
    if not design.names:
        return None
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
