"""Fits in worker processes on this machine."""

from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from irt_rg.engines.sampling.process import WorkerDied, WorkerProcess
from irt_rg.study.record import Record
from irt_rg.study.task import Task, run_task

ATTEMPTS = 3  # a fit that ends this many workers is taken to be the cause


def run_locally(tasks: Sequence[Task], workers: int) -> Generator[Record]:
    """Each task's record, as it ends. Workers live on from fit to fit, and a dead one is replaced."""
    waiting = [(task, 1) for task in reversed(tasks)]
    idle: list[WorkerProcess] = []
    busy: dict[Future[Record], tuple[WorkerProcess, Task, int]] = {}
    started: list[WorkerProcess] = []
    with ThreadPoolExecutor(workers) as threads:
        try:
            while waiting or busy:
                while waiting and len(busy) < workers:
                    if not idle:
                        started.append(WorkerProcess("a worker"))
                        idle.append(started[-1])
                    worker, (task, attempt) = idle.pop(), waiting.pop()
                    busy[threads.submit(worker.run, run_task, task)] = (worker, task, attempt)
                for future in wait(busy, return_when=FIRST_COMPLETED).done:
                    worker, task, attempt = busy.pop(future)
                    if not isinstance(death := future.exception(), WorkerDied):
                        idle.append(worker)
                        yield future.result()
                        continue
                    worker.close()
                    if attempt < ATTEMPTS:
                        waiting.append((task, attempt + 1))
                    else:
                        yield task.failure(f"{death}, in each of {ATTEMPTS} attempts")
        finally:
            for worker in started:
                worker.close()
