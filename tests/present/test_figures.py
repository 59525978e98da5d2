import matplotlib
import pytest

from irt_rg.present import figures
from irt_rg.present.figures import (
    figure_style,
    new_figure,
    save_figure,
    short_label,
    svg_text,
    text_width,
    undrawable,
)


def test_text_is_never_mathtext_and_the_users_settings_come_back(tmp_path):
    with matplotlib.rc_context({"text.usetex": True}):
        with figure_style():
            figure = new_figure(3, 2)
            figure.subplots().set_title(r"$\nonsense{$ <b>")
        assert r"$\nonsense{$ &lt;b&gt;" in svg_text(figure)
        png, pdf = save_figure(figure, tmp_path / "a.b")
        assert matplotlib.rcParams["text.usetex"]
    assert (
        png.name == "a.b.png"
        and png.read_bytes().startswith(b"\x89PNG")
        and pdf.read_bytes().startswith(b"%PDF")
    )


@pytest.mark.filterwarnings("error")
def test_without_a_cjk_font_the_svg_keeps_its_text_and_the_letters_are_named(monkeypatch):
    monkeypatch.setattr(figures, "_fonts", lambda: ["DejaVu Sans"])
    with figure_style():
        figure = new_figure(3, 2)
        figure.subplots().set_title("読解")
    assert "読解" in svg_text(figure)
    assert set(undrawable(["読解 1", "é"])) == set("読解")


@pytest.mark.parametrize("name", ["a" * 50 + "7", "読解" * 20 + "7", "line\nbreak\x1b" * 9 + "7"])
def test_a_long_label_keeps_both_ends_on_one_line(name):
    label = short_label(name, 20)
    assert label[0] == name[0] and label[-1] == "7" and label.isprintable() and text_width(label) <= 20
    assert short_label("q1") == "q1"
