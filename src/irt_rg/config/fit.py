"""A whole config: the data, the test, the model and the sampler."""

from collections.abc import Mapping
from typing import Any

from irt_rg.config.base import Settings
from irt_rg.config.data import DataSettings
from irt_rg.config.model import ModelSettings
from irt_rg.config.sampler import SamplerSettings
from irt_rg.config.structure import TestSettings


class FitConfig(Settings):
    data: DataSettings = DataSettings()
    test: TestSettings = TestSettings()
    model: ModelSettings = ModelSettings()
    sampler: SamplerSettings = SamplerSettings()


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with nested `changes`. None changes nothing, as for a flag that was not given."""
    result = dict(base)
    for key, value in changes.items():
        if isinstance(value, Mapping):
            inner = result.get(key)
            if (combined := merged(inner if isinstance(inner, Mapping) else {}, value)) or not value:
                result[key] = combined
        elif value is not None:
            result[key] = value
    return result
