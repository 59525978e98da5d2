"""Writing files safely."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from irt_rg.errors import RunError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` when the block ends without an error."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def writing(destination: Path | str) -> Iterator[None]:
    """Report a full disk and the like as a `RunError` that names `destination`."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise RunError(
            f"could not write {destination}: {reason}. Make room or correct the permissions, and run again."
        ) from error
