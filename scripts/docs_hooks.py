"""What MkDocs needs to build the site from pages that are written to be read in the repository too."""

import html
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
FROM_ROOT = {"index.md": "README.md", "changelog.md": "CHANGELOG.md", "contributing.md": "CONTRIBUTING.md"}
FORMULA = re.compile(r'<(span|div) class="arithmatex">\s*\\[(\[](.*?)\\[)\]]\s*</\1>', re.DOTALL)


def on_config(config):
    """A page that the navigation does not list joins the reference."""
    listed = re.findall(r"[\w-]+\.md", str(config.nav))
    reference = next(entry["Reference"] for entry in config.nav if "Reference" in entry)
    reference += sorted(page.name for page in (ROOT / "docs").glob("*.md") if page.name not in listed)


def on_files(files, config):
    for page, source in FROM_ROOT.items():
        files.append(File.generated(config, page, content=(ROOT / source).read_text(encoding="utf-8")))
    files.append(File.generated(config, "LICENSE", content=(ROOT / "LICENSE").read_bytes()))


def on_page_markdown(markdown, **_):
    """The site has no folder docs/, and none of the repository's other files."""
    for page, source in FROM_ROOT.items():
        markdown = re.sub(rf"\]\((\.\./)?{source}", f"]({page}", markdown)
    markdown = re.sub(
        r"`[^`\n]+`", lambda code: code[0].replace("\\|", "|"), markdown
    )  # GitHub's escape in tables
    return re.sub(r"\[([^\]]+)\]\(\.\./[^)]+\)", r"\1", markdown.replace("](docs/", "]("))


def on_page_content(content, **_):
    """Formulas become MathML, which browsers typeset with no script and no network."""
    return FORMULA.sub(_typeset, content)


def _typeset(found):
    latex = html.unescape(found[2]).replace("{aligned}", "{align*}")  # latex2mathml knows only the second
    latex = re.sub(r"(\\(?:log|exp)) (?=[\w\\])", r"\1\\,", latex)  # and puts no space after a function
    return convert(latex, display="block" if found[1] == "div" else "inline")
