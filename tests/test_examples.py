"""The manual's examples run in their quick mode, and show what their page says."""

import importlib
import re
from pathlib import Path

import pytest

image = pytest.importorskip("matplotlib.image")

DOCS = Path(__file__).resolve().parents[1] / "docs"


def assert_is_drawn(path):
    """The file is a PNG, and more than a hundredth of it differs from its white background."""
    assert (image.imread(path, "png")[..., :3].min(axis=2) < 0.9).mean() > 0.01, path.name


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(DOCS / "examples")

    def run(name):
        example, gallery = map(importlib.import_module, (name, "gallery"))
        table = gallery.show(example.run, example.__file__, ["--quick", "--out", str(tmp_path)])
        assert_is_drawn(tmp_path / f"{name}.png")
        return table

    return run


def column(table, name):
    return {title: row[name] for title, row in table.items()}


def test_every_example_has_a_test_a_picture_and_a_section():
    names = {path.stem for path in (DOCS / "examples").glob("*.py")} - {"gallery", "plots"}
    page = (DOCS / "examples.md").read_text(encoding="utf-8")
    assert set(re.findall(r"images/(\w+)\.png", page)) == names
    for name in names:
        assert f"test_{name}" in globals()
        assert (DOCS / "images" / f"{name}.png").is_file()


@pytest.mark.parametrize("name", ["plots.md", "jobs.md"])
def test_the_pictures_of_a_page(monkeypatch, tmp_path, name):
    monkeypatch.syspath_prepend(DOCS / "examples")
    importlib.import_module("plots").draw_page(tmp_path, name)
    page = (DOCS / name).read_text(encoding="utf-8")
    names = set(re.findall(r"images/(\w+\.png)", page))
    assert {path.name for path in tmp_path.iterdir()} == names
    for picture in names:
        assert_is_drawn(tmp_path / picture)


def test_digits(run):
    pytest.importorskip("xgboost")
    table = run("digits")
    assert len(table) == 18
    page = (DOCS / "examples.md").read_text(encoding="utf-8")
    for title, row in table.items():
        assert f"| {title} | {row['Published']} |" in page
        # The published figures and the quick run are each of one split.
        noise = 0.015 if title.startswith("One-vs-all") else 0.09
        assert row["Ours"] == pytest.approx(float(row["Published"]), abs=noise), title


def test_polynomials(run):
    found = column(run("polynomials"), "Squared error")
    assert found["Bagged, 15 draws"] < found["Average member, 15 draws"] / 3
    assert found["Bagged, 15 draws"] < found["One fit to all points"] / 3


def test_condorcet(run):
    found = column(run("condorcet"), "Jury of 101")
    assert found["Independent"] == pytest.approx(found["Formula"], abs=0.01)
    assert found["Independent"] > found["Correlation 0.1"] + 0.15
    assert found["Correlation 0.1"] > found["Correlation 0.5"] + 0.05


def test_sites(run):
    found = column(run("sites"), "Accuracy")
    assert max(found["North"], found["East"], found["South"]) < 0.71
    assert found["Vote"] > 0.85


def test_multiview(run):
    found = column(run("multiview"), "Accuracy")
    assert found["Both"] > found["Half the captions"] > found["Picture only"]
    assert found["Picture only"] > found["Caption only"]


def test_experts(run):
    found = column(run("experts"), "Test R²")
    assert found["Mixture of experts"] > 0.9
    assert found["Plain average"] < 0.1
