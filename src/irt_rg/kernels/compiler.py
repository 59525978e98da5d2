"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba

# Kernels allocate nothing, so reference counting is off: it would slow both compiling and slicing.
# Everything is inlined, so that loops vectorise, and so that fresh and cached code round alike: a fresh
# kernel would call its own, differently optimised, copy of a helper, and a seed would give other draws.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "forceinline": True,
    "fastmath": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
SHARED_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}

# Numba's cache watches only the file that defines a kernel, and would miss a change in one that it calls.
_PACKAGE = Path(__file__).parents[1]
_PATTERNS = ("kernels/*.py", "engines/native/*.py", "integrate/*.py", "model/maths.py", "model/times.py")
_SOURCES = b"".join(path.read_bytes() for pattern in _PATTERNS for path in sorted(_PACKAGE.glob(pattern)))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]


def kernel[F: Callable](function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    function.__qualname__ += f"_{_DIGEST}"
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no writable folder anywhere: compile in each run
        compiled.enable_caching()
    return compiled


def inlined[F: Callable](function: F) -> F:
    """Compile a function that only kernels call."""
    compiled: Any = numba.njit(**SHARED_OPTIONS)(function)
    return compiled


def viewer[F: Callable](function: F) -> F:
    """Compile a function that gives a view of an array: without reference counts, it must be inlined."""
    compiled: Any = numba.njit(inline="always", **_OPTIONS)(function)
    return compiled
