"""Random streams that depend on names alone, never on the order in which work is done."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Seeds:
    """A stream for each purpose, so that a change to one part of a design leaves the others' draws alone."""

    path: tuple[int | str, ...]

    def number(self, *purpose: str) -> int:
        digest = hashlib.sha256(json.dumps([*self.path, *purpose]).encode()).digest()
        return int.from_bytes(digest[:6])  # small enough to survive a spreadsheet

    def stream(self, *purpose: str) -> np.random.Generator:
        return np.random.default_rng(self.number(*purpose))
