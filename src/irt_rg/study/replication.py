"""One simulated data set, with the truth behind it."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.model import ModelSettings
from irt_rg.config.study_design import Design
from irt_rg.data.dataset import Dataset
from irt_rg.errors import InputError
from irt_rg.model.generate import draw_data
from irt_rg.model.likelihood import guess_logit, logistic
from irt_rg.model.specification import Model, Values, build_model
from irt_rg.study.layout import blank_dataset
from irt_rg.study.seeds import Seeds
from irt_rg.study.truth import draw_truth


@dataclass(frozen=True, eq=False)
class Replication:
    generator: Model
    truth: Values
    data: Dataset
    guessed: NDArray[np.bool_]  # for each of `generator.cells`, which are those of any model of `data`
    sampler_seed: int

    def model(self, settings: ModelSettings) -> Model:
        """`settings` bound to these data."""
        if settings.times and self.data.seconds is None:
            raise InputError("The model needs response times, and the generating model makes none.")
        return build_model(self.data, settings)

    def guessing_rates(self, unit: str) -> NDArray:
        """For each "item" or "person", the probability of a guess, averaged over its responses."""
        generator = self.generator
        index = getattr(generator.cells, unit)
        count = self.data.scores.shape[unit == "item"]
        chance = logistic(guess_logit(generator, self.truth)) if generator.guesses else np.zeros(len(index))
        with np.errstate(invalid="ignore"):  # someone with no responses has no rate
            return np.bincount(index, chance, count) / np.bincount(index, minlength=count)

    def fingerprint(self) -> str:
        """Equal for equal data, to within the rounding in which processors differ."""
        digest = hashlib.sha256(self.data.scores.tobytes())
        if self.data.seconds is not None:
            digest.update(np.nan_to_num(self.data.seconds).astype(np.float32).tobytes())
        return f"x{digest.hexdigest()[:12]}"  # the letter keeps a spreadsheet from reading a number


def generate(design: Design, seed: int, condition: str, number: int) -> Replication:
    """Replication `number` of a condition. Nothing else that a study holds can change it."""
    seeds = Seeds((seed, condition, number))
    item_seeds = seeds if design.draw_items == "each" else Seeds((seed,))
    generator = build_model(blank_dataset(design, item_seeds, seeds), design.generate)
    if generator.guesses and np.isnan(generator.test.options).any():
        raise InputError("Guessing needs the number of options: give `test.options`.")
    truth = draw_truth(generator, design.truth, item_seeds, seeds)
    with np.errstate(over="ignore"):
        data, guessed = draw_data(generator, truth, seeds.stream("data"))
    if data.seconds is not None and (np.isinf(data.seconds) | (data.seconds == 0)).any():
        raise InputError("The simulated times overflow. `beta` and `beta0` are logarithms of seconds.")
    return Replication(generator, truth, data, guessed, seeds.number("sampler"))
