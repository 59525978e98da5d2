"""JAGS code from the templates in jags_models/."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2
import numpy as np
from numpy.typing import NDArray

import irt_rg
from irt_rg.engines.jags.data import Arrays, jags_data
from irt_rg.engines.jags.forms import centres_lambda, follows_ridge, shifted_parameters, sums_out
from irt_rg.model.behaviours import WIDEST
from irt_rg.model.parameters import CORRELATIONS, parameters
from irt_rg.model.specification import Model
from irt_rg.model.times import FAST_TAIL

_PACKAGE = Path(irt_rg.__file__).parent
TEMPLATE_FOLDERS = (_PACKAGE / "jags_models", _PACKAGE.parents[1] / "jags_models")  # a wheel, a checkout


@dataclass(frozen=True, eq=False)
class Program:
    """What JAGS needs to compile a model."""

    code: str
    data: dict[str, NDArray]  # just what the code uses; NaN is missing
    stochastic: frozenset[str]  # the names left of a `~`


def render_model(model: Model) -> str:
    """The JAGS code of `model`. It holds no name from the user's data."""
    return _code(model, jags_data(model))


def render_program(model: Model) -> Program:
    data = jags_data(model)
    code = _code(model, data)
    statements = re.sub("#.*", "", code)
    words = set(re.findall(r"\w+", statements))
    used = {name: np.atleast_1d(value).astype(float) for name, value in data.items() if name in words}
    return Program(code, used, frozenset(re.findall(r"(\w+)(?:\[\w+\])? ~", statements)))


def _code(model: Model, data: Arrays) -> str:
    template = templates().get_template("model.jags.j2")
    return template.render(
        model=model,
        settings=model.settings,
        priors=model.priors,
        parameters=parameters(model),
        shifted=shifted_parameters(model),
        ridge=follows_ridge(model),
        sums_out=sums_out(model),
        centres_lambda=centres_lambda(model),
        data=data,
        title=_title(model),
    )


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATE_FOLDERS),
        extensions=["jinja2.ext.do"],
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"number": _number, "precision": lambda normal: _number(normal.scale**-2)}
    environment.globals |= {
        "fast_tail": f"{FAST_TAIL:g}",
        "total": _total,
        "correlations": CORRELATIONS,
        "widest": WIDEST,
    }
    return environment


def _number(value: float) -> str:
    """The value to 14 digits, in a form that JAGS reads: it wants a point before an exponent."""
    return re.sub(r"^(-?\d+)e", r"\1.0e", f"{value:.14g}")


def _total(*terms: str) -> str:
    """The sum of `terms`, without those that are absent or 0."""
    return " + ".join(term for term in terms if term and term != "0").replace("+ -", "- ") or "0"


def _title(model: Model) -> str:
    settings = model.settings
    by = "person and item" if settings.guessing == "both" else settings.guessing
    parts = {
        "partial credit": model.has_step.any(),
        f"{'heavy-tailed ' * bool(model.time_shape)}response times": settings.times,
        "testlet effects": bool(model.testlet_effects),
        f"rapid guessing by {by}": model.guesses,
        "rapid skips": model.has_skips,
        "quick solutions": model.has_quick_solutions,
        "random effects": bool(model.random_effects),
        "item features": bool(model.regressions),
        "covariates": bool(model.person_covariates or model.guess_covariates),
    }
    base = "a two-parameter logistic model" if settings.discrimination else "a Rasch model"
    present = ", ".join(part for part, exists in parts.items() if exists)
    return f"{base} with {present}" if present else base
