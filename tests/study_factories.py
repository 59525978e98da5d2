"""Small studies, and ways to run and break them."""

import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import yaml

from irt_rg.config.study import load_study
from irt_rg.study import simulated
from irt_rg.study.values import Seeds

TIMED_TRUTH = {
    "b": {"normal": {"sd": 1}},
    "beta": {"normal": {"mean": 3.6, "sd": 0.3}},
    "alpha": {"uniform": [1.5, 2.5]},
    "pi": {"cycle": [0.1, 0.2]},
    **{"beta0": 1, "alpha0": 1.5, "var_theta": 1, "var_tau": 0.16, "rho": 0.2},
    **{"var_gamma": 0.6, "var_lambda": 0.08},
}
BLOCKS = [{"items": 3}, {"items": 3, "format": "one/page"}, {"items": 2, "format": "all/page"}]
LLTM = {"name": "lltm", "features": "~ length"}


def guessing_study(truth=None, **changes):
    """The MTM-RG on eight items. `truth` changes true values one by one, and None removes one."""
    return {
        "replications": 2,
        "persons": 200,
        "test": {"options": 4, "blocks": BLOCKS},
        "generate": "mtm-rg",
        "truth": TIMED_TRUTH | (truth or {}),
        "models": ["mtm-rg"],
        "sampler": {"engine": "native", "min_ess": 50},
    } | changes


def quick_study(**changes):
    """A study whose fits take milliseconds."""
    return {
        "replications": 3,
        "persons": 100,
        "test": {"blocks": [{"items": 6}]},
        "item_columns": {"length": {"normal": {"sd": 1}}},
        "generate": LLTM,
        "truth": {"eta": [0, 0.5], "var_theta": 1},
        "models": {"ml": {"method": "ml", **LLTM}},
    } | changes


def replicate(settings, condition="base", number=1):
    study = load_study(settings)
    return simulated.replicate(study.conditions[condition], Seeds((study.seed, condition, number)))


def write_study(settings, path):
    path.write_text(yaml.safe_dump(settings, sort_keys=False))
    return path


def saved_fits(out):
    return sorted(out.glob("fits/*/*/[0-9]*.npz"))


def numbers(out):
    """The results that do not hold timings."""
    return {name: (out / f"{name}.csv").read_text() for name in ("estimates", "recovery", "families")}


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def workers_of(command):
    """Its worker processes, without the helpers that free its locks."""
    children = psutil.Process(command.pid).children(recursive=True)
    return [child for child in children if "--process-name" in child.cmdline()]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def running(module, *arguments, **options):
    """`python -m module`, which is killed on leaving the block if it has not ended."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()
