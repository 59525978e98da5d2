"""What a run will need, so that one that cannot finish is refused before it starts."""

import math
import os
import shutil
from pathlib import Path

from irt_rg.config.sampler import SamplerSettings
from irt_rg.data.limits import require_memory, size_text
from irt_rg.engines import choose_engine
from irt_rg.engines.sampling.plan import likely_length, make_plan, person_values
from irt_rg.errors import RunError
from irt_rg.model.parameters import coordinates, parameters
from irt_rg.model.specification import Model

# Bytes for each observed response, from the peak memory of whole fits of the MTM-RG.
SHARED_BYTES = 150
CHAIN_BYTES = {"native": 80, "jags": 7_600}
PROCESS_BYTES = 200_000_000  # of a worker, before its chain
DRAW_COPIES = 4  # of the item draws, while they are joined and summarised
FILE_BYTES = 70  # for each observed response, in guesses.csv, posterior.nc and data/


def check_memory(model: Model, settings: SamplerSettings) -> None:
    engine = choose_engine(model, settings)
    per_response = SHARED_BYTES + settings.chains * CHAIN_BYTES[engine.name]
    needed = per_response * len(model.cells.item) + DRAW_COPIES * _draw_bytes(model, settings)
    if not engine.runs_in_threads and settings.workers != 1:
        needed += settings.chains * PROCESS_BYTES
    lighter = " (`--engine native` needs far less)" if engine.name == "jags" else ""
    job = f"sampling {settings.chains} chains through {engine.name}{lighter}"
    require_memory(needed, job, "fewer chains, iterations or persons")


def check_disk(model: Model, settings: SamplerSettings, scratch: Path, out: Path) -> None:
    needed = FILE_BYTES * len(model.cells.item) + _draw_bytes(model, settings)
    free = shutil.disk_usage(scratch).free
    if needed > free:
        raise RunError(
            f"the results need about {size_text(needed)}, and the disk of {out} has {size_text(free)} free. "
            "Make room, or choose another --out."
        )


def jags_seconds(model: Model, settings: SamplerSettings) -> float:
    """A rough forecast of a JAGS run's wall time."""
    from irt_rg.engines.jags.forms import seconds_per_iteration

    at_once = min(settings.workers or settings.chains, settings.chains, os.cpu_count() or 1)
    iterations = settings.chains * (make_plan(model, settings).burn_in + likely_length(settings))
    return iterations * seconds_per_iteration(model) / at_once


def _draw_bytes(model: Model, settings: SamplerSettings) -> int:
    """For the shortest run that the settings allow."""
    plan, labels = make_plan(model, settings), coordinates(model)
    shared = [parameter for parameter in parameters(model).values() if not parameter.is_personal]
    width = sum(math.prod(len(labels[dim]) for dim in parameter.dims) for parameter in shared)
    length = settings.iterations or min(plan.engine.first_check, settings.max_iterations)
    return settings.chains * (8 * width * length + 4 * person_values(model) * min(plan.person_draws, length))
