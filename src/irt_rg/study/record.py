"""What is kept of one fit, and its form as bytes: plain arrays, so that nothing is ever unpickled."""

import io
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

CONVERGED, NOT_CONVERGED, FAILED = "converged", "not converged", "failed"


@dataclass(frozen=True, eq=False)
class Record:
    facts: dict[str, Any]  # the fit's row of fits.csv
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # estimates, persons, guesses

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {name: _as_records(table) for name, table in self.tables.items()}
        buffer = io.BytesIO()
        np.savez_compressed(buffer, facts=np.array(json.dumps(self.facts)), **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Record":
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            tables = {name: pd.DataFrame(arrays[name]) for name in arrays if name != "facts"}
            return cls(json.loads(arrays["facts"].item()), tables)


def _as_records(table: pd.DataFrame) -> NDArray:
    columns = [
        column.to_numpy() if pd.api.types.is_numeric_dtype(column) else np.array(column.tolist(), str)
        for _, column in table.items()
    ]
    return np.rec.fromarrays(columns, names=list(table.columns))
