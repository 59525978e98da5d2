"""Each chain's state on disk, so that a run that was cut short goes on where it stopped."""

import hashlib
import shutil
import time
from contextlib import suppress
from pathlib import Path

from irt_rg import __version__
from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines.sampling.plan import Plan
from irt_rg.engines.sampling.state import UNREADABLE, State, read_state, write_state
from irt_rg.files import replacing
from irt_rg.model.fingerprint import fingerprint
from irt_rg.model.specification import Model

INTERVAL = 20.0  # seconds between the checkpoints of a chain
PAUSE_FACTOR = 100  # or this many times what the last one took to write, if that is longer


class Checkpoints:
    """A folder of states, named by the run's fingerprint, so that no run takes up another's."""

    def __init__(self, folder: Path, interval: float = INTERVAL) -> None:
        self.folder, self.interval = folder, interval
        self.fingerprint = ""
        self.opened = time.monotonic()
        self.last_saved: dict[int, float] = {}
        self.write_seconds = 0.0

    def open(self, model: Model, settings: SamplerSettings, plan: Plan) -> None:
        # All that decides the draws. The targets only decide how many there are.
        run = (__version__, fingerprint(model), plan, settings.seed)
        self.fingerprint = hashlib.sha256(repr(run).encode()).hexdigest()[:16]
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
        except UNREADABLE:
            return None

    def discard(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder)

    def _path(self, chain: int) -> Path:
        return self.folder / f"{self.fingerprint}-{chain + 1}.npz"
