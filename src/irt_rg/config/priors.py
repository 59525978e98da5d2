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


class CoefficientPrior(NormalPrior):
    """A `standardised` one is on predictors that are centred, scaled and uncorrelated."""

    standardised: bool = False

    @model_validator(mode="after")
    def _has_no_direction(self) -> Self:
        if self.standardised and self.normal.mean:
            raise ValueError("a standardised prior has mean 0")
        return self


class SpreadPrior(Settings):
    """For a variance: its square root is normal, truncated at 0."""

    normal_sd: Normal


class LogSpreadPrior(Settings):
    """For a variance: the log of its square root is normal, which keeps it away from 0."""

    log_normal_sd: Normal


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


def _unit_free(**moments: float) -> CoefficientPrior:
    return CoefficientPrior(normal=Normal(**moments), standardised=True)


def _vague_variance() -> InverseGammaPrior:
    return InverseGammaPrior(inverse_gamma=InverseGamma(shape=0.1, scale=0.1))


class Priors(Settings):
    """Priors by parameter. That of a positive parameter is truncated at 0, but that of a is on log a."""

    b: NormalPrior = _normal(variance=10)
    step: NormalPrior = _normal(sd=2)
    beta: NormalPrior = _normal(variance=10)
    a: NormalPrior = _normal(sd=0.5)
    alpha: NormalPrior = _normal(variance=10)
    skew: NormalPrior = _normal(sd=0.3)
    tail_slow: NormalPrior = _normal(sd=0.5)
    beta0: NormalPrior = _normal(variance=10)
    alpha0: NormalPrior = _normal(variance=10)
    # With `rapid`: on log(median time / rapid limit), and on the log SD of log times.
    guess_time: NormalPrior = _normal(mean=-0.7, sd=0.6)
    guess_spread: NormalPrior = _normal(mean=-0.7, sd=0.25)
    pi: Literal["pooled"] | BetaPrior = "pooled"
    mu_pi: NormalPrior = _normal(mean=-4, sd=2)
    sd_pi: NormalPrior = _normal(sd=0.5)
    untimed_pi_sd: PositiveFloat | Literal["pooled"] = 0.3  # pooled: sd_pi, up to `widest_untimed`
    mu_quick: NormalPrior = _normal(mean=-9, sd=5)
    sd_quick: NormalPrior = _normal(sd=0.5)
    p_skip: BetaPrior = BetaPrior(beta=(1, 1))
    p_omit: BetaPrior = BetaPrior(beta=(1, 9))
    delta: CoefficientPrior = _unit_free(sd=2)
    eta: CoefficientPrior = _unit_free(variance=10)
    eta_beta: CoefficientPrior = _unit_free(variance=10)
    eta_a: CoefficientPrior = _unit_free(sd=1)
    sd_b: NormalPrior = _normal(sd=1)
    sd_beta: NormalPrior = _normal(sd=1)
    sd_a: NormalPrior = _normal(sd=0.5)
    sd_group: NormalPrior = _normal(sd=1)
    effect_theta: CoefficientPrior = _unit_free(variance=10)
    effect_tau: CoefficientPrior = _unit_free(variance=10)
    covariance: InverseWishartPrior = InverseWishartPrior(inverse_wishart=InverseWishart())
    var_zeta: Literal["covariance"] | LogSpreadPrior = "covariance"  # what theta and tau leave of it
    var_xi: LogSpreadPrior = LogSpreadPrior(log_normal_sd=Normal(mean=0.4, sd=0.4))
    var_gamma: InverseGammaPrior | SpreadPrior = _vague_variance()
    var_lambda: InverseGammaPrior | SpreadPrior = _vague_variance()

    @property
    def widest_untimed(self) -> float:
        """With a wider spread, the pi of an item without a time takes the place of a low discrimination."""
        return 1.0 if self.untimed_pi_sd == "pooled" else self.untimed_pi_sd

    def normal(self, parameter: str) -> Normal:
        prior: NormalPrior = getattr(self, parameter)
        return prior.normal

    def spread(self, variance: str) -> Normal | None:
        """The prior of a variance's square root, if it has that kind."""
        prior = getattr(self, variance, None)
        return prior.normal_sd if isinstance(prior, SpreadPrior) else None
