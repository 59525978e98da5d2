"""One data set of a study, with the truth behind it."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irt_rg.config.model import ModelSettings
from irt_rg.config.study_design import Design, PlantedDesign
from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.errors import InputError
from irt_rg.model.behaviours import GUESS
from irt_rg.model.completion import completed_model
from irt_rg.model.forms import with_form_means
from irt_rg.model.generate import LONGEST, draw_data
from irt_rg.model.likelihood import behaviour_log_priors
from irt_rg.model.specification import Model, Values, build_model
from irt_rg.model.thresholds import own_times
from irt_rg.study.departures import depart
from irt_rg.study.layout import blank_dataset
from irt_rg.study.planted import plant_guesses
from irt_rg.study.truth import draw_truth
from irt_rg.study.values import Seeds

type Labelled = dict[str, float | pd.Series | pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Replication:
    """The flags are persons x items."""

    data: Dataset
    guessed: NDArray[np.bool_] | None  # a guess where the cell was answered, and a rapid skip where omitted
    generator: Model | None = None
    truth: Values = field(default_factory=dict)  # the parameters of `generator`
    other_truth: Labelled = field(default_factory=dict)  # what only a user's generator knows
    certain: NDArray[np.bool_] | None = None  # guesses beyond those of `generator`, if it has any
    known: NDArray[np.bool_] | None = None  # where `guessed` can be trusted, if not everywhere
    one_population: bool = False  # known to be so, since a design deals its booklets at random

    def model(self, settings: ModelSettings) -> Model:
        """`settings` bound to these data."""
        if settings.times and self.data.seconds is None:
            raise InputError("The model needs response times, and the data have none.")
        if self.one_population:  # a design's data have no terms but those that it names
            return build_model(*with_form_means(self.data, self.with_population(settings)))
        return completed_model(self.data, settings)

    def with_population(self, settings: ModelSettings) -> ModelSettings:
        is_one = self.one_population and settings.population == "auto"
        return settings.model_copy(update={"population": "one"}) if is_one else settings

    @cached_property
    def counted(self) -> NDArray[np.bool_]:
        """The answers that a guessing rate is a share of: those with a time of their own, if any has one."""
        answered = self.data.scores != MISSING if self.known is None else self.known
        timed = answered & ~np.isnan(own_times(self.data))
        return timed if timed.any() else answered

    def guessing_rates(self, unit: str) -> NDArray:
        """For each "item" or "person", the probability of a guess, averaged over its responses."""
        generator = self.generator
        assert generator is not None
        index = getattr(generator.cells, unit)
        count = self.data.scores.shape[unit == "item"]
        chance = np.exp(
            behaviour_log_priors(generator, self.truth).get(GUESS.name, np.full(len(index), -np.inf))
        )
        if self.certain is not None:
            chance = np.maximum(chance, self.certain[generator.cells.person, generator.cells.item])
        with np.errstate(invalid="ignore"):  # someone with no responses has no rate
            return np.bincount(index, chance, count) / np.bincount(index, minlength=count)

    def fingerprint(self) -> str:
        """Equal for equal data, to within the rounding in which processors differ."""
        digest = hashlib.sha256(self.data.scores.tobytes())
        if self.data.seconds is not None:
            digest.update(np.nan_to_num(self.data.seconds).astype(np.float32).tobytes())
        return f"x{digest.hexdigest()[:12]}"  # the letter keeps a spreadsheet from reading a number


def from_model(design: Design, seeds: Seeds) -> Replication:
    item_seeds = seeds if design.draw_items == "each" else Seeds(seeds.path[:1])
    generator = build_model(blank_dataset(design, item_seeds, seeds), design.generate)
    if generator.guesses and np.isnan(generator.test.options).any():
        raise InputError("Guessing needs the number of options: give `test.options`.")
    truth = draw_truth(generator, design.truth, item_seeds, seeds)
    if any(np.abs(truth.get(name, 0)).max() > LONGEST for name in ("beta", "beta0")):
        raise InputError("The simulated times overflow. `beta` and `beta0` are logarithms of seconds.")
    data, flags = draw_data(generator, truth, seeds.stream("data"))
    guessed = on_grid(generator, flags) == 1
    data, guessed, certain = depart(design.departures, generator, truth, data, guessed, seeds)
    return Replication(
        data, guessed, generator, truth, certain=certain if certain.any() else None, one_population=True
    )


def from_real_test(design: PlantedDesign, seeds: Seeds) -> Replication:
    how = design.planted
    found = plant_guesses(
        design.dataset, how.rate, how.seconds, seeds.stream("planted"), how.doubtful_seconds
    )
    return Replication(found.data, found.guessed, known=found.counted)


def on_grid(model: Model, by_cell: NDArray) -> NDArray[np.float64]:
    """Persons x items, with NaN where `model` has no cell."""
    grid = np.full(model.data.scores.shape, np.nan)
    grid[model.cells.person, model.cells.item] = by_cell
    return grid
