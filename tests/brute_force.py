"""Integrals over the person parameters by plain sampling from their population, in float64."""

from dataclasses import dataclass

import numpy as np
from factories import ALL_KINDS, EVERYTHING, FLAT_PI, GROUPS, ROBUST
from scipy.special import logsumexp, softmax

from irt_rg.model.likelihood import cell_log_likelihood, shared_time_log_likelihood
from irt_rg.model.parameters import parameters
from irt_rg.model.population import draw_persons

MODEL_KINDS = {
    "mtm-rg": {},
    "tm-rt": {"name": "tm-rt"},
    "mm-rg": {"name": "mm-rg"},
    "no-rt": {"name": "no-rt"},
    "rasch": {"name": "rasch"},
    "by person, flat": {"guessing": "person", "priors": {"pi": {"beta": [1, 3]}}},
    "by person, no times": {"name": "no-rt", "guessing": "person", "priors": FLAT_PI},
    "by person, covariates": {"guessing": "person", "guess_covariates": "~ position + age"},
    "everything": EVERYTHING,
    "robust-rg": ROBUST,
    "heavy tails": {"name": "tm-rt", "time_family": "heavy-tailed", "discrimination": "pooled"},
    "intervals": {"intervals": True, "clock": (4.0, 50)},
    "partial credit": {"steps": [1, 2, 5], "discrimination": True},
    "skips": ROBUST | {"omits": True},
    "omissions wrong": ROBUST | {"omits": True, "omissions": "wrong", "steps": [1, 2]},
    "omissions wrong, no skips": ROBUST | {"omits": True, "omissions": "wrong", "skips": False},
    "quick, by person": ROBUST | {"guessing": "person"},
    "groups": GROUPS | {"guessing": "both"},
    "all kinds": ALL_KINDS,
}


def population(model, values):
    return {
        name: np.asarray(values[name])
        for name, p in parameters(model).items()
        if name in values and not p.is_personal
    }


def as_draws(*populations):
    return {name: np.stack([values[name] for values in populations]) for name in populations[0]}


def person_log_likelihood(model, values):
    """Draws x persons, given the person parameters; and each cell's P(guess)."""
    cells, guess = cell_log_likelihood(model, values)
    persons = np.arange(model.n_persons)
    total = cells @ (model.cells.person[:, None] == persons)
    return total + shared_time_log_likelihood(model, values) @ (
        model.shared_times.person[:, None] == persons
    ), guess


@dataclass
class BruteForce:
    persons: dict
    log_weight: np.ndarray  # samples x persons
    guess: np.ndarray | None

    @property
    def log_likelihood(self):
        return logsumexp(self.log_weight, axis=0) - np.log(len(self.log_weight))

    @property
    def weight(self):
        return softmax(self.log_weight, axis=0)

    @property
    def error(self):
        """The standard error of `log_likelihood`."""
        return np.sqrt(np.maximum((self.weight**2).sum(axis=0) - 1 / len(self.log_weight), 0))

    def mean(self, values, person=slice(None)):
        """The posterior mean of samples x columns, and its standard error."""
        weight = self.weight[:, person]
        mean = (weight * values).sum(axis=0)
        return mean, np.sqrt((weight**2 * (values - mean) ** 2).sum(axis=0))


def brute_force(model, values, samples=8000, seed=0):
    rng = np.random.default_rng(seed)
    persons = as_draws(*(draw_persons(model, values, rng) for _ in range(samples)))
    return BruteForce(persons, *person_log_likelihood(model, values | persons))
