"""Exported graphs are checked by onnx, run in onnxruntime, and compared with the model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import ensemble_core as ec
from ensemble_core._tree.tree_sum import tree_sum
from ensemble_core.export import to_onnx
from tests.common import CLASSES, small
from tests.explain.common import MODELS, chain, fitted, table
from tests.export.common import numbers, probes

onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
ReferenceEvaluator = pytest.importorskip("onnx.reference").ReferenceEvaluator

BOOSTERS = [
    ec.BoostedTreesClassifier,
    ec.BoostedTreesRegressor,
    ec.GradientBoostingClassifier,
    ec.GradientBoostingRegressor,
    ec.HistGradientBoostingClassifier,
    ec.HistGradientBoostingRegressor,
    *(cls for cls in CLASSES if cls.__module__.startswith("ensemble_core.compat")),
]


def n_unrolled(arrays):
    """Count a tree's nodes once each set has a copy of its branch for each member."""
    sizes = [1] * len(arrays.right)
    for node in np.flatnonzero(arrays.right > 0)[::-1]:
        listed, rest = sizes[node + 1], sizes[arrays.right[node]]
        if arrays.missing_left[node]:
            listed, rest = rest, listed
        n_copies = len(arrays.listed(node)) if np.isnan(arrays.threshold[node]) else 1
        sizes[node] = n_copies * (1 + listed) + rest
    return sizes[0]


def run(model, X):
    """X is a matrix, a frame, or the inputs by name."""
    unrolls = runtime.__version__.startswith(("1.21.", "1.22."))
    if unrolls and sum(n_unrolled(tree.arrays) for tree in tree_sum(model, "test").trees) > 20_000:
        pytest.skip("This onnxruntime unrolls nested sets, and would take minutes to load these.")
    exported = to_onnx(model)
    onnx.checker.check_model(exported, full_check=True)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(exported.SerializeToString(), options)
    if isinstance(X, np.ndarray):
        X = {"X": X}
    elif isinstance(X, pd.DataFrame):
        types = {"tensor(string)": object, "tensor(double)": float, "tensor(int64)": np.int64}
        pairs = zip(session.get_inputs(), X.columns, strict=True)
        X = {each.name: X[name].to_numpy(types[each.type]) for each, name in pairs}
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(None, X), strict=True))


def assert_agrees(model, X, inputs=None):
    found, predicted = run(model, X if inputs is None else inputs), model.predict(X)
    if isinstance(model, ec.IsolationForest):
        expected = {"label": predicted, "score": model.score_samples(X)}
    elif not is_classifier(model):
        expected = {"prediction": predicted}
    elif predicted.ndim == 1:
        expected = {"label": predicted, "probabilities": model.predict_proba(X)}
    else:
        expected = {f"label_{k}": labels for k, labels in enumerate(predicted.T)}
        expected |= {f"probabilities_{k}": each for k, each in enumerate(model.predict_proba(X))}
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        if name.startswith("label"):
            assert found[name].tolist() == values.tolist()
        else:
            assert_allclose(found[name], values, rtol=1e-12, atol=1e-14, strict=True)


def edges_of(model, X):
    return probes(X, [tree.arrays for tree in tree_sum(model, "test").trees], np.float64)


@pytest.mark.parametrize("name", MODELS)
def test_tables_with_text_and_numeric_categories(name):
    X = table(seed=1)[0].astype({"few": object, "many": float})
    X.loc[:9, "few"], X.loc[5:14, "many"] = "unseen", [-1, 0.5, 70, np.inf, -0.0] * 2
    X.loc[20:29, "a"] = [np.inf, -np.inf] * 5
    assert_agrees(fitted(name), X)
    assert_agrees(fitted(name), X[:1])


@pytest.mark.parametrize("cls", BOOSTERS)
def test_every_booster_at_the_edges_of_its_splits(cls):
    model = small(cls, 5)
    for n_classes in (2, 3) if is_classifier(model) else (0,):
        X, y = numbers("gini", n_classes=n_classes) if n_classes else numbers()
        assert_agrees(model.fit(X, y), edges_of(model, X))


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (ec.BoostedTreesClassifier(tol=0.5), "gini"),
        (ec.BoostedTreesRegressor(n_estimators=5, grow_policy="symmetric"), "poisson"),
        (ec.BoostedTreesRegressor(n_estimators=5, loss="tweedie"), "poisson"),
        (
            ec.BoostedTreesRegressor(n_estimators=30, loss="quantile", quantile=[0.4, 0.5]),
            "poisson",
        ),
        (ec.BoostedTreesRegressor(n_estimators=5, loss="quantile", quantile=[0.5]), "poisson"),
        (ec.RandomForestClassifier(6, min_samples_leaf=2), "gini"),
        (ec.IsolationForest(n_estimators=5, contamination=0.2), "gini"),
    ],
)
def test_numeric_categories_in_a_matrix(model, kind):
    X, y = numbers(kind)
    model.set_params(categorical_features=[3], random_state=0).fit(X, y)
    assert_agrees(model, edges_of(model, X))


@pytest.mark.parametrize("y", [[0, 10, 11], [0, 1, 11], [5, 5, 5]])
def test_no_root_has_children_of_one_number(y):
    # onnxruntime 1.21 to 1.23 take such a root for a leaf.
    X = np.arange(3.0)[:, None]
    forest = ec.RandomForestRegressor(4, bootstrap=False).fit(X, y)
    (node,) = (each for each in to_onnx(forest).graph.node if each.op_type == "TreeEnsemble")
    lists = {each.name: np.array(each.ints) for each in node.attribute}
    roots = lists["tree_roots"]
    assert len(roots) == 4
    assert (lists["nodes_truenodeids"][roots] != lists["nodes_falsenodeids"][roots]).all()
    assert run(forest, X)["prediction"].tolist() == y


@pytest.mark.parametrize("seed", range(4))
def test_nested_sets_in_both_runtimes(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers([4, 9, 70, 5], size=(400, 4)).astype(float)
    y = sum(rng.normal(size=70)[codes] for codes in X.astype(int).T)
    X[rng.random(X.shape) < 0.1] = np.nan
    model = ec.RandomForestRegressor(3, max_depth=4, categorical_features=[0, 1, 2])
    model.set_params(random_state=seed).fit(X, y)
    assert all(np.isnan(tree.tree_.threshold).sum() > 3 for tree in model)
    assert_agrees(model, X)
    (found,) = ReferenceEvaluator(to_onnx(model)).run(None, {"X": X})
    assert_allclose(found, model.predict(X), atol=1e-12)


def test_missing_or_present_and_infinite_training_values():
    X = np.array([[np.nan], [np.inf], [-np.inf], [0], [1e308], [5e-324]])
    for y in ([9, 0, 0, 0, 0, 0], np.arange(6)):
        assert_array_equal(run(ec.DecisionTreeRegressor().fit(X, y), X)["prediction"], y)


@pytest.mark.parametrize("cls", [ec.DecisionTreeClassifier, ec.IsolationForest, *BOOSTERS])
def test_trees_of_one_leaf_and_exact_ties(cls):
    model = small(cls, 2).fit(np.zeros((4, 1)), [0, 1, 0, 1])
    assert_agrees(model, np.array([[0.0], [1], [np.nan]]))


@pytest.mark.parametrize(
    "cls", [ec.RandomForestClassifier, ec.BoostedTreesClassifier, ec.AdaBoostClassifier]
)
@pytest.mark.parametrize(
    "labels", [["é", "b", "long"], [True, False], [3.0, 7.0], [2**63, 1], ["one"]]
)
def test_labels(cls, labels):
    X = np.arange(30.0)[:, None] % len(labels)
    y = np.array(labels, np.uint64 if 2**63 in labels else None)[X[:, 0].astype(int)]
    assert_agrees(small(cls, 3).fit(X, y), X)


def test_deep_trees_of_large_sets():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(1000, size=(3000, 3)), columns=list("abc")).astype(str)
    X["a"] = "town " + X["a"]
    X[["b", "c"]] = "#" + X[["b", "c"]].astype(int).mod(40).astype(str)
    assert_agrees(ec.DecisionTreeRegressor().fit(X[:2000], rng.normal(size=2000)), X)


def test_a_long_chain():
    assert_agrees(chain(np.zeros(1000, int), np.arange(1000.0)), np.arange(1002.0)[:, None])
    with pytest.raises(ValueError, match="depth 1001"):
        to_onnx(chain(np.zeros(1001, int)))


def test_dates_long_integers_and_names_that_onnx_cannot_take():
    rows = np.arange(40)
    X = pd.DataFrame(
        {
            "prediction": pd.to_datetime(1_700_000_000 + rows, unit="s"),
            "": pd.Categorical(2**60 + rows % 3),
            "empty": pd.Categorical([None] * 40),
            "a b/é": np.where(rows % 2, "", "x"),
        }
    )
    model = ec.DecisionTreeRegressor().fit(X, rows // 10 + rows % 3 * 10 + rows % 2 * 100)
    inputs = {
        "prediction_": 1.7e9 + rows,
        "_": 2**60 + rows % 3,
        "empty": np.full(40, np.nan),
        "a b/é": X["a b/é"].to_numpy(object),
    }
    assert_agrees(model, X, inputs)


def test_columns_without_names_are_numbered():
    model = ec.DecisionTreeRegressor().fit([["a", 1], ["b", 1], ["b", 2]], [1, 2, 3])
    inputs = {"x0": np.array(["a", "b"], object), "x1": np.array([1.0, 2])}
    assert run(model, inputs)["prediction"].tolist() == [1, 3]


def test_refusals_name_the_cause():
    X, y = [[0], [1]], [0, 1]
    with pytest.raises(NotFittedError):
        to_onnx(ec.BoostedTreesRegressor())
    with pytest.raises(TypeError, match="weighted median"):
        to_onnx(ec.AdaBoostRegressor().fit(X, y))
    with pytest.raises(ValueError, match="init=Ridge"):
        to_onnx(ec.GradientBoostingRegressor(init=Ridge(), n_estimators=1).fit(X, y))
    with pytest.raises(ValueError, match="categories of column 'id'"):
        to_onnx(ec.DecisionTreeRegressor().fit(pd.DataFrame({"id": pd.Categorical([1, "a"])}), y))
    with pytest.raises(ValueError, match="no probabilities"):
        to_onnx(ec.compat.XGBClassifier(n_estimators=1, objective="binary:logitraw").fit(X, y))
    with pytest.raises(ValueError, match="its labels"):
        to_onnx(ec.DecisionTreeClassifier().fit(X, np.array(y, "datetime64[D]")))


@pytest.mark.parametrize("edges", [[-5, 0, 10, 99], [-5.0, 0.0, 10.0, 99.0], [-np.inf, 0, 9.5, 99]])
@pytest.mark.parametrize("right", [True, False])
def test_intervals_are_matched_as_they_print(edges, right):
    X = pd.DataFrame({"band": pd.cut([-1, 5, 50, np.nan], edges, right=right)})
    tree = ec.DecisionTreeRegressor().fit(X, [1, 2, 3, 4])
    printed = np.array([*map(str, X["band"].cat.categories), ""], object)
    assert run(tree, {"band": printed})["prediction"].tolist() == [1, 2, 3, 4]
