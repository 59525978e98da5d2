"""The ways of responding. Each has a propensity, a time and a score.

A response is a solution, or else it is rapid. A rapid one is a skip, a quick solution or a guess. These share
one distribution of times, so that only the score tells a quick solution from a guess. Were the two free to
differ in their times or to arise apart, one would take up whatever the other fits badly, scores or no scores.
A skip is the guess behaviour on a cell that was left blank.
"""

from dataclasses import dataclass

import numpy as np

from irt_rg.data.dataset import Dataset


@dataclass(frozen=True)
class Behaviour:
    """A rapid behaviour. Its log time is N(beta0, 1 / alpha0^2), whatever the person's speed."""

    name: str
    solves: bool  # whether its score is a solution's, or is at chance
    rate: str  # the items' and the persons' parts of its propensity
    trait: str


GUESS = Behaviour("guess", False, "pi", "zeta")  # its propensity is that of any rapid response
QUICK = Behaviour("quick", True, "pi_quick", "xi")  # and this one is within rapid answers

WIDEST = 0.6  # the most that the SD of log times can be, where guesses are rapid by definition
USUAL_SHARE, USUAL_RATIO = 0.8, 1.6  # this quantile of solution times is about so many times their median
LONGEST_LIMIT, LIMIT_SHARE = 4.0, 0.2  # in seconds, and as a share of the usual time


def rapid_limit(data: Dataset) -> float:
    """The seconds that a typical rapid guess takes at most: 4, or less where the items are short.

    The usual time is judged from the slow side, so that it holds even where most responses are guesses.
    """
    own = data.timed_pages & (data.test.page_size == 1)
    if data.seconds is None or not own.any():
        return LONGEST_LIMIT
    usual = np.median(np.nanquantile(data.seconds[:, own], USUAL_SHARE, axis=0)) / USUAL_RATIO
    return float(f"{min(LIMIT_SHARE * usual, LONGEST_LIMIT):.2g}")
