"""Fits on a Dask cluster. Tasks carry their settings and return their records, so no disk is shared."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any

from irt_rg.errors import InputError, RunError
from irt_rg.study.record import Record
from irt_rg.study.task import Task, run_task

QUEUED = 1000  # tasks that the scheduler holds at once


def run_on_cluster(tasks: Sequence[Task], scheduler: Any, say: Callable[[str], None]) -> Generator[Record]:
    """Each task's record, as it ends. Dask itself gives the fits of a dead worker to another."""
    try:
        from distributed import KilledWorker, as_completed
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise RunError("--scheduler needs Dask: install irt-rg with its extra, `irt-rg[dask]`.") from None
    # Dask logs tracebacks of the faults that are reported below.
    with silence_logging_cmgr("critical"), _connect(scheduler) as client:
        if not client.nthreads():
            say("The cluster has no workers yet. Waiting for one.")
        waiting, submitted = iter(tasks), {}
        ended = as_completed(loop=client.loop)

        def submit(count: int) -> None:
            for task in islice(waiting, count):
                future = client.submit(run_task, task, pure=False)
                submitted[future.key] = task
                ended.add(future)

        try:
            submit(QUEUED)
            for future in ended:
                task = submitted.pop(future.key)
                try:
                    record = future.result()
                except KilledWorker:
                    record = task.failure("every worker that tried this fit died, perhaps for want of memory")
                future.release()
                yield record
                submit(1)
        except (CancelledError, OSError) as error:
            raise RunError(
                f"lost the Dask scheduler ({error}). Finished fits are saved: run again."
            ) from error
        except Exception as error:
            raise RunError(
                f"the cluster could not run a fit ({type(error).__name__}: {error}). "
                "The scheduler and every worker need this version of irt-rg."
            ) from error


def _connect(scheduler: Any) -> Any:
    from distributed import Client

    try:
        return Client(scheduler, set_as_default=False)
    except ValueError as error:
        raise InputError(f"--scheduler {scheduler}: {error}. Give an address like tcp://HOST:8786.") from None
    except OSError as error:
        raise RunError(f"no Dask scheduler answers at {scheduler}: {error}") from None
