"""Score families: the distribution of a cell's score, under solution behaviour or by chance."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irt_rg.data.dataset import MISSING
from irt_rg.model.maths import IMPOSSIBLE, logistic, softplus


class Scores(ABC):
    """A distribution for each cell, over the scores from 0 to the test's highest."""

    @abstractmethod
    def probabilities(self) -> NDArray:
        """... x cells x scores."""

    def log_probability(self, score: NDArray) -> NDArray:
        """0 for a missing score."""
        probability = self.probabilities()[..., np.arange(len(score)), score]
        with np.errstate(divide="ignore"):
            return np.maximum(np.log(probability), IMPOSSIBLE) * (score != MISSING)

    def moments(self) -> tuple[NDArray, NDArray]:
        """The mean and the variance."""
        probabilities = self.probabilities()
        scores = np.arange(probabilities.shape[-1], dtype=probabilities.dtype)
        mean = (probabilities * scores).sum(axis=-1)
        return mean, (probabilities * (scores - mean[..., None]) ** 2).sum(axis=-1)

    def quantile(self, share: NDArray) -> NDArray:
        """Of uniform shares, this is a draw."""
        return (self.probabilities()[..., :-1].cumsum(axis=-1) <= share[..., None]).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class Binary(Scores):
    logit: NDArray  # a (ability - b)

    def probabilities(self) -> NDArray:
        return np.stack([logistic(-self.logit), logistic(self.logit)], axis=-1)

    def log_probability(self, score: NDArray) -> NDArray:
        return -softplus(self.logit * (1 - 2 * score)) * (score != MISSING)


@dataclass(frozen=True, eq=False)
class PartialCredit(Scores):
    """The log odds of each score against the one below are a (ability - b - step). One step is binary."""

    logit: NDArray
    hurdles: NDArray  # ... x cells x scores: a times the sum of the steps so far, and vast past the last

    def probabilities(self) -> NDArray:
        exponents = self.logit[..., None] * np.arange(self.hurdles.shape[-1], dtype=np.int8) - self.hurdles
        weights = np.exp(exponents - exponents.max(axis=-1, keepdims=True))
        return weights / weights.sum(axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Chance(Scores):
    """Full credit once in as many tries as the item has options, and otherwise 0."""

    chance: NDArray
    full_credit: NDArray

    def probabilities(self) -> NDArray:
        scores, chance = np.arange(self.full_credit.max(initial=1) + 1), self.chance[:, None]
        return (scores == 0) * (1 - chance) + (scores == self.full_credit[:, None]) * chance
