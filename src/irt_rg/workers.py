"""Worker processes, for code that holds the GIL. loky starts them, so a script needs no `__main__` guard."""

import ctypes
import os
import signal
import sys
import threading
from contextlib import suppress

import psutil
from loky import ProcessPoolExecutor

ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "PYTHONSAFEPATH": "1",  # a file in the working directory must not stand in for a library
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # or loky takes a large JAGS model for a leak, and ends its process
}
PR_SET_PDEATHSIG = 1


class Worker(ProcessPoolExecutor):
    """One process, so that it keeps its state and its death spoils no other's work. Close it when done.

    It dies with the thread that first gives it work. If it dies first, its futures raise `BrokenExecutor`.
    """

    def __init__(self) -> None:
        super().__init__(1, initializer=_serve, initargs=(os.getpid(),), env=ENVIRONMENT)

    def close(self) -> None:
        self.shutdown(kill_workers=True)


def _serve(caller: int) -> None:
    """End when `caller` does, even by kill -9. Behind a launcher, it is not the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller answers Ctrl-C, and ends its workers
    if sys.platform == "linux":  # the kernel does it, even while compiled code holds the GIL
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(caller)
            while process.status() != psutil.STATUS_ZOMBIE:
                with suppress(psutil.TimeoutExpired):
                    process.wait(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
