"""The look of every figure, and the ways to save one.

Build and save a figure inside `figure_style()`, which keeps users' text from being read as mathtext:

    with figure_style():
        figure = new_figure(6, 4)
        figure.subplots().plot(x, y, color=BLUE)
        save_figure(figure, folder / "name")  # name.png and name.pdf
"""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

import matplotlib.style
from matplotlib import font_manager
from matplotlib.figure import Figure

# The Okabe-Ito colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PURPLE, SKY, AMBER = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#E69F00"
GREY, LIGHT_GREY = "#666666", "#D5D9DD"

CJK_FONTS = (
    "Noto Sans CJK JP",
    "Source Han Sans",
    "Hiragino Sans",
    "PingFang SC",
    "Yu Gothic",
    "Microsoft YaHei",
    "Malgun Gothic",
    "IPAexGothic",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
    "Noto Serif CJK JP",
)

STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={[BLUE, ORANGE, GREEN, PURPLE, SKY, AMBER]})",
    "grid.color": "#E8EAED",
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.3,
    "savefig.dpi": 150,
    "svg.fonttype": "none",  # real text, which a browser sets in its own fonts
    "svg.hashsalt": "irt-rg",  # the same figure gives the same file
}


@contextmanager
def figure_style() -> Iterator[None]:
    """Our style in place of the user's own settings, which come back afterwards."""
    with matplotlib.style.context(["default", STYLE | {"font.family": _fonts()}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # see `undrawable`
        yield


def new_figure(width: float, height: float) -> Figure:
    """A figure, sized in inches, that lays itself out and that pyplot does not know of."""
    return Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Figure, stem: Path, formats: Sequence[str] = ("png", "pdf")) -> list[Path]:
    """Write `stem` with each of the extensions. The stem is ours, never a user's text."""
    paths = [stem.with_name(f"{stem.name}.{extension}") for extension in formats]
    with figure_style():
        _fix_layout(figure)
        for path in paths:
            figure.savefig(path, metadata={"CreationDate": None} if path.suffix == ".pdf" else None)
    return paths


def svg_text(figure: Figure) -> str:
    buffer = io.StringIO()
    with figure_style():
        _fix_layout(figure)
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return buffer.getvalue()


def short_label(text: str, width: int = 24) -> str:
    """`text` on one line, cut in the middle to a `text_width` of about `width`."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    room = int(width * len(text) / max(text_width(text), 1))
    return text if len(text) <= room else f"{text[: (room - 1) // 2]}…{text[-(room // 2) :]}"


def text_width(text: str) -> int:
    """In Latin letters; a CJK one counts as two."""
    return len(text) + sum(east_asian_width(letter) in "WF" for letter in text)


def undrawable(texts: Sequence[str]) -> str:
    """The letters of `texts` that no installed font has, and that a PNG or PDF shows as boxes."""
    letters = {letter for text in texts for letter in text if letter.isprintable() and not letter.isascii()}
    for family in _fonts():
        if letters:
            font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
            letters = {letter for letter in letters if not font.get_char_index(ord(letter))}
    return "".join(sorted(letters))


def _fix_layout(figure: Figure) -> None:
    """Lay the figure out once. While it has a layout engine, every save draws it twice."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


@cache
def _fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *[name for name in CJK_FONTS if name in installed][:2]]
