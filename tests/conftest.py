import os
import signal
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]

# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def require(present, reason):
    """Skip for want of something, except in CI, where everything must run."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def needs():
    return require


@pytest.fixture(scope="session")
def real_data():
    folder = ROOT.parent / "shared" / "data"
    require(folder.is_dir(), "the real data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def jags():
    require(find_spec("pyjags"), "pyjags is not installed")
