"""The meaning of one cell: blank, a code, or a number in either decimal convention."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from irt_rg.data.spreadsheet import NUMBER
from irt_rg.text import fold

BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "#null!", "."})
TRUTH = {"true": "1", "false": "0"}


def cell_text(value: object) -> str:
    """A cell of a frame as it would stand in a file; a whole number that pandas made a float loses its .0."""
    if isinstance(value, str):
        return value.strip()
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def is_blank(text: str) -> bool:
    return text.casefold() in BLANKS


def code(text: str) -> str:
    """A response in one spelling: `b` for `B`, and `1` for `1.0`, `1,0` or `TRUE`. Leading zeros stay."""
    folded = fold(text)
    whole = re.fullmatch(r"\+?(-?[0-9]+)([.,]0{1,2}|\.0+)?", folded)
    if whole:
        return whole[1]
    if re.fullmatch(r"-?[0-9](\.0+)?e[+-][0-9]{2}", folded):  # as NumPy and spreadsheets can write 1
        return cell_text(float(folded))
    return TRUTH.get(folded, folded)


def missing_codes(answers: set[str]) -> set[str]:
    """The codes that usually mean no answer: a dash, negative ones, 99, and 5 to 9 above a gap."""
    codes = {answer for answer in answers if re.fullmatch(r"-[0-9]*|9+[5-9]", answer)}
    digits = {int(answer) for answer in answers if re.fullmatch("[0-9]", answer)}
    gap = next(
        (low for low in range(3, 8) if not {low, low + 1} & digits and min(digits, default=0) < low), 9
    )
    return codes | {str(digit) for digit in digits if digit > gap} | ({"9"} if digits == {9} else set())


def to_number(text: str, decimal: str = ".") -> float | None:
    """The number that `text` spells, with or without separators of thousands; otherwise None."""
    if NUMBER.fullmatch(text) and (decimal == "." or "." not in text):
        return float(text)
    text = fold(text).replace("\N{MINUS SIGN}", "-")
    separator = "," if decimal == "." else r"\."
    grouped = re.fullmatch(
        rf"([+-]?[1-9][0-9]{{0,2}}(?:(?:{separator}|[\s'\u2019])[0-9]{{3}})+)([{decimal}][0-9]*)?", text
    )
    if grouped:
        text = re.sub(r"[^-0-9]", "", grouped[1]) + (grouped[2] or "")
    elif decimal == "," and "." in text:
        return None
    text = text.replace(decimal, ".")
    return float(text) if NUMBER.fullmatch(text) else None


def decimal_marks(texts: Iterable[str]) -> dict[str, str]:
    """The decimal marks that some of `texts` can be read with alone, each with such a text."""
    evidence: dict[str, str] = {}
    for text in texts:
        readable = [mark for mark in ".," if to_number(text, mark) is not None]
        if len(readable) == 1:
            evidence.setdefault(readable[0], text)
    return evidence
