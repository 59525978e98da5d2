"""Persons in batches of bounded memory, and the weight of any value of their traits."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from loky import cpu_count
from numpy.typing import NDArray

from irt_rg.integrate import kernel
from irt_rg.integrate.prior import Normals, TraitPrior
from irt_rg.integrate.tables import Entries, item_draws, pack_entries
from irt_rg.model.specification import Model, Values

BATCH_SIZE = 256


class Calibration:
    """Draws of the item and population parameters, followed by their mean, whose index is `centre`."""

    def __init__(self, model: Model, draws: Values) -> None:
        self.model, self.centre = model, len(draws["b"])
        draws = {name: np.concatenate([x, x.mean(axis=0, keepdims=True)]) for name, x in draws.items()}
        self.items, self.prior = item_draws(model, draws), TraitPrior(model, draws)
        # How far the origin of each trait's scale has moved from the centre's: draws x traits.
        levels = {
            "theta": self.items.b[:, :-1],
            "tau": self.items.beta,
            "zeta": -self.items.guess_logit[:, :-1],
        }
        level = np.column_stack([levels[name].mean(axis=1) for name in self.prior.names])
        self.level = level - level[self.centre]

    def map_batches[T](self, job: Callable[["Batch"], T], workers: int | None) -> Iterator[T]:
        """The results of `job` for consecutive batches of persons, from several threads."""
        n_persons, workers = self.model.n_persons, workers or cpu_count()
        size = min(BATCH_SIZE, -(-n_persons // workers))

        def run(start: int) -> T:
            persons = range(start, min(start + size, n_persons))
            return job(Batch(self, pack_entries(self.model, persons), start, np.arange(len(persons))))

        with ThreadPoolExecutor(workers) as pool:
            try:
                yield from pool.map(run, range(0, n_persons, size))
            finally:
                pool.shutdown(cancel_futures=True)


@dataclass(frozen=True, eq=False)
class Batch:
    calibration: Calibration
    entries: Entries
    first_person: int
    rows: NDArray  # which of the persons in `entries`

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: NDArray) -> "Batch":
        return replace(self, rows=self.rows[index])

    @property
    def persons(self) -> NDArray:
        return self.first_person + self.rows

    @property
    def testlets(self) -> int:
        """The most that any person has."""
        return int(self.entries.block_noise.max(initial=-1)) // 2 + 1

    def entry_grid(self) -> tuple[NDArray, NDArray]:
        """Persons x entries: indices into `entries`, and whether each is more than padding."""
        edges = self.entries.block_start[self.entries.person_start]
        grid = edges[self.rows, None] + np.arange(self._most_entries)
        real = grid < edges[self.rows + 1, None]
        return np.where(real, grid, 0), real

    def at_centre(self, sets: int = 1) -> NDArray:
        return np.full((len(self), sets), self.calibration.centre)

    def prior(self, draws: NDArray) -> Normals:
        return self.calibration.prior.normals(self.persons, draws)

    def weigh(
        self, draws: NDArray, traits: NDArray, log_proposal: NDArray, noise: NDArray, classify: bool = False
    ) -> tuple[NDArray, NDArray]:
        """Log importance weights and, to `classify`, guess probabilities, shaped as `kernel.weigh` says."""
        calibration = self.calibration
        log_weight = calibration.prior.log_density(self.prior(draws), traits) - log_proposal
        groups = traits.shape[-1] // kernel.LANES
        guess = np.zeros((*draws.shape, groups, self._most_entries * classify), np.float32)
        # One layout for each argument, so that the kernel is compiled only once.
        traits, noise, log_weight = (
            np.require(x, np.float32, ["C", "W"]) for x in (traits, noise, log_weight)
        )
        draws, work = np.require(draws, np.intp, ["C", "W"]), kernel.work_arrays(self._most_entries)
        kernel.weigh(
            self.entries, calibration.items, self.rows, draws, traits, noise, log_weight, guess, work
        )
        return log_weight, guess

    def slopes(self, traits: NDArray) -> tuple[NDArray, NDArray]:
        """The likelihood's slope and information under the centre, each persons x traits x LANES."""
        items, out = self.calibration.items, np.zeros((len(self), 2, 3, kernel.LANES), np.float32)
        work, _ = kernel.work_arrays(0)
        kernel.slopes(self.entries, items, self.rows, self.calibration.centre, traits, out, work)
        return out[:, 0, items.trait_kind], out[:, 1, items.trait_kind]

    @property
    def _most_entries(self) -> int:
        return int(np.diff(self.entries.block_start[self.entries.person_start]).max())
