"""Each chain's state on disk, so that a run that was cut short goes on where it stopped."""

import hashlib
import shutil
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from irt_rg import __version__
from irt_rg.config.model import FEATURE_SETTINGS
from irt_rg.config.sampler import SamplerSettings
from irt_rg.files import replacing
from irt_rg.model.specification import Model
from irt_rg.sampling.plan import Plan
from irt_rg.sampling.state import State

INTERVAL = 20.0  # seconds between the checkpoints of a chain


class Checkpoints:
    """A folder of states, named by the run's fingerprint, so that no run takes up another's."""

    def __init__(self, folder: Path, interval: float = INTERVAL) -> None:
        self.folder, self.interval = folder, interval
        self.fingerprint = ""
        self.opened = time.monotonic()
        self.last_saved: dict[int, float] = {}

    def open(self, model: Model, settings: SamplerSettings, plan: Plan) -> None:
        self.fingerprint = _fingerprint(model, settings, plan)
        self.opened, self.last_saved = time.monotonic(), {}

    def is_due(self, chain: int) -> bool:
        return time.monotonic() - self.last_saved.get(chain, self.opened) >= self.interval

    @property
    def exist(self) -> bool:
        return any(self.folder.glob(f"{self.fingerprint}-*.npz"))

    def write(self, chain: int, state: State) -> None:
        """Replace the chain's checkpoint. If that fails, the last one stays."""
        try:
            self.folder.mkdir(exist_ok=True)
            with replacing(self._path(chain)) as partial, partial.open("wb") as file:
                np.savez(file, allow_pickle=False, **state)
        finally:
            self.last_saved[chain] = time.monotonic()

    def read(self, chain: int) -> State | None:
        """None where there is no checkpoint, or a damaged one: that chain then starts again."""
        try:
            with self._path(chain).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return dict(arrays)
        except (OSError, EOFError, ValueError, zipfile.BadZipFile):
            return None

    def discard(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder)

    def _path(self, chain: int) -> Path:
        return self.folder / f"{self.fingerprint}-{chain + 1}.npz"


def _fingerprint(model: Model, settings: SamplerSettings, plan: Plan) -> str:
    """A hash of all that decides the draws. The targets only decide how many there are."""
    paths = {features for features, _ in FEATURE_SETTINGS.values()}  # their matrices count instead
    switches = model.settings.model_dump_json(exclude=paths)
    digest = hashlib.sha256(
        repr((__version__, switches, plan, settings.seed, list(model.regressions))).encode()
    )
    test = model.test
    arrays = [model.data.scores, model.data.seconds, test.item_page, test.item_testlet, test.options]
    arrays += [regression.design.matrix for regression in model.regressions.values()]
    if model.person_covariates:
        arrays.append(model.person_covariates.matrix)
    if model.guess_covariates:
        arrays += [model.guess_covariates.between, model.guess_covariates.within]
    for array in arrays:
        if array is not None:
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]
