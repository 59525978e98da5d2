import pytest
from factories import simulate

from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines.sampling.run import sample
from irt_rg.model.checks import check_model


@pytest.fixture(scope="session")
def quick_posterior():
    """A short native run on simulated data, or on a given model, passed off as converged."""

    def run(model=None, **settings):
        sampler = SamplerSettings(engine="native", chains=2, burn_in=60, iterations=30, workers=1)
        model = model or simulate(**{"persons": 120} | settings).model
        posterior = sample(model, sampler)
        posterior.run.update(converged=True, warnings=check_model(model))
        return posterior

    return run
