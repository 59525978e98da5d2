"""Find a study's faults before any fit starts, by trying its first replication."""

from collections.abc import Iterator
from contextlib import contextmanager

from irt_rg.config.study import Study
from irt_rg.config.text import suggestion
from irt_rg.errors import InputError
from irt_rg.model.checks import check_model
from irt_rg.study.replication import generate
from irt_rg.study.truth import needed


def check_study(study: Study) -> list[str]:
    """Raise an InputError if a condition cannot be generated or a model not fitted; return warnings."""
    warnings: dict[str, str] = {}
    given, used = set[str](), set[str]()
    for condition, design in study.conditions.items():
        with _located(f"{study.source}, condition {condition}"):
            replication = generate(design, study.seed, condition, 1)
        given.update(design.truth)
        used.update(needed(replication.generator, design.truth))
        for label, fitted in study.models.items():
            where = f"condition {condition}, model {label}"
            with _located(f"{study.source}, {where}"):
                for warning in check_model(replication.model(fitted.settings)):
                    warnings.setdefault(warning, where)
    if unused := sorted(given - used):
        advice = suggestion(unused[0], used) or " Remove it, or change `generate` to a model that has it."
        raise InputError(f"{study.source}: no condition generates from `truth.{unused[0]}`.{advice}")
    return [f"In {where}: {warning}" for warning, where in warnings.items()]


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
