"""Fits in worker processes on this machine."""

from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack, closing, suppress

from irt_rg.study.record import Record
from irt_rg.study.task import Task, run_task
from irt_rg.workers import Worker

ATTEMPTS = 3  # a fit that ends this many workers is taken to be the cause


def run_locally(tasks: Sequence[Task], workers: int) -> Generator[Record]:
    """Each task's record, as it ends. Workers live on from fit to fit, and a dead one is replaced."""
    waiting = [(task, 1) for task in reversed(tasks)]
    idle: list[Worker] = []
    busy: dict[Future[Record], tuple[Worker, Task, int]] = {}
    with ExitStack() as stack:
        while waiting or busy:
            while waiting and len(busy) < workers:
                worker = idle.pop() if idle else stack.enter_context(closing(Worker()))
                with suppress(BrokenExecutor):  # it died while it was idle
                    future = worker.submit(run_task, waiting[-1][0])
                    busy[future] = (worker, *waiting.pop())
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                worker, task, attempt = busy.pop(future)
                if not isinstance(future.exception(), BrokenExecutor):
                    idle.append(worker)
                    yield future.result()
                    continue
                worker.close()
                if attempt < ATTEMPTS:
                    waiting.append((task, attempt + 1))
                else:
                    yield task.failure(f"its process ended {ATTEMPTS} times, perhaps for want of memory")
