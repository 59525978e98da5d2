"""A small clean set of data files, to be saved in other ways and compared."""

import numpy as np
import pandas as pd

from irt_rg.config.load import load_config
from irt_rg.config.model import ModelSettings
from irt_rg.config.sampler import SamplerSettings
from irt_rg.data.export import write_dataset
from irt_rg.data.load import load_dataset

CLEAN = {
    "responses": "id,q1,q2,café,q4\n0007,1,0,1,1\n0010,0,,1,0\nJosé,1,1,0,0\n",
    "times": "id,q1,q2,P\n0007,12.5,40,1234.25\n0010,3.125,,61\nJosé,20,33.5,48\n",
    "items": "item,testlet,time,options\nq1,,,4\nq2,T,,open\ncafé,T,P,4\nq4,T,P,5\n",
    "features": "item,one,length\nq1,1,0.5\nq2,1,-1.25\ncafé,1,2\nq4,1,3\n",
}
SECTION = {"responses": "data", "times": "data", "persons": "data", "items": "test", "features": "model"}


def read(folder, files, data=None, test=None, model=None):
    """The dataset in `files`: text or bytes by role, or None to leave a role out."""
    config = {"data": dict(data or {}), "test": dict(test or {}), "model": dict(model or {})}
    for role, content in files.items():
        if content is not None:
            path = folder / f"{role}.csv"
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
            config[SECTION[role]][role] = path
    return load_dataset(load_config(config))


def assert_same(first, second):
    """Everything that reaches a model is equal, in the same order."""
    assert first.persons == second.persons
    for name in ("items", "pages", "testlets", "item_page", "item_testlet", "options", "max_score"):
        np.testing.assert_array_equal(getattr(first.test, name), getattr(second.test, name))
    np.testing.assert_array_equal(first.scores, second.scores)
    np.testing.assert_array_equal(first.seconds, second.seconds)
    np.testing.assert_array_equal(first.omitted, second.omitted)
    np.testing.assert_array_equal(first.not_reached, second.not_reached)
    if first.positions is not None:
        np.testing.assert_array_equal(first.positions[first.scores >= 0], second.positions[first.scores >= 0])
    np.testing.assert_equal(vars(first.clock), vars(second.clock))
    assert first.features.keys() == second.features.keys()
    for name, matrix in first.features.items():
        pd.testing.assert_frame_equal(matrix, second.features[name], check_exact=True)


def round_trip(data, folder):
    """`data`, once it is shown that a fit's folder gives it back."""
    write_dataset(data, ModelSettings(name="rasch"), SamplerSettings(), folder / "fit")
    assert_same(load_dataset(load_config(folder / "fit" / "config.yaml")), data)
    return data
