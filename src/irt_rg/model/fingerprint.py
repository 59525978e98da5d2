"""A hash of a model and its data."""

import hashlib

import numpy as np

from irt_rg.config.model import FEATURE_SETTINGS
from irt_rg.model.specification import Model


def fingerprint(model: Model) -> str:
    """Equal for models with the same posterior and labels, wherever their files are."""
    paths = {features for features, _ in FEATURE_SETTINGS.values()}  # their matrices count instead
    switches = model.settings.model_dump_json(exclude=paths)
    return hashlib.sha256(f"{switches}{data_fingerprint(model)}".encode()).hexdigest()


def data_fingerprint(model: Model) -> str:
    """A hash of the observations, labels and designs that the model uses."""
    test, data = model.test, model.data
    labels = (data.persons, test.items, test.pages, test.testlets, sorted(model.regressions))
    digest = hashlib.sha256(repr(labels).encode())
    arrays: list[np.ndarray] = [data.scores, test.item_page, test.item_testlet, test.options]
    if model.settings.times and data.seconds is not None:
        arrays.append(data.seconds)
    arrays += [regression.design.matrix for regression in model.regressions.values()]
    if model.person_covariates:
        arrays.append(model.person_covariates.matrix)
    if model.guess_covariates:
        arrays += [model.guess_covariates.between, model.guess_covariates.within]
    arrays += [grouping.index for groupings in model.random_effects.values() for grouping in groupings]
    if data.omitted is not None:
        arrays.append(data.omitted.astype(np.int8))
    arrays += [part.bounds for part in (model.cells, model.shared_times) if part.bounds is not None]
    for array in arrays:
        # Rounded, with one NaN and one zero, since the last bits of a design may differ between machines.
        rounded = np.nan_to_num(np.round(array, 7).astype(np.float32), nan=-1.0) + 0.0
        digest.update(rounded.tobytes())
    return digest.hexdigest()
