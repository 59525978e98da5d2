"""The choices of `irt-rg groups`."""

from typing import Self

from pydantic import NonNegativeInt, PositiveFloat, model_validator

from irt_rg.config.base import Text
from irt_rg.config.integration import MethodSettings

MOST_GROUPS = 1000


class GroupSettings(MethodSettings):
    by: Text
    reference: Text | None = None
    weight: Text | None = None
    cluster: Text | None = None
    replicates: Text | None = None
    replicate_factor: PositiveFloat | None = None
    scale: tuple[float, PositiveFloat] | None = None  # a mean and an SD
    seed: NonNegativeInt = 1

    @model_validator(mode="after")
    def _one_design(self) -> Self:
        if self.cluster and self.replicates:
            raise ValueError("replicate weights already hold the clusters: give `cluster` or `replicates`")
        if self.replicate_factor and not self.replicates:
            raise ValueError("`replicate_factor` needs `replicates`")
        return self
