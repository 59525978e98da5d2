"""Limits on size, so that a job that cannot finish is refused at once."""

import psutil

from irt_rg.errors import InputError

MAX_FILE_BYTES = 4 * 10**9  # once unpacked
MAX_PERSONS = 5_000_000
MAX_LONG_ROWS = 100_000_000
MAX_COLUMNS = 200_000
MAX_ITEMS = 20_000
MAX_CELLS = 10**9  # persons x items

BYTES_PER_FILE_BYTE = 6  # the bytes, their text, and the parsed columns
BYTES_PER_ROW = 40  # what a row takes however short it is
BYTES_PER_CELL = 20  # a score and a time, each held twice while the persons are put in order


def size_text(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def require_memory(needed: float, job: str, smaller: str = "a sample of the persons") -> None:
    """Refuse `job`, a phrase such as "reading x.csv", unless `needed` bytes are free."""
    free = psutil.virtual_memory().available
    if needed > free:
        raise InputError(
            f"{job} needs about {size_text(needed)} of memory, and {size_text(free)} is free. "
            f"Use {smaller}, or a larger machine."
        )


def check_file_size(source: str, size: int, rows: int = 0, long: bool = False) -> None:
    needed = size * BYTES_PER_FILE_BYTE + rows * BYTES_PER_ROW
    if rows > (MAX_LONG_ROWS if long else 2 * MAX_PERSONS):  # every other row may be blank
        raise InputError(
            f"{source}: at least {rows:,} rows are over the limits of {MAX_PERSONS:,} persons, or "
            f"{MAX_LONG_ROWS:,} rows in a long file (`data.long`). Use a sample of the persons."
        )
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{source}: at least {size_text(size)} of data is over the limit of {size_text(MAX_FILE_BYTES)}, "
            f"and would need about {size_text(needed)} of memory. Keep only the columns that the model uses."
        )
    require_memory(needed, f"{source}: reading {size_text(size)}")


def check_data_size(source: str, persons: int, items: int) -> None:
    needed, shape = persons * items * BYTES_PER_CELL, f"{persons:,} persons x {items:,} items"
    if persons > MAX_PERSONS or items > MAX_ITEMS or persons * items > MAX_CELLS:
        raise InputError(
            f"{source}: {shape} is over the limits of {MAX_PERSONS:,} persons, {MAX_ITEMS:,} items and "
            f"{MAX_CELLS:,} cells, and would need about {size_text(needed)} of memory. "
            "Check that the person and item columns are the right ones, or use a sample."
        )
    require_memory(needed, f"{source}: holding {shape}")
