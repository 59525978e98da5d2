"""Whatever stops a study, the same command resumes it and gives the numbers of an unbroken run."""

import json
import os
import re
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path

import pytest
from study_factories import (
    has_ended,
    numbers,
    quick_study,
    running,
    saved_fits,
    wait_until,
    workers_of,
    write_study,
)

import irt_rg
from irt_rg.config.study import load_study
from irt_rg.study.local import run_locally
from irt_rg.study.task import Task

FITS = 60
STUDY = quick_study(replications=FITS)


def simulate(out, **options):
    return irt_rg.simulate(STUDY, out, **{"workers": 1, "figures": False, "quiet": True} | options)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return numbers(simulate(tmp_path_factory.mktemp("unbroken") / "out").folder)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@contextmanager
def under_way(out, *flags):
    """The command, once it has saved a few fits."""
    study = write_study(STUDY, out.with_name("study.yaml"))
    with running("irt_rg", "simulate", study, "--out", out, "--no-figures", *flags) as command:
        wait_until(lambda: len(saved_fits(out)) >= 4 or command.poll() is not None)
        assert command.poll() is None, command.stderr.read()
        yield command


def assert_resumes(out, unbroken):
    kept = {path: path.stat().st_mtime_ns for path in saved_fits(out)}
    assert 0 < len(kept) < FITS
    assert numbers(simulate(out).folder) == unbroken
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_no_process_and_resumes(out, unbroken, stop, status):
    with under_way(out, "--workers", 2) as command:
        workers = workers_of(command)
        command.send_signal(stop)
        errors = command.communicate(timeout=60)[1]
    assert (command.returncode, len(workers)) == (status, 2)
    assert "Traceback" not in errors
    assert ("The same command resumes" in errors) == (stop == signal.SIGINT)
    wait_until(lambda: all(map(has_ended, workers)), 30)
    assert not (out / "recovery.csv").exists()
    assert_resumes(out, unbroken)


def test_a_dead_worker_is_replaced(out, unbroken):
    with under_way(out, "--workers", 1) as command:
        workers_of(command)[0].kill()
        assert len(saved_fits(out)) < FITS - 1
        assert command.wait(180) == 0
    assert numbers(out) == unbroken


def test_a_second_run_on_one_folder_is_refused(out):
    with under_way(out, "--workers", 1) as command:
        command.send_signal(signal.SIGSTOP)
        with pytest.raises(irt_rg.InputError, match="another run"):
            simulate(out)


def test_a_full_disk_loses_no_finished_fit(out, unbroken, needs):
    needs(Path("/dev/full").exists(), "there is no /dev/full")
    simulate(out, replications=2)
    (out / "fits/base/ml/.0005.npz.partial").symlink_to("/dev/full")
    with pytest.raises(irt_rg.RunError, match="No space left"):
        simulate(out)
    assert len(saved_fits(out)) == 4
    assert_resumes(out, unbroken)


class Lethal(Task):
    """Ends the process that receives it."""

    def __reduce__(self):
        return os._exit, (9,)


def test_a_fit_that_ends_every_worker_is_counted_as_failed():
    task = Task.of(load_study(STUDY), "base", 1, "ml")
    lethal = Lethal(*(getattr(task, field.name) for field in fields(task)))
    first, second = (record.facts for record in run_locally([lethal, task], workers=1))
    assert (first["status"], second["status"]) == ("failed", "converged")
    assert "process ended 3 times" in first["error"]


@pytest.fixture
def cluster(tmp_path, needs):
    """A scheduler and two workers, all on loopback, and each in a folder of its own."""
    needs(find_spec("distributed"), "Dask is not installed")

    def start(name, role, *arguments):
        (folder := tmp_path / name).mkdir()
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        options = {"cwd": folder, "stderr": subprocess.DEVNULL, "env": os.environ | {"TMPDIR": str(folder)}}
        return stack.enter_context(running(f"distributed.cli.dask_{role}", *arguments, *local, **options))

    with ExitStack() as stack:
        contact = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "scheduler", "--port", 0, "--scheduler-file", contact)
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        workers = [start(name, "worker", address, "--nthreads", 1, "--no-nanny") for name in ("one", "two")]
        yield address, scheduler, workers


def test_a_cluster_that_loses_a_worker_gives_the_same_numbers(out, unbroken, cluster):
    from distributed import Client

    address, _, workers = cluster
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=180)
    with under_way(out, "--scheduler", address) as command:
        workers[0].kill()
        assert len(saved_fits(out)) < FITS - 2
        assert command.wait(180) == 0, command.stderr.read()
    assert numbers(out) == unbroken


def test_a_lost_scheduler_ends_the_run_with_a_message(out, unbroken, cluster, monkeypatch):
    address, scheduler, _ = cluster
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "5s")
    with under_way(out, "--scheduler", address) as command:
        scheduler.kill()
        errors = command.communicate(timeout=180)[1]
    assert command.returncode == 1
    assert "lost the Dask scheduler" in errors
    assert "Traceback" not in errors
    assert_resumes(out, unbroken)


def run_manuals_example(folder, options, kill=False):
    """The outcomes of the script in the manual, run in `folder` with further `options` for `simulate`."""
    page = (Path(__file__).parents[2] / "docs/own-studies.md").read_text(encoding="utf-8")
    script = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    folder.mkdir(exist_ok=True)
    (folder / "own.py").write_text(script.replace('"results/own"', f'"out", figures=False, {options}'))
    with running("own", cwd=folder) as command:
        if not kill:
            assert command.wait(180) == 0, command.stderr.read()
            return (folder / "out/outcomes.csv").read_text()
        wait_until(lambda: len(saved_fits(folder / "out")) >= 4 or command.poll() is not None)


@pytest.fixture(scope="module")
def unbroken_example(tmp_path_factory):
    return run_manuals_example(tmp_path_factory.mktemp("example"), "workers=1")


@pytest.mark.parametrize("on_dask", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_manuals_own_functions_are_killed_and_resume(tmp_path, unbroken_example, on_dask, request):
    options = f"scheduler={request.getfixturevalue('cluster')[0]!r}" if on_dask else "workers=1"
    run_manuals_example(folder := tmp_path / "author", options, kill=True)
    kept = {path: path.stat().st_mtime_ns for path in saved_fits(folder / "out")}
    assert 4 <= len(kept) < 40
    assert run_manuals_example(folder, options) == unbroken_example
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert "effort_error" in unbroken_example
