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

from irt_rg.config.integration import ScoreSettings
from irt_rg.data.dataset import NONE
from irt_rg.integrate.batch import Batch, Calibration
from irt_rg.integrate.kernel import LANES
from irt_rg.integrate.noise import scramble, subkeys, uniforms
from irt_rg.integrate.proposal import Proposal, fit_proposals
from irt_rg.model.specification import Model, Values
from irt_rg.results.tables import person_quantities, person_table

_FITTING_POINTS = 128
_MOST_DRAWS_HELD = 1200


@dataclass(frozen=True, eq=False)
class PersonScores:
    persons: pd.DataFrame  # as a fit's persons.csv, then the Monte Carlo errors of the means
    guess_probability: NDArray[np.float32] | None  # for each of `model.cells`
    plausible_values: Values  # value x person


def score_persons(
    model: Model,
    draws: Values,
    settings: ScoreSettings,
    advance: Callable[[int], None] = lambda persons: None,
) -> PersonScores:
    """Score the persons of `model`, each under some of the calibration's `draws` (draw x ...)."""
    scorer = _Scorer(model, draws, settings)
    for done in scorer.calibration.map_batches(scorer.score, settings.workers):
        advance(done)
    persons = person_table(model, scorer.means, scorer.sds, scorer.guess)
    persons = persons.assign(**{f"{name}_mcse": error for name, error in scorer.mcse.items()})
    return PersonScores(persons, scorer.guess, scorer.plausible)


class _Scorer:
    """Threads fill its arrays, each for its own persons."""

    def __init__(self, model: Model, draws: Values, settings: ScoreSettings) -> None:
        rng = np.random.default_rng(settings.seed)
        n_draws, n_plausible = settings.draws_for(model.n_persons), settings.plausible_values
        held = _stratified(draws, max(_MOST_DRAWS_HELD, n_draws, n_plausible))
        self.model, self.n_draws = model, n_draws
        self.draws = {name: x[held] for name, x in draws.items()}
        self.calibration = Calibration(model, self.draws)
        # All persons share the draw behind a plausible value, so that the values carry its uncertainty.
        self.plausible_draws = np.resize(rng.permutation(len(held)), n_plausible)
        salt = rng.integers(2**64, dtype=np.uint64)
        self.fitting_keys, self.scoring_keys = subkeys(_data_keys(model) ^ salt, 2).T
        self.plausible_keys = scramble(_text_keys(model.data.persons) ^ salt)

        names = [*model.traits, *["pi"] * model.guesses_by_person]
        self.means, self.sds, self.mcse = (
            {name: np.empty(model.n_persons) for name in names} for _ in range(3)
        )
        self.plausible = {name: np.empty((n_plausible, model.n_persons)) for name in names}
        self.guess = np.empty(len(model.cells.item), np.float32) if model.guesses else None

    def score(self, batch: Batch) -> int:
        for proposals, effort in fit_proposals(batch, self.fitting_keys, _FITTING_POINTS):
            count = LANES * effort
            for proposal in proposals.pieces(count * max(self.n_draws, len(self.plausible_draws))):
                self._estimate(proposal, count)
                if len(self.plausible_draws):
                    self._draw_plausible_values(proposal, count)
        return len(batch)

    def _estimate(self, proposal: Proposal, count: int) -> None:
        batch, who = proposal.batch, proposal.batch.persons
        keys = subkeys(self.scoring_keys[who], self.n_draws + 1)
        positions = (uniforms(keys[:, :1]) + np.arange(self.n_draws)) / self.n_draws
        draws = np.minimum(positions * self.calibration.centre, self.calibration.centre - 1).astype(np.intp)
        traits, log_weight, guess = proposal.weigh(
            proposal.draw(keys[:, 1:], count), draws, self.model.guesses
        )
        weight = softmax(log_weight, axis=-1)
        for name, values in self._quantities(traits, draws, who).items():
            by_draw = (weight * values).sum(axis=-1)
            self.means[name][who] = mean = by_draw.mean(axis=1)
            self.sds[name][who] = np.sqrt(
                (weight * (values - mean[:, None, None]) ** 2).sum(axis=-1).mean(axis=1)
            )
            self.mcse[name][who] = by_draw.std(axis=1, ddof=1) / np.sqrt(self.n_draws)
        if self.guess is not None:
            share = weight.reshape(*draws.shape, -1, LANES).sum(axis=-1) / self.n_draws
            grid, real = batch.entry_grid()
            cell, probability = batch.entries.cell[grid[real]], np.einsum("psg,psge->pe", share, guess)[real]
            self.guess[cell[cell != NONE]] = probability[cell != NONE].clip(0, 1)

    def _draw_plausible_values(self, proposal: Proposal, count: int) -> None:
        who = proposal.batch.persons
        keys = subkeys(subkeys(self.plausible_keys[who], len(self.plausible_draws)), 2)
        draws = np.tile(self.plausible_draws, (len(who), 1))
        traits, log_weight, _ = proposal.weigh(proposal.draw(keys[..., 0], count), draws)
        cumulative = softmax(log_weight, axis=-1).cumsum(axis=-1)
        chosen = (cumulative < uniforms(keys[..., 1:]) * cumulative[..., -1:]).sum(axis=-1, keepdims=True)
        for name, values in self._quantities(traits, draws, who).items():
            self.plausible[name][:, who] = np.take_along_axis(values, chosen, axis=-1)[..., 0].T

    def _quantities(self, traits: NDArray, draws: NDArray, who: NDArray) -> Values:
        values = {name: traits[:, :, k] for k, name in enumerate(self.calibration.prior.names)}
        for name in self.draws.keys() & {"mu_pi", "delta"}:
            values[name] = self.draws[name][draws].astype(np.float32)
        return person_quantities(self.model, values, who[:, None, None])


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
    answer = scramble(3 * cells.item + cells.score + 1)
    for part, what in ((cells, answer), (model.shared_times, scramble(model.shared_times.page))):
        time_bits = np.nan_to_num(part.log_time.astype(np.float32)).view(np.uint32)
        np.add.at(keys, part.person, scramble(what ^ time_bits))
    return keys


def _text_keys(texts: tuple[str, ...]) -> NDArray[np.uint64]:
    return np.frombuffer(b"".join(hashlib.blake2b(t.encode(), digest_size=8).digest() for t in texts), "<u8")
