"""The choices of `irt-rg compare` and `irt-rg score`, which both integrate over each person's traits."""

from pydantic import Field, NonNegativeInt

from irt_rg.config.base import Settings


class _Integration(Settings):
    seed: NonNegativeInt = 1
    workers: int | None = Field(default=None, ge=1, le=1024)


class CompareSettings(_Integration):
    draws: int | None = Field(default=None, ge=100)  # by default, as the size of the data allows


class ScoreSettings(_Integration):
    draws: int | None = Field(default=None, ge=8, le=4096)  # for each person
    plausible_values: int = Field(default=5, ge=0, le=1000)

    def draws_for(self, n_persons: int) -> int:
        return self.draws or (64 if n_persons <= 10_000 else 12)
