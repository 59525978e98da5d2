"""Formulas, checked against a list of what is allowed before anything in them is evaluated."""

import ast
import re
import warnings
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from irt_rg.errors import InputError
from irt_rg.text import listing, quoted

FUNCTIONS = ("C", "I", "center", "scale", "poly", "log", "log2", "log10", "exp")
CONTRASTS = ("treatment", "sum", "helmert", "diff", "poly")
MAX_POWER = 6

_SYNTAX = (
    *(ast.Expression, ast.Load, ast.Name, ast.Constant, ast.Call, ast.keyword, ast.Attribute),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.UnaryOp, ast.USub, ast.UAdd),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)


def evaluate(formula: str, setting: str, table: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """The columns of `formula` for `table`, with categories and `scale` and the like as in `reference`."""
    parsed = parse(formula, setting)
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", category=_mismatch_warning())
            matrix = parsed.get_model_matrix(reference, context={}, na_action="ignore", output="numpy")
            spec = matrix.model_spec
            if table is not reference:
                matrix = spec.get_model_matrix(table, context={})
            values = np.asarray(matrix, float)
    except Exception as error:  # formulaic passes on whatever a transform raises
        raise InputError(f"`{setting}`: {quoted(formula)} cannot be computed: {_first_line(error)}") from None
    return pd.DataFrame(values, columns=[_tidy(name) for name in spec.column_names], copy=False)


@cache
def parse(formula: str, setting: str) -> Any:
    from formulaic import Formula, SimpleFormula

    # The parser itself multiplies out (a + b)**n, before any check of ours could look.
    for power in re.findall(r"(?:\*\*|\^)[\s(]*([0-9]+)", formula):
        if len(power) > 1 or int(power) > MAX_POWER:
            raise InputError(f"`{setting}`: powers in a formula go up to {MAX_POWER}.")
    try:
        parsed = Formula(formula)
    except Exception as error:  # a syntax error of the formula, or of Python within it
        raise InputError(f"`{setting}`: {quoted(formula)} is not a formula: {_first_line(error)}") from None
    if not isinstance(parsed, SimpleFormula):
        raise InputError(
            f"`{setting}`: a formula has one side and one part, as in `~ a + b`, not {quoted(formula)}."
        )
    for factor in {factor for term in parsed for factor in term.factors}:
        if factor.eval_method.value == "python" and not _is_allowed(factor.expr):
            raise InputError(
                f"`{setting}`: {quoted(factor.expr)} is not allowed in a formula. It may hold columns, "
                f"numbers, arithmetic, comparisons and the functions {listing(FUNCTIONS, len(FUNCTIONS))}."
            )
    return parsed


def _is_allowed(expression: str) -> bool:
    from formulaic.utils.code import sanitize_variable_names

    try:
        tree = ast.parse(sanitize_variable_names(expression, {}, {}), mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        return False
    return all(isinstance(node, _SYNTAX) and _is_harmless(node) for node in ast.walk(tree))


def _is_harmless(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(value=ast.Name(id="contr"), attr=contrast):
            return contrast in CONTRASTS
        case ast.Attribute():
            return False
        case ast.Call(func=ast.Name(id="poly"), args=[_, *rest], keywords=keywords):
            return all(map(_is_small, [*rest, *(keyword.value for keyword in keywords)]))
        case ast.Call(func=function):
            return isinstance(function, ast.Attribute) or getattr(function, "id", "") in FUNCTIONS
        case ast.BinOp(op=ast.Pow(), left=base, right=power):
            return _is_small(power) and not any(isinstance(inner, ast.Pow) for inner in ast.walk(base))
        case ast.BinOp(left=left, right=right):
            return not any(isinstance(getattr(side, "value", None), str | bytes) for side in (left, right))
    return True


def _is_small(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float) and node.value <= MAX_POWER


def _mismatch_warning() -> type[Warning]:
    from formulaic.errors import DataMismatchWarning

    return DataMismatchWarning


def _tidy(name: str) -> str:
    """Names that do not depend on whether a file spelled a level 1 or 1.0."""
    return "intercept" if name == "Intercept" else re.sub(r"(?<=[0-9])\.0\]", "]", name)


def _first_line(error: Exception) -> str:
    return str(error).strip().split("\n")[0]
