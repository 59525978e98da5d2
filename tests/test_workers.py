import os
import subprocess
import sys
from concurrent.futures import BrokenExecutor
from contextlib import closing

import psutil
import pytest
from study_factories import has_ended, wait_until

from irt_rg.workers import Worker

# Starts Python as its child and waits, as the python.exe of a Windows venv does.
LAUNCHER = f'#!/bin/bash\n"{sys.executable}" "$@"\nexit $?\n'
SCRIPT = """
import os, sys, time
from irt_rg.workers import Worker
sys.executable = sys.argv[1]
worker = Worker()
print(*worker.submit(lambda: (os.getpid(), os.getppid())).result(), flush=True)
worker.submit(time.sleep, 600)
sys.stdin.readline()
worker.close()
"""


def test_a_worker_keeps_its_process_however_much_it_holds_and_reports_its_death():
    def hold():
        import time

        os.held = b"x" * 350_000_000
        time.sleep(1.1)  # loky looks for leaks once a second

    with closing(Worker()) as worker:
        first = worker.submit(os.getpid).result()
        worker.submit(hold).result()
        assert worker.submit(os.getpid).result() == first != os.getpid()
        assert worker.submit(os.getenv, "OPENBLAS_NUM_THREADS").result() == "1"
        with pytest.raises(BrokenExecutor):
            worker.submit(os._exit, 7).result()


@pytest.mark.skipif(sys.platform == "win32", reason="a venv's own launcher tests this there")
@pytest.mark.parametrize("ending", ["closed", "killed"])
def test_a_worker_behind_a_launcher_works_and_ends_with_its_caller(tmp_path, ending):
    (launcher := tmp_path / "python").write_text(LAUNCHER)
    launcher.chmod(0o755)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SCRIPT, launcher], **pipes) as caller:
        pid, parent = map(int, caller.stdout.readline().split())
        worker = psutil.Process(pid)
        assert parent != caller.pid
        caller.kill() if ending == "killed" else caller.stdin.close()
        wait_until(lambda: has_ended(worker), 30)
