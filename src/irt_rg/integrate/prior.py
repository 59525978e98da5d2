"""The population distribution of the traits, for many draws at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, digamma, polygamma

from irt_rg.config.priors import BetaPrior
from irt_rg.integrate.tables import trait_names
from irt_rg.model.likelihood import LOG_SQRT_2PI, softplus
from irt_rg.model.population import trait_covariance
from irt_rg.model.specification import Model, Values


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


class TraitPrior:
    """`model.population` as a normal regression. A Beta prior on a person's pi is a correction to it."""

    def __init__(self, model: Model, draws: Values) -> None:
        self.names = names = trait_names(model)
        n_draws, joint = len(draws["b"]), len(model.traits)
        by_person = model.settings.guessing == "person"
        self.beta = model.priors.pi.beta if by_person and isinstance(model.priors.pi, BetaPrior) else None

        covariance = np.zeros((n_draws, len(names), len(names)))
        for s in range(n_draws):
            covariance[s, :joint, :joint] = trait_covariance(model, {k: v[s] for k, v in draws.items()})
        self._intercept = np.zeros((n_draws, len(names)))
        self._terms: list[tuple[int, NDArray, NDArray]] = []  # trait, persons x columns, draws x columns
        if model.person_covariates:
            matrix = model.person_covariates.matrix
            self._terms += [(k, matrix, draws[f"effect_{n}"]) for k, n in enumerate(names) if n != "zeta"]
        if self.beta:
            self._intercept[:, -1] = digamma(self.beta[0]) - digamma(self.beta[1])
            covariance[:, -1, -1] = polygamma(1, self.beta).sum()
        elif by_person:
            self._intercept[:, -1], covariance[:, -1, -1] = draws["mu_pi"], draws["sd_pi"] ** 2
            if model.guess_covariates:
                self._terms.append((joint, model.guess_covariates.between, draws["delta"]))
        self._normals = Normals.from_moments(self._intercept[..., None], covariance)

    def normals(self, persons: NDArray, draws: NDArray) -> Normals:
        """The distribution of each of `persons` under each of `draws` (persons x sets)."""
        normals = self._normals[draws]
        for trait, design, coefficients in self._terms:
            normals.mean[..., trait, 0] += np.einsum("pc,psc->ps", design[persons], coefficients[draws])
        return normals

    def log_density(self, normals: Normals, points: NDArray) -> NDArray:
        if not self.beta:
            return normals.log_density(points)
        (guessing, solving), zeta = self.beta, points[..., -1, :]
        others = Normals(
            normals.mean[..., :-1, :], normals.root[..., :-1, :-1], normals.inverse_root[..., :-1, :-1]
        )
        logit_beta = guessing * zeta - (guessing + solving) * softplus(zeta) - float(betaln(*self.beta))
        return others.log_density(points[..., :-1, :]) + logit_beta
