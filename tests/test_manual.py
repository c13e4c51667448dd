"""The manual lists every public name and every page, its links hold, and its examples all run."""

import doctest
import importlib
import inspect
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import ensemble_core
from tests.common import PUBLIC_CLASSES

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
FENCE = re.compile(r"(?ms)^ *(```|~~~)(\S*)\n(.*?)^ *\1$")
NOT_PYTHON = {"sh", "text", "toml", "cython", "cpp"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return page.read_text(encoding="utf-8")


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", FENCE.sub("", read(page)))
    return [link for link in found if "://" not in link]


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", read(page)))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def offered(module):
    return {name for name in module.__all__ if not inspect.ismodule(getattr(module, name))}


def escapes(text):
    """The blocks of a page that may hold Python which the doctests do not run."""
    found = []
    for _, language, block in FENCE.findall(text):
        if language in NOT_PYTHON:
            continue
        parts = doctest.DocTestParser().parse(block)
        examples = [part for part in parts if isinstance(part, doctest.Example)]
        loose = any(part.strip() for part in parts if isinstance(part, str))
        if loose or not examples or any(doctest.SKIP in example.options for example in examples):
            found.append(block)
    return found


@pytest.fixture(scope="module")
def conf():
    pytest.importorskip("distributed")
    return runpy.run_path(str(DOCS / "conf.py"))


@pytest.fixture(scope="module")
def listed(conf):
    return conf["linked_reference"](read(DOCS / "api.md"))[1]


@pytest.fixture(scope="module")
def modules():
    pytest.importorskip("distributed")
    names = [found.name for found in pkgutil.iter_modules(ensemble_core.__path__)]
    return [importlib.import_module(f"ensemble_core.{n}") for n in names if not n.startswith("_")]


def test_each_module_declares_exactly_its_public_names(modules):
    for module in modules:
        # The functions of voting lie a layer below it.
        homes = module.__name__.removesuffix("voting")
        own = [
            name
            for name, value in vars(module).items()
            if getattr(value, "__module__", "").startswith(homes) and name[0] != "_"
        ]
        assert sorted(module.__all__) == sorted(own)


def test_the_top_level_offers_the_classes_of_voting_but_not_its_functions():
    voting = ensemble_core.voting
    classes = {name for name in voting.__all__ if inspect.isclass(getattr(voting, name))}
    assert set(voting.__all__) & offered(ensemble_core) == classes
    assert set(voting.__all__) & set(vars(ensemble_core)) == classes


def test_the_reference_lists_each_public_name_once(modules, listed):
    top = offered(ensemble_core)
    public = {f"ensemble_core.{name}" for name in top}
    for module in modules:
        public |= {f"{module.__name__}.{name}" for name in offered(module) - top}
    for library in ("xgboost", "lightgbm", "catboost"):
        module = getattr(ensemble_core.compat, library)
        own = offered(module) - offered(ensemble_core.compat)
        public |= {f"{module.__name__}.{name}" for name in own}
    assert sorted(listed) == sorted(public)


def test_everything_in_the_reference_has_a_docstring(conf, listed):
    bare = []
    for name in listed:
        target = pkgutil.resolve_name(name)
        if not target.__doc__:
            bare.append(name)
        for member in conf["own_members"](target) if inspect.isclass(target) else ():
            if not inspect.getdoc(getattr(target, member)):
                bare.append(f"{name}.{member}")
    assert not bare


@pytest.mark.parametrize(
    "cls", [*PUBLIC_CLASSES, ensemble_core.compat.Pool], ids=lambda cls: cls.__name__
)
def test_every_parameter_of_a_constructor_is_documented(cls):
    section = re.search(r"(?ms)^Parameters\n-+\n(.*?)(^[\w ]+\n-+$|\Z)", inspect.getdoc(cls))[1]
    headings = re.findall(r"(?m)^(\w[\w, ]*?)(?: : .*)?$", section)
    accepted = {*inspect.signature(cls).parameters} - {"kwargs"}
    assert sorted(name for each in headings for name in each.split(", ")) == sorted(accepted)
    table = cls._native_class._table.parameters if hasattr(cls, "_native_class") else {}
    aliases = " ".join(each.aliases for each in table.values() if each.meaning).split()
    assert [alias for alias in aliases if alias not in cls.__doc__] == []


def test_a_class_is_shown_with_the_methods_of_its_private_bases(conf):
    page = conf["reference_page"]("ensemble_core.VotingClassifier")
    assert {"fit", "from_fitted", "predict_proba", "weights_"} <= set(re.findall(r"\w+", page))


@pytest.mark.parametrize("contents", [ROOT / "README.md", DOCS / "index.md"], ids=lambda p: p.name)
def test_the_contents_list_every_page(contents):
    linked = {contents.parent / link for link in links(contents)}
    assert set(DOCS.glob("*.md")) - linked <= {DOCS / "index.md"}


@each_page
def test_links_lead_somewhere(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_no_example_escapes_the_doctests(page):
    assert not escapes(read(page))


@pytest.mark.parametrize(
    "text",
    [
        "```python\nx = 1\n```",
        "```\nx = 1\n```",
        "- A list:\n  ```py\n  x = 1\n  ```",
        "```python\nx = 1\n>>> 2\n2\n\n```",
        "```pycon\n>>> x  # doctest: +SKIP\n\n```",
    ],
)
def test_an_example_that_would_not_run_is_found(text):
    assert len(escapes(text)) == 1


def test_the_changelog_begins_with_this_version():
    assert re.search(r"(?m)^## (\S+)", read(ROOT / "CHANGELOG.md"))[1] == ensemble_core.__version__


def test_pytest_collects_the_pages(pytestconfig):
    assert "*.md" in pytestconfig.getoption("doctestglob")
    assert {"docs", "README.md"} <= set(pytestconfig.getini("testpaths"))
