"""A chain's whole state as a flat mapping of numeric arrays, which files hold with no pickling."""

import zipfile
from pathlib import Path

import numpy as np

from irt_rg.model.specification import Values

type State = Values

UNREADABLE = (OSError, EOFError, ValueError, zipfile.BadZipFile)


def named(group: str, arrays: Values) -> State:
    return {f"{group}.{name}": array for name, array in arrays.items()}


def part(state: State, group: str) -> Values:
    """The inverse of `named`."""
    prefix = f"{group}."
    return {key.removeprefix(prefix): array for key, array in state.items() if key.startswith(prefix)}


def without(state: State, *groups: str) -> State:
    return {key: array for key, array in state.items() if key.partition(".")[0] not in groups}


def write_state(state: State, path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **state)


def read_state(path: Path) -> State:
    """Raises one of `UNREADABLE` for a missing or damaged file."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)
