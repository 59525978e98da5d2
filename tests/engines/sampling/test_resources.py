import shutil
from types import SimpleNamespace

import pytest
from factories import simulate

from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines.sampling.resources import check_disk, check_memory
from irt_rg.errors import InputError, RunError


def test_a_run_too_long_for_memory_is_refused_with_the_estimate():
    with pytest.raises(InputError, match=r"needs about [\d,.]+ GB of memory"):
        check_memory(simulate(20).model, SamplerSettings(iterations=10**11))


def test_a_full_disk_is_found_before_sampling(monkeypatch, tmp_path):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(RunError, match="Make room"):
        check_disk(simulate(20).model, SamplerSettings(), tmp_path, tmp_path)
