"""How a run is cut into batches. It depends on the model and settings alone, so the draws do too."""

import math
from dataclasses import dataclass

from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines import ENGINES, Engine, choose_engine
from irt_rg.model.parameters import coordinates, parameters
from irt_rg.model.specification import Model, Values

MAX_BATCH = 25
BATCH_VALUES = 3_000_000  # person parameters held at once by one chain
MAX_PERSON_DRAWS = 40  # by each chain, which holds between half of its limit and all of it
MIN_PERSON_DRAWS = 4
PERSON_DRAW_VALUES = 30_000_000  # kept by all chains together
MAX_LIKELIHOODS = 256  # after so many strides, the likelihood's stride doubles
MIN_LIKELIHOODS = 10
ITERATIONS_PER_ESS = {"native": 4, "jags": 40}  # typical of the worst parameter; for forecasts only


@dataclass(frozen=True)
class Plan:
    engine: Engine
    burn_in: int
    batch: int
    person_draws: int  # the most that one chain keeps
    first_stride: int
    earlier_length: int  # kept iterations of the fit that this run extends

    def likelihood_stride(self, iteration: int) -> int:
        """The stride in force at a kept iteration, counted from 1. Each is a multiple of the last."""
        return _doubled_to_fit(self.first_stride, iteration, MAX_LIKELIHOODS)

    def person_draw_spacing(self, iterations: int) -> int:
        return _doubled_to_fit(1, iterations, self.person_draws)

    def next_batch(self, done: int, goal: int) -> int:
        return min(self.batch - done % self.batch, goal - done)

    def whole_batches(self, iterations: float) -> int:
        return self.batch * math.ceil(iterations / self.batch)


def make_plan(model: Model, settings: SamplerSettings, earlier: Values | None = None) -> Plan:
    """`earlier` is the state of a chain that this run extends."""
    engine, size = choose_engine(model, settings), person_values(model)
    kept = PERSON_DRAW_VALUES // (size * settings.chains)
    stride = min(
        engine.likelihood_stride, (settings.iterations or settings.max_iterations) // MIN_LIKELIHOODS
    )
    return Plan(
        engine,
        engine.burn_in if settings.burn_in is None else settings.burn_in,
        batch=min(max(BATCH_VALUES // size, 1), MAX_BATCH),
        person_draws=min(max(kept, MIN_PERSON_DRAWS), MAX_PERSON_DRAWS),
        first_stride=int(earlier["first_stride"]) if earlier else stride,
        earlier_length=int(earlier["kept"]) if earlier else 0,
    )


def likely_length(settings: SamplerSettings) -> int:
    """A forecast of the kept iterations of a chain, before any has run."""
    engine = ENGINES[settings.engine or "native"]
    typical = ITERATIONS_PER_ESS[engine.name] * settings.min_ess // settings.chains
    return settings.iterations or min(max(typical, engine.first_check), settings.max_iterations)


def person_values(model: Model) -> int:
    """The number of person parameters in one iteration."""
    labels = coordinates(model)
    personal = [parameter for parameter in parameters(model).values() if parameter.is_personal]
    return sum(math.prod(len(labels[dim]) for dim in parameter.dims) for parameter in personal)


def _doubled_to_fit(step: int, length: int, most: int) -> int:
    while length // step > most:
        step *= 2
    return step
