"""Simulated Rasch scores with item features, as arrays and as the frames that `irt_rg.lltm` takes."""

import numpy as np
import pandas as pd
from scipy.special import expit

from irt_rg.data.dataset import MISSING


def rasch_scores(b, persons, sd=1.0, missing=0.0, seed=0, slopes=1.0):
    rng = np.random.default_rng(seed)
    chance = expit(slopes * (rng.normal(0, sd, (persons, 1)) - b))
    scores = (rng.random(chance.shape) < chance).astype(np.int8)
    scores[rng.random(chance.shape) < missing] = MISSING
    return scores


def linear_design(items):
    """An intercept and one evenly spread feature."""
    return np.column_stack([np.ones(items), np.linspace(-1, 1, items)])


def response_frame(scores, items):
    frame = pd.DataFrame(np.where(scores == MISSING, np.nan, scores), columns=list(items))
    frame.insert(0, "person", [f"p{i}" for i in range(len(frame))])
    return frame
