"""One JAGS chain, through pyjags."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irt_rg.engines import ChainStarter
from irt_rg.engines.jags.nodes import RNG_NAME, initial_nodes, monitored_nodes, shared_form
from irt_rg.engines.jags.render import Program, render_program
from irt_rg.errors import RunError
from irt_rg.model.specification import Model, Values

# JAGS does not give out the widths of its slice samplers, so a restored chain tunes them anew.
RETUNING_ITERATIONS = 75


def prepare(model: Model) -> ChainStarter:
    if not find_spec("pyjags"):
        raise RunError(
            "The JAGS engine needs the package pyjags, which is not installed (it has no Windows build). "
            "Run `pip install pyjags`, or fit the same model with `--engine native`."
        )
    return partial(JagsChain, model, render_program(model))


class JagsChain:
    """Compiled at its first iteration, so that a chain that is restored at once is compiled only once."""

    def __init__(self, model: Model, program: Program, seed: np.random.SeedSequence, burn_in: int) -> None:
        self._model = model
        self._program = program
        self._start = initial_nodes(model, program, seed)
        self._tuning_owed = 0

    def burn_in(self, iterations: int) -> None:
        with _jags_errors():
            self._update(iterations)
        self._tuning_owed -= iterations

    def advance(self, iterations: int) -> Values:
        names = monitored_nodes(self._model)
        with _jags_errors():
            console = self._console
            if console.isAdapting():  # adaptive updates do not keep the posterior, so none is kept
                self._update(self._tuning_owed)
                console.adaptOff()
            console.setMonitors(names, 1, "trace")
            self._update(iterations)
            traces = console.dumpMonitors("trace", False)
            for name in names:
                console.clearMonitor(name, "trace")
        return shared_form(self._model, traces)

    def save(self) -> dict[str, NDArray]:
        from pyjags.console import DUMP_PARAMETERS

        with _jags_errors():
            state = self._console.dumpState(DUMP_PARAMETERS, 1)
        return {name: values for name, values in state.items() if name != ".RNG.name"}

    def restore(self, state: dict[str, NDArray]) -> None:
        self._start = dict(state)
        self._tuning_owed = RETUNING_ITERATIONS
        self.__dict__.pop("_console", None)

    def statistics(self) -> dict[str, int]:
        return {}

    @cached_property
    def _console(self) -> Any:
        """JAGS's own console: pyjags's wrappers run for seconds on end, and cannot end adaptation."""
        import pyjags

        data = _masked(self._program.data)
        init = _masked(self._start) | {".RNG.name": RNG_NAME}
        return pyjags.Model(self._program.code, data, init, chains=1, adapt=0, progress_bar=False).console

    def _update(self, iterations: int) -> None:
        for _ in range(iterations):  # one at a time, as Python sees Ctrl-C only between calls
            self._console.update(1)


def _masked(arrays: dict[str, NDArray]) -> dict[str, Any]:
    """pyjags reads missing values only from masked arrays."""
    return {name: np.ma.masked_invalid(values) for name, values in arrays.items()}


@contextmanager
def _jags_errors() -> Iterator[None]:
    """JAGS speaks of nodes, which mean nothing to a user; its words stay in the exception's cause."""
    from pyjags.console import JagsError

    try:
        yield
    except JagsError as error:
        raise RunError(
            "JAGS could not sample this model: it met a value that the data or the priors rule out. "
            "Look for extreme settings under `model.priors` and for features or covariates on a very "
            "large scale, or fit the same model with `--engine native`."
        ) from error
