"""A chain's whole state as flat numeric arrays, which files hold with no pickling, and its checkpoints."""

import hashlib
import shutil
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from irt_rg import __version__
from irt_rg.files import replacing
from irt_rg.model.specification import Values

type State = Values

INTERVAL = 20.0  # seconds between the checkpoints of a chain
PAUSE_FACTOR = 100  # or this many times what the last one took to write, if that is longer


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
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)


class Checkpoints:
    """A folder of states, named by the run's fingerprint, so that no run takes up another's."""

    def __init__(self, folder: Path, interval: float = INTERVAL) -> None:
        self.folder, self.interval = folder, interval
        self.fingerprint = ""
        self.opened = time.monotonic()
        self.last_saved: dict[int, float] = {}
        self.write_seconds = 0.0

    def open(self, *run: object) -> None:
        """`run` is all that decides the draws."""
        self.fingerprint = hashlib.sha256(repr((__version__, run)).encode()).hexdigest()[:16]
        self.opened, self.last_saved = time.monotonic(), {}

    def is_due(self, chain: int) -> bool:
        pause = max(self.interval, PAUSE_FACTOR * self.write_seconds) if self.interval else 0
        return time.monotonic() - self.last_saved.get(chain, self.opened) >= pause

    @property
    def exist(self) -> bool:
        return any(self.folder.glob(f"{self.fingerprint}-*.npz"))

    def write(self, chain: int, state: State) -> None:
        """Replace the chain's checkpoint. If that fails, the last one stays."""
        began = time.monotonic()
        try:
            self.folder.mkdir(exist_ok=True)
            with replacing(self._path(chain)) as partial:
                write_state(state, partial)
        finally:
            self.last_saved[chain] = time.monotonic()
            self.write_seconds = self.last_saved[chain] - began

    def read(self, chain: int) -> State | None:
        """None where there is no checkpoint, or a damaged one: that chain then starts again."""
        try:
            return read_state(self._path(chain))
        except (OSError, EOFError, ValueError, zipfile.BadZipFile):
            return None

    def discard(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder)

    def _path(self, chain: int) -> Path:
        return self.folder / f"{self.fingerprint}-{chain + 1}.npz"
