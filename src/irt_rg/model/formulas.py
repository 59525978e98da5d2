"""Formulas, checked against a list of what is allowed before anything in them is evaluated."""

import ast
import math
import re
import warnings
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from irt_rg.config.formula import CONTRASTS, formula_columns
from irt_rg.data.limits import require_memory
from irt_rg.errors import InputError
from irt_rg.text import listing, quoted

FUNCTIONS = ("C", "I", "center", "scale", "poly", "log", "log2", "log10", "exp")
MAX_POWER = 6
MAX_TERMS = 5_000

_QUOTED = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'""")
_SYNTAX = (
    *(ast.Expression, ast.Load, ast.Name, ast.Constant, ast.Call, ast.keyword, ast.Attribute),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.UnaryOp, ast.USub, ast.UAdd),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)


def evaluate(formula: str, setting: str, table: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """The columns of `formula` for `table`, with categories and `scale` and the like as in `reference`."""
    parsed = parse(formula, setting)
    width = sum(math.prod(_width(factor.expr, reference) for factor in term.factors) for term in parsed)
    if width > MAX_TERMS:
        raise InputError(
            f"`{setting}`: with its categories the formula has about {width:,} columns, and the limit is "
            f"{MAX_TERMS:,}. A column of many categories is better taken as a random effect: `(1|column)`."
        )
    require_memory(24 * width * max(len(table), len(reference)), f"`{setting}`: coding {width:,} columns")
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
    from formulaic.parser import DefaultFormulaParser

    if re.search(r"\([^()]*\|", _QUOTED.sub("", formula)):
        raise InputError(
            f"`{setting}`: a random effect is a term of its own with one column, as in `~ x + (1|school)`. "
            "For classes within schools, give each class its own name and write `(1|school) + (1|class)`."
        )
    # R names a contrast, where formulaic calls it.
    bare = rf"({_QUOTED.pattern})|\bcontr\.(?:{'|'.join(CONTRASTS)})\b(?!\s*\()"
    called = re.sub(bare, lambda found: found[1] or f"{found[0]}()", formula)
    try:
        terms = _count_terms(DefaultFormulaParser().get_ast(called))
        parsed = Formula(called) if terms <= MAX_TERMS else None
    except Exception as error:  # a syntax error of the formula, or of Python within it
        raise InputError(f"`{setting}`: {quoted(formula)} is not a formula: {_first_line(error)}") from None
    if parsed is None:
        raise InputError(
            f"`{setting}`: the formula expands to more than {MAX_TERMS:,} terms. Name fewer interactions."
        )
    if not isinstance(parsed, SimpleFormula):
        raise InputError(
            f"`{setting}`: a formula has one side and one part, as in `~ a + b`, not {quoted(formula)}."
        )
    if any(len(term.factors) > MAX_POWER for term in parsed):  # coding one takes time exponential in its size
        raise InputError(f"`{setting}`: an interaction joins at most {MAX_POWER} columns.")
    for factor in {factor for term in parsed for factor in term.factors}:
        if factor.eval_method.value == "python" and not _is_allowed(factor.expr):
            raise InputError(
                f"`{setting}`: {quoted(factor.expr)} is not allowed in a formula. It may hold columns, "
                f"numbers, arithmetic, comparisons and the functions {listing(FUNCTIONS, len(FUNCTIONS))}."
            )
    return parsed


def _count_terms(node: Any) -> int:
    """How many terms the parser would write out, before it drops repeats; at most one above the limit."""
    if not getattr(node, "args", None):
        return 1
    counts = [_count_terms(argument) for argument in node.args]
    match node.operator.symbol:
        case "*":
            count = sum(counts) + math.prod(counts)
        case ":":
            count = math.prod(counts)
        case "**" | "^":
            power = str(getattr(node.args[1], "token", ""))
            if power not in map(str, range(1, MAX_POWER + 1)):
                raise ValueError(f"powers in a formula go up to {MAX_POWER}, in whole numbers.")
            count = counts[0] ** int(power)
        case _:
            count = sum(counts)
    return min(max(count, *counts), MAX_TERMS + 1)


def _width(factor: str, table: pd.DataFrame) -> int:
    """An upper bound on the columns that one factor of a term is coded in."""
    if factor in table:
        return table[factor].nunique() if table[factor].dtype == "category" else 1
    columns = [table[name] for name in formula_columns(factor) if name in table]
    if re.search("[<>]|[=!]=", _QUOTED.sub("", factor)):
        return 2
    if re.search(r"\bC\s*\(", factor) or any(column.dtype == "category" for column in columns):
        return math.prod(column.nunique() for column in columns)
    return MAX_POWER if "poly" in factor else 1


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
