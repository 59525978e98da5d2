"""Find a study's faults before any fit starts, by trying its first replication."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from irt_rg.config.sampler import SamplerSettings
from irt_rg.config.study import Study
from irt_rg.config.study_design import Design
from irt_rg.data.limits import check_data_size, require_memory
from irt_rg.engines.sampling.resources import CHAIN_BYTES, SHARED_BYTES
from irt_rg.errors import InputError
from irt_rg.model.checks import check_model
from irt_rg.study.replication import generate
from irt_rg.study.truth import needed
from irt_rg.text import suggestion

GENERATING_BYTES = 80  # for each person and item
WORKER_BYTES = 200e6  # Python and the libraries


def check_study(study: Study, to_fit: Collection[str] = (), workers: int = 0) -> list[str]:
    """Warnings; or an InputError if a condition cannot be generated, or a model cannot be fitted.

    This machine must have the memory for `workers` fits at once in the conditions `to_fit`.
    """
    warnings: dict[str, str] = {}
    given, used = set[str](), set[str]()
    for condition, design in study.conditions.items():
        with _located(f"{study.source}, condition {condition}"):
            _check_size(design)
            replication = generate(design, study.seed, condition, 1)
            if workers and condition in to_fit:
                _check_memory(len(replication.guessed), study.sampler, workers)
        given.update(design.truth)
        used.update(needed(replication.generator, design.truth))
        for label, fitted in study.models.items():
            where = f"condition {condition}, model {label}"
            with _located(f"{study.source}, {where}"):
                for warning in check_model(replication.model(fitted.settings)):
                    warnings.setdefault(warning, where)
    if unused := sorted(given - used):
        advice = suggestion(unused[0], used) or " Remove it, or change `generate` to a model that has it."
        raise InputError(f"{study.source}: no condition generates from `truth.{unused[0]}`.{advice}")
    return [f"In {where}: {warning}" for warning, where in warnings.items()]


def _check_size(design: Design) -> None:
    items = sum(block.item_count * block.repeat for block in design.test.blocks)
    check_data_size("`persons` and `test.blocks`", design.persons, items)
    require_memory(GENERATING_BYTES * design.persons * items, "generating a data set")


def _check_memory(responses: int, sampler: SamplerSettings, workers: int) -> None:
    one_fit = responses * (GENERATING_BYTES + SHARED_BYTES + sampler.chains * CHAIN_BYTES[sampler.engine])
    require_memory(
        workers * (WORKER_BYTES + one_fit), f"fitting with --workers {workers}", "fewer workers or persons"
    )


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
