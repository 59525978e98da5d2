"""The versions of what made a result."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from irt_rg import __version__

LIBRARIES = ("numpy", "scipy", "pandas", "numba", "pyjags")


def versions() -> dict[str, str]:
    found = {"irt-rg": __version__, "python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found
