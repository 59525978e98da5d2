"""Names and codes: text, whatever type YAML or Python gave them."""

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real
from os import PathLike, fspath
from typing import Annotated, Any

from pydantic import BeforeValidator


def as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Real):
        return str(value)
    if isinstance(value, PathLike):
        return fspath(value)
    return value.strip() if isinstance(value, str) else value


def _as_list(value: Any) -> Any:
    if value is None:
        return ()
    return (value,) if isinstance(value, str | Real) else value


Text = Annotated[str, BeforeValidator(as_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]


def fold(name: str) -> str:
    """A name without the differences that people do not see or mean: letter case, spacing, Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def listing(names: Iterable[object], limit: int = 6) -> str:
    """The first few names, for a message."""
    names = list(names)
    shown = ", ".join(quoted(name) for name in names[:limit])
    return shown + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def quoted(name: object) -> str:
    """A user's text in a message: short, and with no control character to act on a terminal."""
    text = str(name)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of `known`, with a space before it; or nothing."""
    spelling = {fold(candidate): candidate for candidate in known}
    near = get_close_matches(fold(name), spelling, n=1)
    return f" Did you mean {quoted(spelling[near[0]])}?" if near else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
