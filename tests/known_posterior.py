"""A posterior that sits on known parameters, to test what is computed from one with no sampling.

True values are one exact draw from the posterior of the data that they generated.
"""

from dataclasses import replace

import numpy as np

from irt_rg.model.likelihood import deviance_and_guesses
from irt_rg.model.parameters import parameters
from irt_rg.model.specification import build_model
from irt_rg.results.result import Posterior


def known_posterior(model, truth, draws=1, **changes):
    """`truth`, with `changes` and without what `model` lacks, repeated `draws` times."""
    table = parameters(model)
    values = {name: np.asarray(v, float) for name, v in (truth | changes).items() if name in table}
    population = {
        name: np.broadcast_to(v, (1, draws, *v.shape))
        for name, v in values.items()
        if not table[name].is_personal
    }
    persons = {name: v[None, None] for name, v in values.items() if table[name].is_personal}
    guess, timed, quick = map(deviance_and_guesses(model, values)[1].get, ("guess", "timed_guess", "quick"))
    return Posterior(
        model,
        population,
        persons,
        np.array([0]),
        None,
        None,
        guess,
        timed,
        {"converged": True},
        quick_probability=quick,
    )


def with_data(model, **changes):
    return build_model(replace(model.data, **changes), model.settings)


def with_switches(model, **switches):
    return build_model(model.data, model.settings.model_copy(update=switches))
