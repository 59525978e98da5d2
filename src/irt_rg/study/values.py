"""Turn a study's value, however it was given, into an entry for each label; and the seeds of the draws."""

import hashlib
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.study import choose
from irt_rg.config.study_design import Distribution, Value
from irt_rg.errors import InputError

OTHERS = "others"


@dataclass(frozen=True)
class Seeds:
    """Random streams that depend on names alone, and never on the order in which work is done.

    Each purpose has its own, so that a change to one part of a design leaves the others' draws alone.
    """

    path: tuple[int | str, ...]

    def number(self, *purpose: str) -> int:
        digest = hashlib.sha256(json.dumps([*self.path, *purpose]).encode()).digest()
        return int.from_bytes(digest[:6])  # small enough to survive a spreadsheet

    def stream(self, *purpose: str) -> np.random.Generator:
        return np.random.default_rng(self.number(*purpose))

    def for_user(self, purpose: str) -> np.random.Generator:
        """A user's function may draw from the global generators instead, so they are seeded too."""
        random.seed(number := self.number(purpose, "global"))
        np.random.seed(number % 2**32)  # noqa: NPY002
        return self.stream(purpose)


def expand(
    setting: str,
    value: Value,
    labels: Sequence[str],
    rng: np.random.Generator,
    parents: Sequence[str] | None = None,
) -> NDArray:
    """An entry for each label. A value by label may name its parent instead: an item's testlet, say."""
    if isinstance(value, Distribution):
        return _draw(value, len(labels), rng)
    if isinstance(value, dict):
        return _entries(_look_up(setting, value, labels, parents or labels))
    if not isinstance(value, tuple):
        return np.full(len(labels), value, float)
    if len(value) != len(labels):
        listed = f" ({_few(labels)})" if any(labels) else ""
        raise InputError(
            f"`{setting}` lists {len(value)} values where {len(labels)} are needed{listed}. "
            "To repeat a list, write {cycle: [...]}."
        )
    return _entries(value)


def _draw(distribution: Distribution, count: int, rng: np.random.Generator) -> NDArray:
    if normal := distribution.normal:
        return rng.normal(normal.mean, normal.scale, count)
    if log := distribution.lognormal:
        return rng.lognormal(log.mean, log.scale, count)
    if distribution.uniform:
        return rng.uniform(*distribution.uniform, count)
    if distribution.beta:
        return rng.beta(*distribution.beta, count)
    if clusters := distribution.clusters:
        return np.char.add("c", (np.arange(count) * clusters.count // count + 1).astype(str))
    if distribution.choice:
        return rng.choice(_entries(distribution.choice), count)
    return np.resize(_entries(distribution.cycle or ()), count)


def _entries(entries: Sequence[float | str]) -> NDArray:
    if any(isinstance(entry, str) for entry in entries):
        return np.array([entry if isinstance(entry, str) else f"{entry:g}" for entry in entries])
    return np.array(entries, float)


def _look_up(
    setting: str, by_label: dict[str, float | str], labels: Sequence[str], parents: Sequence[str]
) -> list[float | str]:
    known = [name for name in dict.fromkeys([*parents, *labels, OTHERS]) if name]
    by_label = {choose(name, known, f"`{setting}` has the unknown label"): v for name, v in by_label.items()}
    entries = [
        by_label.get(label, by_label.get(parent, by_label.get(OTHERS)))
        for label, parent in zip(labels, parents, strict=True)
    ]
    if lacking := [label for label, entry in zip(labels, entries, strict=True) if entry is None]:
        raise InputError(f"`{setting}` has no value for {_few(lacking)}. Name them, or give `{OTHERS}`.")
    return [entry for entry in entries if entry is not None]


def _few(labels: Sequence[str], most: int = 12) -> str:
    distinct = list(dict.fromkeys(labels))
    return ", ".join(distinct[:most]) + (", ..." if len(distinct) > most else "")
