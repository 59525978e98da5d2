"""Work in a child process, for code that holds the GIL.

The process runs this module, not the user's script, so no `__main__` guard is needed.
"""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from irt_rg.errors import IrtRgError, RunError

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
PR_SET_PDEATHSIG = 1


class WorkerDied(RunError):
    """A worker's process ended before it answered."""


class WorkerProcess:
    """A child with one BLAS thread, which dies with the thread that made it. Close it when done."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            process_group=0,  # Ctrl-C reaches the parent alone, which then ends its children
        )

    def run(self, function: Callable[..., Any], *arguments: object) -> Any:
        """`function(*arguments)` in the child. The function must be importable."""
        return self._request("run", function, arguments)

    def host(self, factory: Callable[..., Any], *arguments: object) -> None:
        """Keep `factory(*arguments)` in the child, for `call`."""
        self._request("host", factory, arguments)

    def call(self, method: str, *arguments: object) -> Any:
        return self._request("call", method, arguments)

    def close(self) -> None:
        self.process.kill()
        with suppress(BrokenPipeError), self.process:  # closes the pipes and waits
            pass

    def _request(self, *request: object) -> Any:
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            result, error = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise WorkerDied(self._cause_of_death()) from None
        if error:
            raise error
        return result

    def _cause_of_death(self) -> str:
        self.process.kill()
        status = self.process.wait()
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return f"the process of {self.name} ended ({cause}), perhaps for want of memory"


def _serve() -> None:
    """Answer the parent's calls until it closes the pipe, which raises EOFError."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # what a library prints must not land among the replies
    hosted = None
    while True:
        action, target, arguments = pickle.load(sys.stdin.buffer)
        result, failure = None, None
        try:
            if action == "host":
                hosted = target(*arguments)
            else:
                result = (getattr(hosted, target) if action == "call" else target)(*arguments)
        except (IrtRgError, MemoryError) as error:
            failure = error
        except Exception as error:
            failure = RunError(f"a worker failed: {type(error).__name__}: {error}")
        pickle.dump((result, failure), replies)
        replies.flush()


def _die_with(parent: int) -> None:
    """End this process when `parent` ends, even by kill -9."""
    if sys.platform == "linux":  # the kernel does it, even while compiled code holds the GIL
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))

    if os.getppid() != parent:  # it ended while this process was starting
        os._exit(1)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    _die_with(int(sys.argv[1]))
    with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):  # the parent has gone
        _serve()
    os._exit(0)
