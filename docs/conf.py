"""Build the manual with Sphinx.

The pages are plain Markdown, so that a code host shows them well. What only Sphinx understands is
derived from them here: the navigation from the lists of index.md, a page of docstrings for each
name in api.md, and a copy of the changelog, which lies outside this folder.
"""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import ensemble_core

project = "ensemble_core"
release = ensemble_core.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
myst_heading_anchors = 4
smartquotes = False
maximum_signature_line_length = 400
toc_object_entries_show_parents = "hide"
autodoc_typehints = "none"
numpydoc_show_class_members = False

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_copy_source = False

DOCS = Path(__file__).resolve().parent
SECTION = re.compile(r"(?m)^(?=## )")
# A row of api.md: its names, and their module if the second cell is one.
ROW = re.compile(r"(?m)^(\| `[^|]+)(?=\| `(ensemble_core[\w.]*)` \||\|)")
NAME = re.compile(r"`(\w+)`")


def linked_reference(page: str) -> tuple[str, list[str]]:
    """Link each name in the first column of api.md's tables, and list them with their modules."""
    names: list[str] = []

    def link_row(row: re.Match[str]) -> str:
        module = row[2] or project
        names.extend(f"{module}.{name}" for name in NAME.findall(row[1]))
        return NAME.sub(rf"[`\1`](reference/{module}.\1.rst)", row[1])

    return ROW.sub(link_row, page), names


def own_members(cls: type) -> list[str]:
    """The public methods and properties that this package defines for a class."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith(project)]
    return sorted(
        {
            name
            for base in ours
            for name, member in vars(base).items()
            if (inspect.isroutine(member) or inspect.isdatadescriptor(member))
            and not re.fullmatch(r"_.*|set_\w+_request", name)
        }
    )


def reference_page(name: str) -> str:
    title, target = name.rpartition(".")[2], resolve_name(name)
    page = f"{title}\n{'=' * len(title)}\n\n"
    if not inspect.isclass(target):
        return f"{page}.. autofunction:: {name}\n"
    members = ", ".join(own_members(target))
    return f"{page}.. autoclass:: {name}\n" + (f"   :members: {members}\n" if members else "")


def write_reference(app: Any) -> None:
    folder = DOCS / "reference"
    folder.mkdir(exist_ok=True)
    _, names = linked_reference((DOCS / "api.md").read_text(encoding="utf-8"))
    pages = {folder / f"{name}.rst": reference_page(name) for name in names}
    for stale in set(folder.glob("*.rst")) - set(pages):
        stale.unlink()
    for path, text in pages.items():
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")


def copy_changelog(app: Any) -> None:
    text = (DOCS.parent / "CHANGELOG.md").read_text(encoding="utf-8")
    page = DOCS / "reference" / "CHANGELOG.md"
    page.write_text(text.replace("](docs/", "](../"), encoding="utf-8")


def toctree(pages: list[str], caption: str = "") -> str:
    options = [":hidden:", f":caption: {caption}"] if caption else [":hidden:"]
    return "\n".join(["", "```{toctree}", *options, "", *pages, "```", ""])


def add_navigation(app: Any, docname: str, source: list[str]) -> None:
    source[0] = source[0].replace("](../CHANGELOG.md", "](reference/CHANGELOG.md")
    if docname == "index":
        for section in SECTION.split(source[0])[1:]:
            pages = re.findall(r"(?m)^- \[.*?\]\(([\w/-]+)\.md\)", section)
            source[0] += toctree(pages, caption=section.splitlines()[0].removeprefix("## "))
    elif docname == "api":
        page, names = linked_reference(source[0])
        source[0] = page + toctree([f"reference/{name}" for name in names])


def setup(app: Any) -> None:
    from docutils import nodes  # here, so that the tests can read this file without Sphinx
    from docutils.transforms import Transform

    class PlainAttributes(Transform):
        """Keep ``classes_`` in a docstring as text, where reStructuredText would see a link."""

        default_priority = 100

        def apply(self) -> None:
            for link in list(self.document.findall(nodes.reference)):
                if "refname" in link and link.rawsource == f"{link.astext()}_":
                    link.parent.replace(link, nodes.Text(link.rawsource))

    app.add_transform(PlainAttributes)
    app.connect("builder-inited", write_reference)
    app.connect("builder-inited", copy_changelog)
    app.connect("source-read", add_navigation)
