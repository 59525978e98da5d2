"""Replication studies."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irt_rg.config.study import Study, choose, load_study
from irt_rg.errors import InputError, RunError
from irt_rg.store.migrations import defaults_of

if TYPE_CHECKING:
    from irt_rg.study.result import StudyResult
    from irt_rg.study.store import Store

type Source = str | Path | Mapping[str, Any]
type Names = str | Sequence[str]


def simulate(
    study: Source,
    out: str | Path | None = None,
    *,
    replications: int | None = None,
    condition: Names = (),
    model: Names = (),
    engine: str | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    data_only: bool = False,
    summary_only: bool = False,
    figures: bool = True,
    overwrite: bool = False,
    quiet: bool = False,
) -> "StudyResult | Path":
    """Run a study, from its YAML file or a mapping of the same form, and summarise it.

    Each fit is saved under `out` (by default a new temporary folder), and only those that it lacks are done.
    `condition` and `model` choose which to do now; the summaries cover all that `out` holds.
    `scheduler` is a Dask scheduler's address, or a cluster object. `summary_only` fits nothing.
    `data_only` writes the data sets in place of fitting them, and returns their folder.
    """
    loaded = load_study(study, replications, engine, defaults_of(None if overwrite else out))
    conditions = _chosen(condition, list(loaded.conditions), f"{loaded.source} has no condition")
    models = _chosen(model, list(loaded.models), f"{loaded.source} has no model")
    if workers is not None and (workers < 1 or scheduler):
        raise InputError("--workers is 1 or more, and is for this machine: leave it out with --scheduler.")
    if summary_only and (data_only or overwrite):
        raise InputError("--summary-only cannot go with --data-only or --overwrite.")

    # Only now, so that a fault in the file is reported at once.
    from loky import cpu_count

    from irt_rg.present.progress import show_progress
    from irt_rg.study.export import write_data_sets
    from irt_rg.study.preflight import check_study
    from irt_rg.study.run import plan_tasks, run_tasks
    from irt_rg.study.store import open_store

    tasks = [] if summary_only or data_only else plan_tasks(loaded, conditions, models)
    workers = 0 if scheduler else min(workers or cpu_count(), len(tasks))
    with show_progress("Checking", quiet=quiet) as progress:
        for warning in check_study(loaded, conditions, workers):
            progress.say(warning)
    folder = Path(out or tempfile.mkdtemp(prefix="irt-rg-study-"))
    if data_only:
        write_data_sets(loaded, conditions, models, folder, overwrite, quiet)
        return folder
    with open_store(folder, loaded, overwrite) as store:
        run_tasks(tasks, store, workers, scheduler, quiet)
        return _summarise(loaded, store, figures)


def _chosen(names: Names, known: list[str], complaint: str) -> list[str]:
    wanted = [choose(name, known, complaint) for name in ([names] if isinstance(names, str) else names)]
    return list(dict.fromkeys(wanted)) or known


def _summarise(study: Study, store: "Store", figures: bool) -> "StudyResult":
    from irt_rg.study.result import StudyResult
    from irt_rg.study.summarise import write_tables

    with store.new_summaries() as scratch:
        tables = write_tables(study, store, scratch)
        if figures:
            from irt_rg.present.study_figures import write_figures

            write_figures(tables, scratch / "figures")
    if "fits" not in tables:
        raise InputError(f"{store.folder} has no fits to summarise yet.")
    if "recovery" not in tables:
        first = tables["fits"]["error"].iloc[0]
        raise RunError(f"every fit failed (see {store.folder / 'fits.csv'}). The first: {first}")
    return StudyResult(study.title, store.folder, **tables)
