"""The ways of responding. Each has a propensity, a time and a score.

They are chosen in turn: a response is a guess or not; if not, a quick solution or not; and else a solution.
A skip is the guess behaviour on a cell that was left blank, and so shares its propensity and its times.
"""

from dataclasses import dataclass

import numpy as np

from irt_rg.data.dataset import Dataset


@dataclass(frozen=True)
class Behaviour:
    """A rapid behaviour. Its log time is normal, whatever the person's speed and the item's length."""

    name: str
    solves: bool  # whether its score is a solution's, or is at chance
    rate: str  # the items' and the persons' parts of its propensity
    trait: str
    location: str  # of its log times, and their inverse SD
    alpha: str
    # Where it is rapid by definition: the most that its median may be, in rapid limits, and its SD.
    slowest: float
    widest: float


GUESS = Behaviour("guess", False, "pi", "zeta", "beta0", "alpha0", slowest=1.0, widest=0.6)
QUICK = Behaviour("quick", True, "pi_quick", "xi", "beta_quick", "alpha_quick", slowest=2.0, widest=0.8)

USUAL_SHARE, USUAL_RATIO = 0.8, 1.6  # this quantile of solution times is about so many times their median
SHORT_ITEMS, LONG_ITEMS = 0.3, 0.1  # the limit as a share of the usual time, below and above these seconds:
LIMIT_RANGE = (5.0, 10.0)


def rapid_limit(data: Dataset) -> float:
    """The seconds that a typical rapid guess takes at most: 5, but less on short items and more on long ones.

    The usual time is judged from the slow side, so that it holds even where most responses are guesses.
    """
    own = data.timed_pages & (data.test.page_size == 1)
    if data.seconds is None or not own.any():
        return LIMIT_RANGE[0]
    usual = np.median(np.nanquantile(data.seconds[:, own], USUAL_SHARE, axis=0)) / USUAL_RATIO
    return float(f"{min(SHORT_ITEMS * usual, np.clip(LONG_ITEMS * usual, *LIMIT_RANGE)):.2g}")
