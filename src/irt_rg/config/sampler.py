"""How long to sample, and with what."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from irt_rg.config.base import Settings

type EngineName = Literal["jags", "native"]


class SamplerSettings(Settings):
    """`iterations` fixes the kept length of each chain; without it, a run goes on to meet its targets."""

    engine: EngineName | None = None  # see `engines.with_engine`
    chains: int = Field(default=3, ge=2)
    seed: NonNegativeInt = 1
    burn_in: NonNegativeInt | None = None
    iterations: int | None = Field(default=None, ge=10)
    max_psrf: float = Field(default=1.05, gt=1)
    min_ess: PositiveInt = 400
    max_iterations: int = Field(default=20_000, ge=10)
    workers: PositiveInt | None = None
