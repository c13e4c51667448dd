"""Text, DOT and pictures."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris

from ensemble_core import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestRegressor,
    export_graphviz,
    export_text,
    plot_tree,
)


@pytest.fixture(scope="module")
def iris_tree():
    return DecisionTreeClassifier(random_state=0).fit(*load_iris(return_X_y=True, as_frame=True))


def rules(x, y, **options):
    text = export_text(DecisionTreeRegressor().fit(pd.DataFrame({"x": x}), y), **options)
    return [line.removeprefix("|--- ") for line in text.splitlines() if line.startswith("|---")]


def test_conditions_name_columns_categories_and_the_missing_side():
    assert rules([1, 2, 3], [0, 1, 1]) == ["x <= 1.50", "x >  1.50"]
    assert rules([1, 2, 3], [0, 1, 1], show_missing=True)[1] == "x >  1.50 or missing"
    assert rules([1, None, 2, 3, 4], [0, 0, 1, 1, 1])[0] == "x <= 1.50 or missing"
    assert rules([1, None, 2], [0, 5, 0]) == ["x is present", "x is missing"]
    assert rules(["a", "b", "c"], [0, 1, 1]) == ["x in {a}", "x not in {a}"]
    assert (
        rules(pd.to_datetime(["2024-01-01", "2024-01-02"]), [0, 1])[0] == "x <= 2024-01-01T12:00:00"
    )


@pytest.mark.parametrize(
    ("category", "shown"),
    [(2, "2"), (2.5, "2.5"), ("2.0", "2.0"), ("a, b", "'a, b'"), ("a\nb", r"'a\nb'"), (" ", "' '")],
)
def test_categories_are_written_so_that_they_can_be_told_apart(category, shown):
    other = "z" if isinstance(category, str) else 9
    assert rules(pd.Categorical([category, other, other]), [0, 1, 1])[0] == f"x in {{{shown}}}"


def test_pictures_name_categories_and_the_missing_side():
    X = pd.DataFrame({"town": ["Ayr", None, "Ely", "Ely", "Ely", "Rye"]})
    tree = DecisionTreeRegressor().fit(X, [0, 0, 1, 1, 1, 1])
    condition = "town not in {Ely, Rye} or missing"
    assert condition in export_graphviz(tree)
    assert plot_tree(tree, ax=Figure().subplots())[0].get_text().startswith(condition)


def test_one_wide_box_does_not_shrink_the_others():
    X, y = np.arange(16).reshape(8, 2) // [8, 1], [0, 1, 2, 3, 20, 21, 22, 23]
    tree = DecisionTreeRegressor().fit(X, y)
    tree.tree_ = tree.tree_._with(feature=np.where(np.arange(15), 1, 0).astype(np.int32))
    short, long = (
        plot_tree(tree, feature_names=[name, "b"], ax=Figure().subplots())[0].get_fontsize()
        for name in ("a", "a" * 50)
    )
    assert long == pytest.approx(short)


def test_members_show_the_names_of_their_forest():
    forest = RandomForestRegressor(1, bootstrap=False).fit(pd.DataFrame({"age": [1, 2]}), [0, 1])
    assert "age <= 1.50" in export_text(forest[0])


def test_text_cuts_deep_branches_off():
    tree = DecisionTreeClassifier().fit([[0], [1], [2], [3], [4]], list("abaaa"))
    assert export_text(tree, max_depth=0, show_weights=True, decimals=1).splitlines() == [
        "|--- feature_0 <= 1.5",
        "|   |--- truncated branch of depth 2",
        "|--- feature_0 >  1.5",
        "|   |--- weights: [3.0, 0.0] class: a",
    ]


def test_dot_lists_every_node_and_edge(iris_tree, tmp_path):
    text = export_graphviz(iris_tree, filled=True, class_names=["a", "b", "c"])
    assert text.count("fillcolor") == iris_tree.tree_.node_count == text.count(" -> ") + 1
    assert 'value = [50, 0, 0]\\nclass = a", fillcolor="#e58139"' in text
    export_graphviz(iris_tree, tmp_path / "t.dot", filled=True, class_names=["a", "b", "c"])
    assert (tmp_path / "t.dot").read_text(encoding="utf-8") == text


def test_the_classes_take_the_given_colours(iris_tree):
    text = export_graphviz(iris_tree, filled=True, fill_colors=["red", "#00ff00", (0, 0, 1)])
    assert all(f'fillcolor="#{pure}"' in text for pure in ("ff0000", "00ff00", "0000ff"))
    with pytest.raises(ValueError, match="1 colours for 3 classes"):
        export_graphviz(iris_tree, filled=True, fill_colors=["red"])


def test_dot_escapes_names():
    tree = DecisionTreeRegressor().fit([[0], [1]], [0, 1])
    assert r'"a\"b\\ <= 0.5' in export_graphviz(tree, feature_names=['a"b\\'])
    assert "<a&lt;b&amp; &le; 0.5" in export_graphviz(
        tree, feature_names=["a<b&"], special_characters=True
    )


def test_drawn_boxes_do_not_overlap(iris_tree):
    ax = Figure(figsize=(9, 6)).subplots()
    drawn = plot_tree(iris_tree, ax=ax, feature_names=["$a", "b", "$c$_", "d"])
    ax.figure.draw_without_rendering()
    boxes = [each.get_bbox_patch().get_window_extent() for each in drawn if each.get_bbox_patch()]
    assert len(boxes) == iris_tree.tree_.node_count
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_tree_of_depth_3_is_readable_at_the_default_size():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    X = np.arange(64)[:, None]
    tree = DecisionTreeRegressor(max_depth=3).fit(X, 31.7 * X[:, 0])
    pyplot.close("all")
    for ax, least in ((None, 8.9), (Figure().subplots(), 6)):
        drawn = plot_tree(tree, ax=ax, feature_names=["mean concave points"])
        drawn[0].figure.draw_without_rendering()
        boxes = [
            each.get_bbox_patch().get_window_extent() for each in drawn if each.get_bbox_patch()
        ]
        assert drawn[0].get_fontsize() > least
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    pyplot.close("all")


@pytest.mark.parametrize("export", [export_text, export_graphviz, plot_tree])
def test_bad_arguments(export, iris_tree):
    with pytest.raises(TypeError, match="one of its estimators_"):
        export(RandomForestRegressor(1).fit(np.eye(2), [0, 1]))
    with pytest.raises(ValueError, match="feature_names"):
        export(iris_tree, feature_names=["a"])
    with pytest.raises(ValueError, match="'max_depth' parameter"):
        export(iris_tree, max_depth=-1)


def test_categories_that_are_dates_are_written_as_dates():
    days = pd.DataFrame({"day": pd.Categorical(pd.to_datetime(["2020-01-02", "2021-03-04"]))})
    assert re.search(r"in \{202\d-0\d-0\dT", export_text(DecisionTreeRegressor().fit(days, [0, 1])))
