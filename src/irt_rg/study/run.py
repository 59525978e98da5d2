"""Check a study, and do the fits that its folder still lacks."""

from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from irt_rg.config.load import load_config
from irt_rg.config.sampler import SamplerSettings
from irt_rg.config.study import FittedModel, Study, located
from irt_rg.config.study_design import Design, OwnDesign, PlantedDesign
from irt_rg.data.dataset import Dataset
from irt_rg.data.limits import check_data_size, require_memory
from irt_rg.data.load import load_dataset
from irt_rg.engines.sampling.resources import CHAIN_BYTES, SHARED_BYTES
from irt_rg.errors import InputError
from irt_rg.model.checks import check_model
from irt_rg.study.cluster import run_on_cluster
from irt_rg.study.local import run_locally
from irt_rg.study.planted import fingerprint
from irt_rg.study.record import Record
from irt_rg.study.simulated import replicate
from irt_rg.study.store import Store
from irt_rg.study.task import Task
from irt_rg.study.truth import needed
from irt_rg.study.values import Seeds
from irt_rg.text import suggestion

GENERATING_BYTES = 80  # for each person and item
WORKER_BYTES = 200e6  # Python and the libraries


def with_real_tests(study: Study, given: Any) -> Study:
    """`study` with the data to plant guesses in. Paths are relative to its file, if `given` one."""
    folder = Path(given).parent if isinstance(given, str | Path) else Path()
    conditions, read = dict(study.conditions), dict[str, Dataset]()
    for name, design in conditions.items():
        if isinstance(design, PlantedDesign):
            if (key := repr(source := design.planted.config)) not in read:
                with located(f"{study.source}, `planted.config`"):
                    if not isinstance(source, str | Path | dict):
                        raise InputError("give the path of the config that reads your test, or its content.")
                    config = load_config(
                        source if isinstance(source, dict) else folder / source, folder=folder
                    )
                    read[key] = load_dataset(config)
            conditions[name] = design.model_copy(
                update={"dataset": read[key], "data": fingerprint(read[key])}
            )
    return replace(study, conditions=conditions)


def check_study(study: Study, to_fit: Collection[str] = (), workers: int = 0) -> list[str]:
    """Warnings; or an InputError if a first replication cannot be generated, or a model cannot take it.

    This machine must have the memory for `workers` fits at once in the conditions `to_fit`.
    """
    warnings: dict[str, str] = {}
    given, used = set[str](), set[str]()
    for condition, design in study.conditions.items():
        if isinstance(design, OwnDesign):  # whose failures are those of single replications
            continue
        with located(f"{study.source}, condition {condition}"):
            if isinstance(design, Design):
                _check_size(design)
            replication = replicate(design, Seeds((study.seed, condition, 1)))
            if workers and condition in to_fit:
                _check_memory(int((replication.data.scores >= 0).sum()), study.sampler, workers)
        if isinstance(design, Design) and replication.generator:
            given.update(design.truth)
            used.update(needed(replication.generator, design.truth))
        for label, method in study.models.items():
            where = f"condition {condition}, model {label}"
            with located(f"{study.source}, {where}"):
                if isinstance(method, FittedModel):
                    for warning in check_model(replication.model(method.settings)):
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
    one_fit = responses * (
        GENERATING_BYTES + SHARED_BYTES + sampler.chains * CHAIN_BYTES[sampler.engine or "native"]
    )
    require_memory(
        workers * (WORKER_BYTES + one_fit), f"fitting with --workers {workers}", "fewer workers or persons"
    )


def plan_tasks(study: Study, conditions: Sequence[str], models: Sequence[str]) -> list[Task]:
    """By replication first, so that a study cut short is balanced and its time remaining is fair."""
    cells = product(range(1, study.replications + 1), conditions, models)
    return [Task.of(study, condition, number, model) for number, condition, model in cells]


def run_tasks(
    tasks: Sequence[Task], store: Store, workers: int, scheduler: Any, say: Callable[[str], None]
) -> Generator[Record]:
    """Each task's record, once it is saved."""
    records = run_on_cluster(tasks, scheduler, say) if scheduler else run_locally(tasks, workers)
    with closing(records):
        for record in records:
            store.save(record)
            yield record
