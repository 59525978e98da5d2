"""Do the fits that a study's folder still lacks."""

from collections.abc import Sequence
from contextlib import closing
from itertools import product
from typing import Any

from irt_rg.config.study import Study
from irt_rg.present.progress import show_progress
from irt_rg.study.cluster import run_on_cluster
from irt_rg.study.local import run_locally
from irt_rg.study.store import Store
from irt_rg.study.task import FAILED, Task

FAILURES_SHOWN = 5


def plan_tasks(study: Study, conditions: Sequence[str], models: Sequence[str]) -> list[Task]:
    """By replication first, so that a study cut short is balanced and its time remaining is fair."""
    cells = product(range(1, study.replications + 1), conditions, models)
    return [Task.of(study, condition, number, model) for number, condition, model in cells]


def run_tasks(tasks: Sequence[Task], store: Store, workers: int, scheduler: Any, quiet: bool) -> None:
    """A fit that failed is tried again, on the same data and seed: its cause may have been the machine."""
    pending = [task for task in tasks if not _is_done(store, task)]
    if not pending:
        return
    done, failures = len(tasks) - len(pending), 0
    with show_progress("Fits", len(tasks), done, quiet) as progress:
        if done:
            progress.say(f"Resuming: {store.folder} has {done:,} of the {len(tasks):,} fits.")
        if scheduler:
            records = run_on_cluster(pending, scheduler, progress.say)
        else:
            records = run_locally(pending, workers)
        try:
            with closing(records):
                for record in records:
                    store.save(record)
                    progress.advance()
                    if record.facts["status"] == FAILED and (failures := failures + 1) <= FAILURES_SHOWN:
                        where = "{condition}, {model}, replication {replication}".format_map(record.facts)
                        progress.say(f"A fit failed ({where}): {record.facts['error']}")
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(
                f"{progress.done:,} of {len(tasks):,} fits are saved. The same command resumes."
            )
            raise


def _is_done(store: Store, task: Task) -> bool:
    record = store.load(task.condition, task.model, task.replication)
    return record is not None and record.facts["status"] != FAILED
