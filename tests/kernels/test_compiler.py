import os
import subprocess
import sys

import pytest
from conftest import ROOT

DRAWS = """
import numpy as np
from factories import simulate
from irt_rg.engines.native.chain import prepare
chain = prepare(simulate(200, guessing="person").model)(np.random.SeedSequence(1), 60)
chain.burn_in(60)
print(chain.advance(5)["b"].tolist())
"""


@pytest.mark.slow
def test_fresh_and_cached_kernels_give_the_same_draws(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh, cached = (
        subprocess.check_output([sys.executable, "-c", DRAWS], cwd=ROOT / "tests", env=environment)
        for _ in range(2)
    )
    assert list(tmp_path.rglob("*.nbc"))
    assert fresh == cached
