from types import SimpleNamespace

import numpy as np
import pytest

from irt_rg import engines
from irt_rg.config.sampler import SamplerSettings


@pytest.mark.parametrize(
    ("preset", "responses", "installed", "named", "expected"),
    [
        ("mtm-rg", 10_000, True, None, "jags"),
        ("mtm-rg", 10_001, True, None, "native"),
        ("rasch", 100, False, None, "native"),
        ("robust-rg", 100, True, None, "native"),
        ("robust-rg", 20_000, True, "jags", "jags"),
        ("mtm-rg", 100, True, "native", "native"),
    ],
)
def test_the_engine_unless_named(monkeypatch, preset, responses, installed, named, expected):
    monkeypatch.setattr(engines, "has_jags", lambda: installed)
    scores = np.where(np.arange(30_000) < responses, 1, -1).reshape(-1, 30)
    model = SimpleNamespace(data=SimpleNamespace(scores=scores), settings=SimpleNamespace(name=preset))
    assert engines.with_engine(model, SamplerSettings(engine=named)).engine == expected
