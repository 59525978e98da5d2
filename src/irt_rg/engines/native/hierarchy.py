"""A model's priors laid out as a graph, and where each of its parameters lies there."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from irt_rg.config.priors import BetaPrior
from irt_rg.engines.native.graph import (
    BELOW_LEAST,
    LOG_POSITIVE_NORMAL,
    LOG_SD_INVERSE_GAMMA,
    LOGIT_BETA,
    GraphBuilder,
    Interleaved,
    Run,
    Term,
)
from irt_rg.model.specification import Model

# Rough information in one observation, for the first guess at the metric.
SCORE_INFORMATION = 0.2
TIME_INFORMATION = 3.0

TRAIT_OF = {"gamma": "theta", "lambda": "tau"}


@dataclass(frozen=True, eq=False)
class InTestlet:
    """theta + gamma, or tau + lambda, for the persons who met one testlet."""

    persons: NDArray[np.intp]
    run: Run


class Hierarchy:
    """`runs` holds each parameter on its sampling scale: log a, logit pi, log alpha, log SD for a variance.

    Coefficients are rotated onto the principal axes of their design, where a diagonal metric suits them and
    their prior is unchanged. The traits' covariance is a chain of regressions, each trait on those before it,
    whose residual SDs are `trait_sd` and whose coefficients are `trait_slope`.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.builder = GraphBuilder()
        self.runs: dict[str, Run] = {}
        self.rotations: dict[str, NDArray] = {}  # coefficients = rotation @ run
        self.in_testlet: dict[str, list[InTestlet]] = {}
        self._per_item = np.bincount(model.cells.item, minlength=len(model.test.items)) + 1.0
        self._per_person = np.bincount(model.cells.person, minlength=model.n_persons) + 1.0
        self.scale_information: dict[int, float] = {}  # by the start of a run; see `_discount_scale`
        self._add_items()
        if model.guesses:
            self._add_guessing()
        self._add_population()
        self.n_shared = self.builder.dimension  # the position has the persons' parameters after these
        if model.settings.guessing == "person":
            self._add_guess_rates("zeta", self._per_person)
        self._add_traits()
        for effect in model.testlet_effects:
            self._add_testlet_effect(effect)

    def _add_items(self) -> None:
        model = self.model
        self._add_item_family("b", SCORE_INFORMATION * self._per_item)
        if model.settings.discrimination:
            self._add_item_family("a", SCORE_INFORMATION * self._per_item)
        if model.settings.times and model.data.seconds is not None:
            per_page = np.isfinite(model.data.seconds).sum(axis=0) + 1.0
            self._add_item_family("beta", TIME_INFORMATION * per_page)
            self._add_positive("alpha", 2 * per_page)

    def _add_item_family(self, name: str, precision: NDArray) -> None:
        regression = self.model.regressions.get(name)
        if regression is None:
            self._add_normal(name, precision)
            return
        matrix = regression.design.matrix
        self._add_coefficients(regression.coefficients, matrix.T @ (matrix * precision[:, None]))
        terms = self._regression_terms(regression.coefficients, matrix)
        if regression.residual_sd:
            spread = self._add_positive(regression.residual_sd, 2.0 * len(matrix))
            self.runs[name] = self.builder.normal(precision, terms, spread.start)
        else:
            self.runs[name] = self.builder.linear(terms)

    def _add_guessing(self) -> None:
        model, builder = self.model, self.builder
        n_guesses = 0.1 * len(model.cells.item) + 1
        if model.has_guess_times:
            own_pages = self.runs["beta"].at(np.flatnonzero(model.test.page_size == 1))
            prior = model.priors.normal("beta0")
            moments = (prior.mean, prior.scale)
            self.runs["beta0"] = builder.fixed_prior(
                BELOW_LEAST, n_guesses, moments, (builder.one, own_pages)
            )
            self._add_positive("alpha0", 2 * n_guesses)
        n_units = len(model.test.items) if model.guesses_by_item else model.n_persons
        if model.pools_guessing:
            self._add_normal("mu_pi", 4.0 * n_units)
            self._add_positive("sd_pi", 2.0 * n_units)
        if covariates := model.guess_covariates:
            between, within = covariates.between, covariates.within
            self._add_coefficients("delta", 4 * between.T @ between + 0.1 * within.T @ within)
        if model.guesses_by_item:
            self._add_guess_rates("pi", self._per_item)

    def _add_guess_rates(self, name: str, counts: NDArray) -> None:
        model, builder = self.model, self.builder
        precision = 1 + 0.1 * counts
        if isinstance(model.priors.pi, BetaPrior):
            self.runs[name] = builder.fixed_prior(LOGIT_BETA, precision, model.priors.pi.beta)
            return
        borrows = model.borrowing_items if name == "pi" else np.zeros(len(counts), bool)
        between = model.guess_covariates.between if model.guess_covariates else np.zeros((len(counts), 0))

        def around(level: Run, units: NDArray, covariates: NDArray, log_sd: Run) -> Run:
            terms: list[Term] = [(level.start, builder.constant(np.ones(units.sum())).all())]
            if model.guess_covariates:
                terms += self._regression_terms("delta", covariates[units])
            return builder.normal(precision[units], terms, log_sd.start)

        own = self.runs[name] = around(self.runs["mu_pi"], ~borrows, between, self.runs["sd_pi"])
        if borrows.any():
            share = builder.constant(1 / own.size).start
            mean = builder.linear([(share, place) for place in own.all()[:, None]])
            spread = builder.constant(np.log(model.priors.untimed_pi_sd))
            borrowed = around(mean, borrows, between - between[~borrows].mean(axis=0), spread)
            places = np.empty(len(counts), np.intp)
            places[~borrows], places[borrows] = own.all(), borrowed.all()
            self.runs[name] = Interleaved(own.start, len(places), places)

    def _add_population(self) -> None:
        model, builder = self.model, self.builder
        wishart = model.priors.covariance.inverse_wishart
        n_traits, information = len(model.traits), 2.0 * model.n_persons
        spreads = [
            builder.constant(0.0)
            if trait == "theta" and model.settings.discrimination
            else builder.fixed_prior(
                LOG_SD_INVERSE_GAMMA, information, ((wishart.df - 1 + k) / 2, wishart.scale / 2)
            )
            for k, trait in enumerate(model.traits)
        ]
        self.runs["trait_sd"] = Run(spreads[0].start, n_traits)
        unit_sd = builder.constant(-0.5 * np.log(wishart.scale))
        slope_sds = [builder.linear([(builder.one, s.all()), (builder.one, unit_sd.all())]) for s in spreads]
        self._slopes = [
            builder.normal(np.full(k, information), [], slope_sds[k].start) for k in range(n_traits)
        ]
        self.runs["trait_slope"] = Run(self._slopes[0].start, n_traits * (n_traits - 1) // 2)
        for trait in model.traits:
            if model.person_covariates and trait != "zeta":
                matrix = model.person_covariates.matrix
                self._add_coefficients(f"effect_{trait}", 4 * matrix.T @ matrix)
        for name, effect in model.testlet_effects.items():
            prior = model.priors.inverse_gamma(f"var_{name}")
            precision = 1.0 + 2 * effect.observed.sum(axis=0)
            self.runs[f"var_{name}"] = builder.fixed_prior(
                LOG_SD_INVERSE_GAMMA, precision, (prior.shape, prior.scale)
            )

    def _add_traits(self) -> None:
        model, builder = self.model, self.builder
        residuals: list[Run] = []
        for k, trait in enumerate(model.traits):
            terms: list[Term] = [(self._slopes[k].start + j, run.all()) for j, run in enumerate(residuals)]
            fitted = None
            if model.person_covariates and trait != "zeta":
                fitted = builder.linear(
                    self._regression_terms(f"effect_{trait}", model.person_covariates.matrix)
                )
                terms.append((builder.one, fitted.all()))
            precision = 1 + (TIME_INFORMATION if trait == "tau" else SCORE_INFORMATION) * self._per_person
            run = self.runs[trait] = builder.normal(precision, terms, self.runs["trait_sd"].start + k)
            if fitted:
                run = builder.linear([(builder.one, run.all()), (builder.constant(-1.0).start, fitted.all())])
            residuals.append(run)
        self._discount_scale(self.runs["theta"], np.ones(len(model.test.items), bool))

    def _add_testlet_effect(self, name: str) -> None:
        model, builder = self.model, self.builder
        self.in_testlet[name] = []
        for column, testlet in enumerate(model.testlet_effects[name].testlets):
            # gamma and lambda share one list of persons, so that a testlet's cells find both in order.
            persons = persons_in_testlet(model, model.test.testlets.index(testlet))
            precision = np.full(len(persons), 5.0 if name == "gamma" else 30.0)
            mean = (builder.one, self.runs[TRAIT_OF[name]].at(persons))
            run = builder.normal(precision, [mean], self.runs[f"var_{name}"].start + column)
            self.in_testlet[name].append(InTestlet(persons, run))
            if name == "gamma":
                self._discount_scale(run, model.testlet_effects[name].item_column == column)

    def _discount_scale(self, abilities: Run, items: NDArray[np.bool_]) -> None:
        """A pi that no time informs acts as a discrimination, so its item says little of the scale."""
        if self.model.guesses:
            self.scale_information[abilities.start] = 0.1 + 0.9 * float(self.model.timed_items[items].mean())

    def _add_normal(self, name: str, precision: ArrayLike, basis: NDArray | None = None) -> Run:
        builder, prior = self.builder, self.model.priors.normal(name)
        mean = np.full(np.size(precision), prior.mean)
        means = builder.constant(mean if basis is None else mean @ basis)
        log_sd = builder.constant(np.log(prior.scale))
        precision = np.add(precision, prior.scale**-2)
        self.runs[name] = builder.normal(precision, [(builder.one, means.all())], log_sd.start)
        return self.runs[name]

    def _add_positive(self, name: str, precision: ArrayLike) -> Run:
        prior = self.model.priors.normal(name)
        self.runs[name] = self.builder.fixed_prior(LOG_POSITIVE_NORMAL, precision, (prior.mean, prior.scale))
        return self.runs[name]

    def _add_coefficients(self, name: str, information: NDArray) -> None:
        precision, self.rotations[name] = np.linalg.eigh(information)
        self._add_normal(name, np.maximum(precision, 0), self.rotations[name])

    def _regression_terms(self, name: str, matrix: NDArray) -> list[Term]:
        columns = (matrix @ self.rotations[name]).T
        return [(self.runs[name].start + k, self.builder.constant(x).all()) for k, x in enumerate(columns)]


def persons_in_testlet(model: Model, testlet: int) -> NDArray[np.intp]:
    """Those with a score or a modelled time in it."""
    test, data = model.test, model.data
    met = (data.scores[:, test.item_testlet == testlet] >= 0).any(axis=1)
    if model.settings.times and data.seconds is not None:
        met |= np.isfinite(data.seconds[:, test.page_testlet == testlet]).any(axis=1)
    return np.flatnonzero(met)
