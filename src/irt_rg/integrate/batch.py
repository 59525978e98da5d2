"""Persons in batches of bounded memory, and the weight of any value of their traits."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np
from loky import cpu_count
from numpy.typing import NDArray

from irt_rg.integrate import kernel
from irt_rg.integrate.kernel import LANES
from irt_rg.integrate.tables import Entries, pack_entries, tabulate
from irt_rg.model import population
from irt_rg.model.maths import LOG_SQRT_2PI, logit
from irt_rg.model.parameters import parameters
from irt_rg.model.specification import Model, Values

BATCH_SIZE = 256
_RAREST = 1e-7  # a rate of 0 or 1 has no logit


def plain(array: NDArray, dtype: type = np.float32) -> NDArray:
    """One layout for each argument of a kernel, so that it is compiled only once."""
    return np.require(array, dtype, ["C", "W"])


@dataclass(frozen=True, eq=False)
class Normals:
    """Multivariate normal distributions along leading axes. Points are ... x traits x points."""

    mean: NDArray  # ... x traits x 1
    root: NDArray  # the Cholesky factor of the covariance
    inverse_root: NDArray

    @classmethod
    def from_moments(cls, mean: NDArray, covariance: NDArray) -> "Normals":
        root = np.linalg.cholesky(covariance)
        return cls(*(array.astype(np.float32) for array in (mean, root, np.linalg.inv(root))))

    @classmethod
    def joined(cls, parts: list["Normals"], axis: int) -> "Normals":
        return cls(*(np.concatenate([getattr(x, field.name) for x in parts], axis) for field in fields(cls)))

    def __getitem__(self, index: object) -> "Normals":
        return Normals(self.mean[index], self.root[index], self.inverse_root[index])  # type: ignore[call-overload]

    @property
    def covariance(self) -> NDArray:
        return self.root.astype(float) @ self.root.mT

    @property
    def log_peak(self) -> NDArray:
        return -(np.log(np.linalg.diagonal(self.root)) + LOG_SQRT_2PI).sum(axis=-1, keepdims=True)

    def half_squared_distance(self, points: NDArray) -> NDArray:
        standard = self.inverse_root @ (points - self.mean)
        return 0.5 * np.einsum("...km,...km->...m", standard, standard)

    def log_density(self, points: NDArray) -> NDArray:
        return self.log_peak - self.half_squared_distance(points)


class Weights(NamedTuple):
    """What the kernel finds. It fills only the arrays that are not empty; a group is LANES points."""

    log_weight: NDArray  # persons x sets x points
    shares: NDArray  # persons x sets x groups x entries x rapid behaviours: the weighted mean probability
    tally: NDArray  # persons x sets x groups x 2: likewise, the number of guesses and its square
    newton: NDArray  # persons x 2 x traits x LANES: in place of all else, the rough slope and information


class Calibration:
    """Draws of the item and population parameters, followed by their mean, whose index is `centre`.

    Parameters that `model` lacks are left out. `counted` says which cells enter a count of guesses.
    """

    def __init__(self, model: Model, draws: Values, counted: NDArray | None = None) -> None:
        self.model, self.centre, self.names = model, len(draws["b"]), population.person_traits(model)
        kept = [name for name, p in parameters(model).items() if name in draws and not p.is_personal]
        self.draws = {k: np.concatenate([draws[k], draws[k].mean(axis=0)[None]], dtype=float) for k in kept}
        self.tables, self._kind = tabulate(model, self.draws)
        self._counted = np.ones(len(self._kind), bool) if counted is None else counted
        self.spreads = []  # of the population as it is, and with ability uncorrelated: draws x patterns
        for values in (self.draws, population.uncorrelated_ability(self.draws)):
            covariances, self.pattern = population.person_covariances(model, values)
            self.spreads.append(Normals.from_moments(np.zeros((*covariances.shape[:-1], 1)), covariances))
        # The value of each trait at which the items are middling: draws x traits.
        items = {"theta": self.draws["b"], "tau": self.draws.get("beta", np.zeros(0))}
        for behaviour in model.behaviours:
            rate = self.draws.get(behaviour.rate, np.full((self.centre + 1, 1), 0.5))
            items[behaviour.trait] = -logit(rate.clip(_RAREST, 1 - _RAREST))
        self.origin = np.column_stack([np.mean(items[name], axis=1) for name in self.names]).astype(
            np.float32
        )

    def map_batches[T](self, job: Callable[["Batch"], T], workers: int | None) -> Iterator[T]:
        """The results of `job` for consecutive batches of persons, from several threads."""
        n_persons, workers = self.model.n_persons, workers or cpu_count()
        size = min(BATCH_SIZE, -(-n_persons // workers))

        def run(start: int) -> T:
            persons = range(start, min(start + size, n_persons))
            means = population.person_means(self.model, self.draws, np.array(persons)).astype(np.float32)
            means = np.broadcast_to(means, (self.centre + 1, len(persons), len(self.names)))
            entries = pack_entries(self.model, self._kind, self._counted, persons)
            return job(Batch(self, entries, means, start, np.arange(len(persons))))

        with ThreadPoolExecutor(workers) as pool:
            try:
                yield from pool.map(run, range(0, n_persons, size))
            finally:
                pool.shutdown(cancel_futures=True)


@dataclass(frozen=True, eq=False)
class Batch:
    calibration: Calibration
    entries: Entries
    means: NDArray  # of the population: draws x persons x traits
    first_person: int
    rows: NDArray  # which of the persons in `entries` and `means`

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
        return int(self.entries.block_testlet.max(initial=-1)) + 1

    def entry_grid(self) -> tuple[NDArray, NDArray]:
        """Persons x entries: indices into `entries`, and whether each is more than padding."""
        edges = self.entries.block_start[self.entries.person_start]
        grid = edges[self.rows, None] + np.arange(self._most_entries)
        real = grid < edges[self.rows + 1, None]
        return np.where(real, grid, 0), real

    def at_centre(self, sets: int = 1) -> NDArray:
        return np.full((len(self), sets), self.calibration.centre)

    def prior(self, draws: NDArray, uncorrelated: bool = False) -> Normals:
        """Each person's population under each of `draws` (persons x sets)."""
        spreads = self.calibration.spreads[uncorrelated][draws, self.calibration.pattern[self.persons, None]]
        return replace(spreads, mean=self.means[draws, self.rows[:, None], :, None])

    def log_prior(self, prior: Normals, traits: NDArray) -> NDArray:
        beyond = population.log_density_over_normal(self.calibration.model, traits[..., -1, :])
        return prior.log_density(traits) + beyond

    def weigh(
        self,
        draws: NDArray,
        traits: NDArray,
        log_weight: NDArray,
        noise: NDArray,
        *,
        classify: bool = False,
        keep: bool = False,
        newton: bool = False,
    ) -> Weights:
        """`log_weight` plus the log likelihood, and whatever else is asked; see `kernel.weigh`."""
        groups, rapid = (*draws.shape, traits.shape[-1] // LANES), len(self.calibration.model.behaviours)
        entries = self._most_entries if classify and rapid else 0
        shapes = (*groups, entries, rapid), (*groups, 2), (len(self) * newton, 2, traits.shape[2], LANES)
        traits, noise, log_weight = map(plain, (traits, noise, log_weight))
        out = Weights(log_weight, *(np.zeros(shape, np.float32) for shape in shapes))
        draws, work = plain(draws, np.intp), kernel.work_arrays(entries, rapid, self.testlets)
        kernel.weigh(self.entries, self.calibration.tables, self.rows, draws, traits, noise, keep, out, work)
        return out

    @property
    def _most_entries(self) -> int:
        return int(np.diff(self.entries.block_start[self.entries.person_start]).max())
