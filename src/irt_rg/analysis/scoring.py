"""Scores of persons on a calibrated test.

A person's posterior is averaged over draws of the item and population parameters, which the person does not
update. It therefore holds their uncertainty, and for the calibration sample it is the fit's own posterior.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from irt_rg.analysis.guessing.extent import add_effort_interval, share_table
from irt_rg.config.integration import ScoreSettings
from irt_rg.data.dataset import NONE
from irt_rg.integrate.batch import Batch, Calibration, Normals, Weights
from irt_rg.integrate.fitting import fit_proposals
from irt_rg.integrate.kernel import LANES
from irt_rg.integrate.proposal import Points, Proposal, scramble, subkeys, uniforms
from irt_rg.model.behaviours import QUICK
from irt_rg.model.specification import Model, Values
from irt_rg.results.tables import counted_cells, person_quantities, person_table

_FITTING_POINTS = 128
_MOST_DRAWS_HELD = 1200


@dataclass(frozen=True, eq=False)
class PersonScores:
    persons: pd.DataFrame  # as a fit's persons.csv, then the Monte Carlo errors of the means
    guess_probability: NDArray[np.float32] | None  # for each of `model.cells`
    quick_probability: NDArray[np.float32] | None
    plausible_values: Values  # value x person
    ability_alone: pd.DataFrame | None  # if asked: theta and theta_sd under `population.uncorrelated_ability`


@dataclass(frozen=True, eq=False)
class WeightedTraits:
    """Each person's posterior under each draw, as points that can be reweighted to another population."""

    names: tuple[str, ...]
    traits: NDArray[np.float32]  # persons x draws x traits x points
    weight: NDArray[np.float32]  # persons x draws x points; each set sums to 1
    prior: Normals  # persons x draws: the population that they were weighed under


def score_persons(
    model: Model,
    draws: Values,
    settings: ScoreSettings,
    advance: Callable[[int], None] = lambda persons: None,
    ability_alone: bool = False,
) -> PersonScores:
    """Score the persons of `model`, each under some of the calibration's `draws` (draw x ...)."""
    scorer = _Scorer(model, draws, settings, ability_alone)
    for done in scorer.calibration.map_batches(scorer.score, settings.workers):
        advance(done)
    guess = scorer.shares[0] if model.guesses else None
    quick = scorer.shares[1] if model.has_quick_solutions else None
    persons = person_table(model, scorer.means, scorer.sds, guess, quick)
    if model.guesses:
        mean, square = scorer.count.T
        responses = np.bincount(model.cells.person[counted_cells(model)], minlength=model.n_persons)
        add_effort_interval(persons, share_table(mean, square - mean**2, responses))
    persons = persons.assign(**{f"{name}_mcse": error for name, error in scorer.mcse.items()})
    alone = None
    if scorer.alone is not None:
        alone = person_table(model, {"theta": scorer.alone[0]}, {"theta": scorer.alone[1]}, None)
    return PersonScores(persons, guess, quick, scorer.plausible, alone)


def weighted_traits(model: Model, draws: Values, points: int = 64, seed: int = 1) -> WeightedTraits:
    """So many `points`, a multiple of LANES, for each person under each of a few `draws` (draw x ...).

    A person who needs more points gets them, thinned to this number by their weights.
    """
    calibration = Calibration(model, draws)
    shape, n_traits = (model.n_persons, calibration.centre), len(calibration.names)
    keys = np.random.SeedSequence(seed).generate_state(3 * model.n_persons, np.uint64).reshape(3, -1)
    traits, weight = np.empty((*shape, n_traits, points), np.float32), np.empty((*shape, points), np.float32)

    def fill(batch: Batch) -> Normals:
        every_draw = np.tile(np.arange(shape[1]), (len(batch), 1))
        for proposals, effort in fit_proposals(batch, keys[0], _FITTING_POINTS):
            for proposal in proposals.pieces(shape[1] * points * effort):
                who = proposal.batch.persons
                drawn = proposal.draw(subkeys(keys[1, who], shape[1]), points * effort)
                own, found = proposal.weigh(drawn, every_draw[: len(who)])
                shares = softmax(found.log_weight, axis=-1)
                if effort > 1:
                    start = uniforms(subkeys(keys[2, who], shape[1]))[..., None]
                    own, shares = _resampled(own, shares, (start + np.arange(points)) / points), 1 / points
                traits[who], weight[who] = own, shares
        return batch.prior(every_draw)

    prior = Normals.joined(list(calibration.map_batches(fill, None)), axis=0)
    return WeightedTraits(calibration.names, traits, weight, prior)


def _resampled(traits: NDArray, weight: NDArray, shares: NDArray) -> NDArray:
    """The points at which the cumulative weight reaches each of `shares`."""
    cumulative = weight.cumsum(axis=-1)[..., None, :]
    chosen = (cumulative < shares[..., None].astype(np.float32) * cumulative[..., -1:]).sum(axis=-1)
    return np.take_along_axis(traits, chosen[..., None, :], axis=-1)


class _Scorer:
    """Threads fill its arrays, each for its own persons."""

    def __init__(self, model: Model, draws: Values, settings: ScoreSettings, ability_alone: bool) -> None:
        rng = np.random.default_rng(settings.seed)
        n_draws, n_plausible = settings.draws_for(model.n_persons), settings.plausible_values
        held = _stratified(draws, max(_MOST_DRAWS_HELD, n_draws, n_plausible))
        self.model, self.n_draws, self.lesser_draws = (
            model,
            n_draws,
            settings.lesser_draws_for(model.n_persons),
        )
        self.calibration = Calibration(
            model, {name: x[held] for name, x in draws.items()}, counted_cells(model)
        )
        # All persons share the draw behind a plausible value, so that the values carry its uncertainty.
        self.plausible_draws = np.resize(rng.permutation(len(held)), n_plausible)
        salt = rng.integers(2**64, dtype=np.uint64)
        self.fitting_keys, self.scoring_keys = subkeys(_data_keys(model) ^ salt, 2).T
        self.plausible_keys = scramble(_text_keys(model.data.persons) ^ salt)

        self.names = names = [t for t in model.traits if t != QUICK.trait] + ["pi"] * model.guesses_by_person
        self.means, self.sds, self.mcse = (
            {name: np.empty(model.n_persons) for name in names} for _ in range(3)
        )
        self.plausible = {name: np.empty((n_plausible, model.n_persons)) for name in names}
        self.shares = np.empty((len(model.behaviours), len(model.cells.item)), np.float32)
        self.alone = np.empty((2, model.n_persons)) if ability_alone else None
        self.count = np.empty((model.n_persons, 2))  # the mean number of guesses, and its mean square

    def score(self, batch: Batch) -> int:
        for proposals, effort in fit_proposals(batch, self.fitting_keys, _FITTING_POINTS):
            count = LANES * effort
            for proposal in proposals.pieces(count * max(self.n_draws, len(self.plausible_draws))):
                self._estimate(proposal, count)
                if len(self.plausible_draws):
                    self._draw_plausible_values(proposal, count)
        return len(batch)

    def _estimate(self, proposal: Proposal, count: int) -> None:
        who = proposal.batch.persons
        keys = subkeys(self.scoring_keys[who], self.n_draws + 1)
        positions = (uniforms(keys[:, :1]) + np.arange(self.n_draws)) / self.n_draws
        draws = np.minimum(positions * self.calibration.centre, self.calibration.centre - 1).astype(np.intp)
        points = proposal.draw(keys[:, 1:], count)
        traits, found = proposal.weigh(points, draws, classify=True)
        weight = softmax(found.log_weight, axis=-1)
        for name, values in self._quantities(traits, draws, who).items():
            self.means[name][who], self.sds[name][who], self.mcse[name][who] = _moments(values, weight)
        if self.model.guesses:
            self._classify(proposal.batch, found, weight.reshape(*draws.shape, -1, LANES).sum(axis=-1))
        if self.alone is not None:
            some = np.s_[:, :: self.n_draws // self.lesser_draws]
            traits, found = proposal.weigh(Points(*(x[some] for x in points)), draws[some], uncorrelated=True)
            self.alone[:, who] = _moments(traits[:, :, 0], softmax(found.log_weight, axis=-1))[:2]

    def _classify(self, batch: Batch, found: Weights, group_weight: NDArray) -> None:
        weight = group_weight.reshape(len(batch), 1, -1) / self.n_draws
        self.count[batch.persons] = (weight @ found.tally.reshape(len(batch), -1, 2))[:, 0]
        grid, real = batch.entry_grid()
        shares = (weight @ found.shares.reshape(*weight.shape[::2], -1)).reshape(
            *grid.shape, len(self.shares)
        )[real]
        cell = batch.entries.cell[grid[real]]
        self.shares[:, cell[cell != NONE]] = shares[cell != NONE].T.clip(0, 1)

    def _draw_plausible_values(self, proposal: Proposal, count: int) -> None:
        who = proposal.batch.persons
        keys = subkeys(subkeys(self.plausible_keys[who], len(self.plausible_draws)), 2)
        draws = np.tile(self.plausible_draws, (len(who), 1))
        traits, found = proposal.weigh(proposal.draw(keys[..., 0], count), draws)
        chosen = _resampled(traits, softmax(found.log_weight, axis=-1), uniforms(keys[..., 1:]))
        for name, values in self._quantities(chosen, draws, who).items():
            self.plausible[name][:, who] = values[..., 0].T

    def _quantities(self, traits: NDArray, draws: NDArray, who: NDArray) -> Values:
        values = {name: traits[:, :, k] for k, name in enumerate(self.calibration.names)}
        for name in self.calibration.draws.keys() & {"mu_pi", "delta"}:
            values[name] = self.calibration.draws[name][draws].astype(np.float32)
        quantities = person_quantities(self.model, values, who[:, None, None])
        return {name: quantities[name] for name in self.names}


def _moments(values: NDArray, weight: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The mean, the SD and the mean's Monte Carlo error, from persons x draws x points."""
    by_draw = np.vecdot(weight, values)
    mean, error = by_draw.mean(axis=1), by_draw.std(axis=1, ddof=1) / np.sqrt(by_draw.shape[1])
    return mean, np.sqrt(np.vecdot(weight, (values - mean[:, None, None]) ** 2).mean(axis=1)), error


def _stratified(draws: Values, limit: int) -> NDArray:
    """At most `limit` draws, ordered so that evenly spaced ones balance the origins of ability and speed."""
    total = len(draws["b"])
    kept = np.arange(min(limit, total)) * total // min(limit, total)
    difficulty = draws["b"][kept].mean(axis=1)
    band = difficulty.argsort().argsort() * 4 // len(kept)
    within = draws["beta"][kept].mean(axis=1) if "beta" in draws else difficulty
    return kept[np.lexsort((np.where(band % 2, -within, within), band))]


def _data_keys(model: Model) -> NDArray[np.uint64]:
    """A hash of each person's scores and times: the same answers then get the very same score."""
    cells, keys = model.cells, np.zeros(model.n_persons, np.uint64)
    answer = scramble(scramble(2 * cells.item + cells.omitted) + cells.score.view(np.uint8))
    for part, what in ((cells, answer), (model.shared_times, scramble(model.shared_times.page))):
        time_bits = np.nan_to_num(part.log_time.astype(np.float32)).view(np.uint32)
        np.add.at(keys, part.person, scramble(what ^ time_bits))
    return keys


def _text_keys(texts: tuple[str, ...]) -> NDArray[np.uint64]:
    return np.frombuffer(b"".join(hashlib.blake2b(t.encode(), digest_size=8).digest() for t in texts), "<u8")
