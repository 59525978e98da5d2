"""The choices of `irt-rg report`."""

from typing import Literal

from pydantic import field_validator

from irt_rg.config.base import Settings

SHARES = (0.5, 0.8, 0.9, 0.95, 0.99)
LONGEST_LIMIT = 100_000  # minutes


class ReportSettings(Settings):
    time_limit: tuple[float, ...] = ()
    share: tuple[float, ...] = SHARES
    figures: tuple[Literal["png", "pdf"], ...] = ("png", "pdf")

    @field_validator("time_limit")
    @classmethod
    def _are_minutes(cls, limits: tuple[float, ...]) -> tuple[float, ...]:
        if not all(0 < limit <= LONGEST_LIMIT for limit in limits):
            raise ValueError(f"a time limit is in minutes, above 0 and at most {LONGEST_LIMIT:,}")
        return tuple(sorted(set(limits)))

    @field_validator("share")
    @classmethod
    def _are_shares(cls, shares: tuple[float, ...]) -> tuple[float, ...]:
        if not all(0.001 <= share <= 0.999 for share in shares):
            raise ValueError("a share is from 0.001 to 0.999: write 95% as 0.95")
        return tuple(sorted(set(shares)))
