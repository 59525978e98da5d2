"""The choices of `irt-rg compare` and `irt-rg score`, which both integrate over each person's traits."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from irt_rg.config.base import Settings
from irt_rg.config.model import Threshold


class MethodSettings(Settings):
    """Of effort-moderated scoring and filtering. By default, as in the fit's model."""

    threshold: Threshold | None = None
    min_effort: float | None = Field(default=None, gt=0, le=1)


class _Integration(Settings):
    seed: NonNegativeInt = 1
    workers: int | None = Field(default=None, ge=1, le=1024)


class CompareSettings(_Integration):
    draws: int | None = Field(default=None, ge=100)  # by default, as the size of the data allows


class ScoreSettings(_Integration, MethodSettings):
    method: Literal["model", "answers-only", "unadjusted", "effort-moderated", "effort-filtered"] = "model"
    draws: int | None = Field(default=None, ge=8, le=4096)  # for each person
    plausible_values: int = Field(default=5, ge=0, le=1000)

    @model_validator(mode="after")
    def _suit_the_method(self) -> Self:
        if self.threshold and not self.method.startswith("effort"):
            raise ValueError("`threshold` needs the `method` effort-moderated or effort-filtered")
        if self.min_effort and self.method != "effort-filtered":
            raise ValueError("`min_effort` needs the `method` effort-filtered")
        return self

    def draws_for(self, n_persons: int) -> int:
        return self.draws or (64 if n_persons <= 10_000 else 12)

    def lesser_draws_for(self, n_persons: int) -> int:
        """For the scores that only stand beside the chief one."""
        return self.draws or min(self.draws_for(n_persons), 16)
