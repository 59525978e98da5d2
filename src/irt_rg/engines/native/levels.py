"""A move along the directions that the likelihood cannot see.

Adding one amount to every ability and every difficulty changes no probability, and likewise for speeds, for
each testlet's effects and for the logit of guessing. Only the priors hold these levels, so trajectories
cross them slowly. Here each is drawn afresh from the persons' prior, and the items' priors accept or refuse.
"""

import math

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines.native.target import Target, Walker
from irt_rg.engines.native.translate import trait_factor

_OPPOSITE = {"theta": ("b", "gamma"), "tau": ("beta", "lambda")}


class LevelShift:
    """Levels are the traits', then each testlet effect's."""

    def __init__(self, target: Target) -> None:
        self._target = target
        model, hierarchy = target.model, target.hierarchy
        runs = hierarchy.runs
        self._n_traits = len(model.traits)
        self._members = [runs[trait] for trait in model.traits]
        self._trait_of = list(range(self._n_traits))
        self._log_sds: list[int] = []
        item_moves: list[dict[int, float]] = []  # for each level: place -> its move for a unit shift
        testlet_moves: list[dict[int, float]] = []
        for k, trait in enumerate(model.traits):
            if trait == "zeta":
                item_moves.append(dict.fromkeys([*runs["pi"].all(), runs["mu_pi"].start], -1.0))
                continue
            family, effect = _OPPOSITE[trait]
            item_moves.append(dict.fromkeys(runs[family].all(), 1.0) | self._intercept_moves(family))
            for column, testlet in enumerate(hierarchy.in_testlet.get(effect, [])):
                self._members.append(testlet.run)
                self._trait_of.append(k)
                self._log_sds.append(runs[f"var_{effect}"].start + column)
                testlet_moves.append(dict.fromkeys(self._testlet_places(family, effect, column), 1.0))
        moves = item_moves + testlet_moves
        self._places = np.array(sorted({place for move in moves for place in move}), np.intp)
        self._moves = np.array([[move.get(place, 0.0) for move in moves] for place in self._places])
        self._is_free = np.array([self._absorbs(level) for level in range(len(moves))])
        self._sizes = np.array([max(run.size, 1) for run in self._members])
        self._deviations = [target.position_of(run) for run in self._members]

    def __call__(self, walker: Walker, rng: np.random.Generator) -> None:
        runs, current, n_traits = self._target.hierarchy.runs, walker.current, self._n_traits
        log_sds = np.append(current.values[runs["trait_sd"].slice], current.values[self._log_sds])
        errors = np.exp(log_sds) / np.sqrt(self._sizes)
        old = (
            np.array([current.state.deviations[part].sum() for part in self._deviations])
            / self._sizes
            / errors
        )
        new = np.where(self._is_free, rng.standard_normal(len(old)), old)
        shift = (new - old) * errors
        # A trait's shift carries over to the traits that are regressed on it.
        carry = trait_factor(np.zeros(n_traits), current.values[runs["trait_slope"].slice])
        shift[:n_traits] = carry @ shift[:n_traits]

        values = walker.propose_values()
        values[self._places] += self._moves @ shift
        for level, (run, trait) in enumerate(zip(self._members, self._trait_of, strict=True)):
            values[run.slice] += np.float32(shift[level] + (shift[trait] if level >= n_traits else 0.0))
        walker.relink(walker.proposal)
        log_ratio = walker.proposal.log_prior - current.log_prior + 0.5 * (new @ new - old @ old)
        if rng.random() < math.exp(min(log_ratio, 0.0)):
            walker.proposal.log_likelihood = current.log_likelihood
            walker.accept()

    def _testlet_places(self, family: str, effect: str, column: int) -> NDArray[np.intp]:
        testlets = self._target.model.testlet_effects[effect]
        columns = testlets.item_column if family == "b" else testlets.page_column
        return self._target.hierarchy.runs[family].at(np.flatnonzero(columns == column))

    def _intercept_moves(self, family: str) -> dict[int, float]:
        """The change in a regression's coefficients that raises every item by 1, where there is one."""
        regression = self._target.model.regressions.get(family)
        if regression is None:
            return {}
        hierarchy, name = self._target.hierarchy, regression.coefficients
        matrix = regression.design.matrix @ hierarchy.rotations[name]
        weights = np.linalg.lstsq(matrix, np.ones(len(matrix)))[0]
        spans_constant = np.allclose(matrix @ weights, 1, rtol=0, atol=1e-9)
        return dict(zip(hierarchy.runs[name].all(), weights, strict=True)) if spans_constant else {}

    def _absorbs(self, level: int) -> bool:
        """Whether the items can take up a shift: not so where features fix them."""
        model = self._target.model
        trait = self._trait_of[level]
        carried_to = model.traits[trait:] if level < self._n_traits else model.traits[trait : trait + 1]
        for family in (_OPPOSITE[name][0] for name in carried_to if name in _OPPOSITE):
            regression = model.regressions.get(family)
            is_fixed = regression and not regression.residual_sd
            if is_fixed and (level >= self._n_traits or not self._intercept_moves(family)):
                return False
        return self._members[level].size > 0
