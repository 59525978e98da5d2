"""Real processes, killed or starved."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from study_factories import workers_of

import irt_rg

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "configs" / "demo.yaml"
PATIENCE = 120  # seconds, for what takes one or two on an idle machine
# The program, with a checkpoint after every batch.
PROGRAM = """
import irt_rg.engines.sampling.state as state
from irt_rg.cli import run
state.Checkpoints.is_due = lambda *_: True
{before}
run()
"""
JAGS = ["--model", "rasch", "--chains", "2", "--burn-in", "25"]
NATIVE = ["--engine", "native", "--burn-in", "25", "--max-psrf", "9"]
ENDLESS = ["--iterations", "100000"]


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*flags, before="", prefix=(), out="fit", **options):
        command = [
            *prefix,
            sys.executable,
            "-c",
            PROGRAM.format(before=before),
            "fit",
            DEMO,
            "--out",
            out,
            *flags,
        ]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def unprivileged():
    """A prefix for commands, under which even root obeys file permissions."""
    if os.geteuid():
        return []
    prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if not shutil.which("setpriv") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("root can write anywhere here")
    return prefix


def eventually(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def under_way(process, folder):
    """Wait for two chains' checkpoints, and return the workers."""
    eventually(lambda: process.poll() is not None or len(list(folder.glob(".fit.checkpoint/*.npz"))) >= 2)
    assert process.poll() is None, process.stderr.read()
    return workers_of(process)


def is_alive(worker):
    with suppress(psutil.NoSuchProcess):
        return worker.status() != psutil.STATUS_ZOMBIE
    return False


def ending(process, status):
    errors = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == status and "Traceback" not in errors, errors
    return errors


@pytest.mark.parametrize(("victim", "status"), [("group", 130), ("parent", -9), ("chain", 1)])
def test_a_stopped_jags_fit_leaves_no_process_and_no_result(jags, start, tmp_path, victim, status):
    process = start(*JAGS, *ENDLESS)
    workers = under_way(process, tmp_path)
    assert len(workers) == 2
    if victim == "group":  # as Ctrl-C on a terminal does
        os.killpg(process.pid, signal.SIGINT)
    else:
        (process if victim == "parent" else workers[1]).kill()
    eventually(lambda: not any(map(is_alive, workers)), seconds=10)
    errors = ending(process, status)
    assert not (tmp_path / "fit").exists() and "leaked" not in errors
    if victim != "parent":
        assert "the same command goes on" in errors
        assert [path.name for path in tmp_path.iterdir()] == [".fit.checkpoint"]
    if victim == "chain":
        assert "the process of a chain" in errors


def test_a_killed_jags_fit_resumes(jags, start, tmp_path):
    flags = [*JAGS, "--iterations", "125", "--max-psrf", "9"]
    process = start(*flags)
    under_way(process, tmp_path)
    process.kill()
    process.wait()
    assert "Resuming" in ending(start(*flags), 0)
    assert irt_rg.load(tmp_path / "fit").run["iterations"] == 125
    assert [path.name for path in tmp_path.iterdir()] == ["fit"]


def test_a_second_run_is_refused_and_the_first_obeys_kill(start, tmp_path):
    first = start(*NATIVE, *ENDLESS)
    under_way(first, tmp_path)
    with pytest.raises(irt_rg.InputError, match="another run"):
        irt_rg.fit(DEMO, out=tmp_path / "fit", overwrite=True)
    first.terminate()
    assert "Interrupted" in ending(first, 130)


def test_a_full_disk_keeps_the_old_fit_and_the_new_draws(start, tmp_path):
    old = irt_rg.fit(DEMO, engine="native", iterations=10, max_psrf=99, out=tmp_path / "fit", quiet=True)
    flags = [*NATIVE, "--iterations", "100", "--overwrite"]
    # Room for a chain's checkpoint, but not for posterior.nc.
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))"
    assert "could not write fit" in ending(start(*flags, before=limit), 1)
    assert irt_rg.load(tmp_path / "fit").summary.equals(old.summary)
    assert "125 iterations a chain" in ending(start(*flags), 0)


def test_a_read_only_output_is_refused_before_sampling(start, tmp_path, unprivileged):
    (tmp_path / "locked").mkdir(mode=0o555)
    for out in ("locked", "locked/fit"):
        assert "cannot write" in ending(start(*ENDLESS, out=out, prefix=unprivileged), 2)


@pytest.mark.slow
@pytest.mark.parametrize("home", ["writable", "read-only"])
def test_a_read_only_install_fits(start, tmp_path, unprivileged, home):
    package = tmp_path / "site" / "irt_rg"
    shutil.copytree(ROOT / "src" / "irt_rg", package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "jags_models", package / "jags_models")
    for folder, _, _ in package.walk():
        folder.chmod(0o555)
    (tmp_path / "home").mkdir(mode=0o755 if home == "writable" else 0o555)
    environment = {"PATH": os.environ["PATH"], "HOME": tmp_path / "home", "PYTHONPATH": package.parent}
    ending(start(*NATIVE, "--iterations", "20", prefix=unprivileged, env=environment), 0)
    assert not list(package.rglob("__pycache__"))


def test_jags_runs_from_a_script_with_no_main_guard(jags, tmp_path):
    script = tmp_path / "analysis.py"
    settings = "model='rasch', chains=2, burn_in=10, iterations=10, max_psrf=99"
    script.write_text(
        f"import irt_rg\nprint('once')\nprint(len(irt_rg.fit({str(DEMO)!r}, {settings}).items))"
    )
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=PATIENCE)
    assert result.stdout.split() == ["once", "12"], result.stderr
