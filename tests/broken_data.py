"""Simulated tests whose guesses are known, and whose times break the MTM-RG in one way each."""

import numpy as np
import pandas as pd
from scipy.special import expit

KINDS = ("whole test", "slow outliers", "skewed", "return visits", "lost times", "time cap")


def broken_data(kind, seed, persons=500, items=14, rate=0.08, guess_seconds=2.0):
    """The arguments of `irt_rg.fit`, and the share of guesses. Any other `kind` breaks nothing."""
    rng, shape = np.random.default_rng(seed), (persons, items)
    guessed = rng.random(shape) < (rate / 4 if kind == "whole test" else rate)
    guessed[: persons // 10] |= kind == "whole test"
    solved = expit(rng.normal(size=(persons, 1)) - rng.normal(-0.2, 0.8, items))
    scores = rng.random(shape) < np.where(guessed, 0.25, solved)
    noise = rng.gamma(3, 1 / 3, shape) if kind == "skewed" else rng.lognormal(0, 0.5, shape)
    seconds = rng.lognormal(3.3, 0.3, items) * rng.lognormal(0, 0.35, (persons, 1)) * noise
    glance = rng.lognormal(np.log(guess_seconds), 0.5, shape)
    if kind == "slow outliers":
        seconds = np.where(rng.random(shape) < 0.01, rng.uniform(120, 900, shape), seconds)
    if kind == "return visits":
        seconds = np.where(rng.random(shape) < 0.05, glance, seconds)
    seconds = np.where(guessed, glance, seconds)
    if kind == "lost times":
        seconds[seconds < guess_seconds] = np.nan
    if kind == "time cap":
        seconds = np.minimum(seconds, 35)
    names = [f"q{k}" for k in range(items)]
    grids = {"responses": scores.astype(int), "times": seconds}
    frames = {name: pd.DataFrame(x, columns=names).reset_index(names="id") for name, x in grids.items()}
    return frames | {"options": 4}, guessed.mean()
