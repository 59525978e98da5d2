import pytest
from factories import simulate

from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines.sampling.run import sample


@pytest.fixture(scope="session")
def quick_posterior():
    """A short native run on simulated data, or on a given model."""

    def run(model=None, **settings):
        sampler = SamplerSettings(engine="native", chains=2, burn_in=60, iterations=30, workers=1)
        return sample(model or simulate(120, **settings).model, sampler)

    return run
