"""The model of a user's settings, with the terms that the design of their test calls for."""

from irt_rg.config.model import ModelSettings
from irt_rg.data.dataset import Dataset
from irt_rg.model.designs import with_page_sizes
from irt_rg.model.forms import with_form_means
from irt_rg.model.specification import Model, build_model


def completed_model(data: Dataset, settings: ModelSettings) -> Model:
    """The terms go into the model's own data and settings, so that a saved fit loads as it was fitted."""
    return build_model(*with_page_sizes(*with_form_means(data, settings)))
