"""The priors, each a setting."""

import math
from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from irt_rg.config.base import Settings


class Normal(Settings):
    """A normal distribution whose spread is named, since papers mix variances and precisions."""

    mean: float = 0.0
    sd: PositiveFloat | None = None
    variance: PositiveFloat | None = None

    @model_validator(mode="after")
    def _has_one_spread(self) -> Self:
        if (self.sd is None) == (self.variance is None):
            raise ValueError("give exactly one of `sd` and `variance`")
        return self

    @property
    def scale(self) -> float:
        """The standard deviation, however it was given."""
        return self.sd or math.sqrt(self.variance or 0.0)


class NormalPrior(Settings):
    normal: Normal


class InverseGamma(Settings):
    shape: PositiveFloat
    scale: PositiveFloat


class InverseGammaPrior(Settings):
    inverse_gamma: InverseGamma


class InverseWishart(Settings):
    """Inverse-Wishart(scale * I, df) for (theta, tau); df falls or rises by one for one trait or three."""

    scale: PositiveFloat = 1.0
    df: float = Field(default=2.0, gt=1)


class InverseWishartPrior(Settings):
    inverse_wishart: InverseWishart


class BetaPrior(Settings):
    beta: tuple[PositiveFloat, PositiveFloat]


def _normal(**moments: float) -> NormalPrior:
    return NormalPrior(normal=Normal(**moments))


def _vague_variance() -> InverseGammaPrior:
    return InverseGammaPrior(inverse_gamma=InverseGamma(shape=0.1, scale=0.1))


class Priors(Settings):
    """Priors by parameter. Those of alpha, alpha0 and the sd_* are truncated at 0; that of a is on log a."""

    b: NormalPrior = _normal(variance=10)
    beta: NormalPrior = _normal(variance=10)
    a: NormalPrior = _normal(sd=0.5)
    alpha: NormalPrior = _normal(variance=10)
    beta0: NormalPrior = _normal(variance=10)
    alpha0: NormalPrior = _normal(variance=10)
    pi: Literal["pooled"] | BetaPrior = "pooled"
    mu_pi: NormalPrior = _normal(mean=-4, sd=2)
    sd_pi: NormalPrior = _normal(sd=0.5)
    untimed_pi_sd: PositiveFloat = 0.3
    delta: NormalPrior = _normal(sd=2)
    eta: NormalPrior = _normal(variance=10)
    eta_beta: NormalPrior = _normal(variance=10)
    eta_a: NormalPrior = _normal(sd=1)
    sd_b: NormalPrior = _normal(sd=1)
    sd_beta: NormalPrior = _normal(sd=1)
    sd_a: NormalPrior = _normal(sd=0.5)
    effect_theta: NormalPrior = _normal(variance=10)
    effect_tau: NormalPrior = _normal(variance=10)
    covariance: InverseWishartPrior = InverseWishartPrior(inverse_wishart=InverseWishart())
    var_gamma: InverseGammaPrior = _vague_variance()
    var_lambda: InverseGammaPrior = _vague_variance()

    def normal(self, parameter: str) -> Normal:
        prior: NormalPrior = getattr(self, parameter)
        return prior.normal

    def inverse_gamma(self, parameter: str) -> InverseGamma:
        prior: InverseGammaPrior = getattr(self, parameter)
        return prior.inverse_gamma
