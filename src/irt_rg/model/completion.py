"""The model of a user's settings, with the terms that the design of their test calls for."""

from irt_rg.config.model import ModelSettings
from irt_rg.data.dataset import Dataset
from irt_rg.errors import InputError
from irt_rg.model.designs import with_page_sizes
from irt_rg.model.forms import with_form_means
from irt_rg.model.specification import Model, build_model


def completed_model(data: Dataset, settings: ModelSettings) -> Model:
    """The terms go into the model's own data and settings, so that a saved fit loads as it was fitted."""
    if settings.rapid and not has_own_times(data, settings):
        # Beside free slopes, scores alone would make a tenth of the responses guesses where none is.
        if settings.guess_covariates:
            raise InputError("`model.guess_covariates`: no item has a time of its own to show rapid guesses.")
        settings = settings.model_copy(update={"guessing": "none"})
    return build_model(*with_page_sizes(*with_form_means(data, settings)))


def has_own_times(data: Dataset, settings: ModelSettings) -> bool:
    return settings.times and bool((data.timed_pages & (data.test.page_size == 1)).any())
