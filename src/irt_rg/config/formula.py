"""What can be known of a formula without a formula library."""

import re

from irt_rg.config.model import FEATURE_SETTINGS, ModelSettings

FEATURE_KEYS = tuple(features for features, _ in FEATURE_SETTINGS.values())
CONTRASTS = ("treatment", "sum", "helmert", "diff", "poly")

_WORDS = {"True", "False", *(f"contr.{name}" for name in CONTRASTS)}
_NAME = re.compile(r"""`([^`]*)`|"[^"]*"|'[^']*'|(?<![\w.])([^\W\d][\w.]*+)(?!\s*(?:\(|=[^=]))""")
_GROUPING = re.compile(r"(^|~|\+)\s*\(\s*1\s*\|\s*(?:`([^`]*)`|([^\W\d][\w.]*))\s*\)\s*(?=$|[+-])")


def is_formula(features: str | None) -> bool:
    return features is not None and features.lstrip().startswith("~")


def formula_columns(formula: str | None) -> list[str]:
    """The columns that `formula` names: every name but those of functions and their arguments."""
    names = (quoted or bare for quoted, bare in _NAME.findall(formula or ""))
    return list(dict.fromkeys(name for name in names if name and name not in _WORDS))


def grouping_columns(formula: str | None) -> list[str]:
    """The columns of the random effects, `(1|column)`, in `formula`."""
    return list(dict.fromkeys(quoted or bare for _, quoted, bare in _GROUPING.findall(formula or "")))


def fixed_part(formula: str) -> str:
    """`formula` without its random effects."""
    return _GROUPING.sub(lambda found: "" if found[1] == "+" else f"{found[1]} 1 ", formula)


def item_formula_columns(settings: ModelSettings) -> list[str]:
    """The columns that the formulas for item parameters name."""
    formulas = (getattr(settings, key) for key in FEATURE_KEYS)
    return formula_columns(" + ".join(filter(is_formula, formulas)))
