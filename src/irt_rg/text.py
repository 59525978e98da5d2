"""Users' names and counts, as every layer compares them and quotes them in its errors."""

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches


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
