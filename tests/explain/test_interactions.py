"""Interaction values, the values of votes, and the explanations that shap's plots take."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge

import ensemble_core as ec
from ensemble_core._tree.tree_sum import tree_sum
from ensemble_core.explain import explanation, shap_interaction_values, shap_values
from tests.reference.shapley import interactions_by_all_subsets

from .common import MODELS, TARGETS, chain, fitted, table

(X, Y), ROWS = table(), table(7, seed=1)[0]


@pytest.mark.parametrize("name", [name for name in MODELS if name != "folds"])
def test_interactions_follow_the_definition(name):
    model = fitted(name)
    values, base = shap_interaction_values(model, ROWS)
    alone, expected_base = shap_values(model, ROWS)
    assert_allclose(values.sum(axis=2), alone, atol=1e-12)
    assert_array_equal(values, values.swapaxes(1, 2))
    assert_array_equal(base, expected_base)
    assert_array_equal(shap_interaction_values(model, ROWS[3:4])[0][0], values[3])
    view = tree_sum(model, "test")
    expected = interactions_by_all_subsets(view, view.table(view.read(ROWS))[0])
    expected = np.delete(expected, 2, axis=2) if name == "tree of labels" else expected
    pairs = ~np.eye(5, dtype=bool)
    assert_allclose(values[0][pairs].ravel(), expected[pairs].ravel(), atol=1e-12)


def test_a_long_path_that_repeats_its_columns():
    model = chain(np.arange(40) % 6, np.linspace(0.1, 0.9, 40))
    rows = np.random.default_rng(0).uniform(0.4, 1, (2, 6))
    expected = interactions_by_all_subsets(tree_sum(model, "test"), rows[1])[:, :, 0]
    found = shap_interaction_values(model, sparse.csr_array(rows))[0][1]
    assert_allclose(found - np.diag(np.diag(found)), expected, atol=1e-12)


def test_threads_change_no_bit():
    forest = ec.RandomForestRegressor(30, random_state=0).fit(X, Y)
    one, three = (shap_interaction_values(forest.set_params(n_jobs=n), ROWS)[0] for n in (1, 3))
    assert_array_equal(one, three)


def test_one_column_has_only_its_own_value():
    tree = ec.DecisionTreeRegressor().fit([[0], [1]], [0, 8])
    assert_allclose(shap_interaction_values(tree, [[1]])[0], [[[4]]])


def test_an_offset_interacts_with_nothing():
    model = ec.BoostedTreesRegressor(n_estimators=5, offset_feature="b").fit(X, Y)
    values, base = shap_interaction_values(model, ROWS)
    assert_allclose(values[:, 2], np.outer(ROWS["b"] - X["b"].mean(), np.eye(5)[2]), atol=1e-12)
    assert_allclose(base + values.sum(axis=(1, 2)), model.predict(ROWS))
    vote = ec.VotingRegressor.from_fitted([("a", model), ("b", fitted("tree"))], weights=[1, 3])
    values, base = shap_values(vote, ROWS)
    assert_allclose(base + values.sum(axis=1), vote.predict(ROWS))


def test_rankers_and_survival_models():
    pytest.importorskip("shap")
    survival = np.rec.fromarrays([Y > -1, np.exp(Y)], names="event,time")
    for model in (
        ec.BoostedTreesRanker(n_estimators=3, query_feature="few").fit(
            X.fillna({"few": "v"}), TARGETS["three"](Y)
        ),
        ec.BoostedTreesSurvival(loss="aft", n_estimators=3).fit(X, survival),
        ec.RandomSurvivalForest(2).fit(X, survival),
    ):
        values, base = shap_interaction_values(model, ROWS)
        assert_allclose(base + values.sum(axis=(1, 2)), model.predict(ROWS), atol=1e-9)
        assert_allclose(explanation(model, ROWS).values, values.sum(axis=2), atol=1e-9)


def test_a_mean_of_regressors_has_the_mean_of_their_values():
    members = [(name, fitted(name)) for name in ("tree", "catboost", "subspace")]
    inner = ec.VotingRegressor.from_fitted(members[1:])
    unheard = Ridge().fit(X[["b"]], Y)
    vote = ec.VotingRegressor.from_fitted(
        [members[0], ("inner", inner), ("line", unheard)], weights=[3, 2, 0]
    )
    for explain in (shap_values, shap_interaction_values):
        expected = [explain(model, ROWS)[0] for _, model in members]
        assert_allclose(explain(vote, ROWS)[0], np.average(expected, 0, [3, 1, 1]), atol=1e-12)
    values, base = shap_values(vote, ROWS)
    assert_allclose(base + values.sum(axis=1), vote.predict(ROWS))


def test_a_soft_vote_of_forests_that_know_different_classes():
    labels = TARGETS["three"](Y)
    partial = ec.ExtraTreesClassifier(2, random_state=0).fit(X[labels > 0], labels[labels > 0])
    members = [("whole", fitted("forest")), ("partial", partial)]
    vote = ec.VotingClassifier.from_fitted(members, voting="soft", weights=[2, 1])
    values, base = shap_values(vote, ROWS)
    assert_allclose(base + values.sum(axis=1), vote.predict_proba(ROWS), atol=1e-12)


@pytest.mark.parametrize(
    ("cls", "name", "options", "message"),
    [
        (ec.VotingRegressor, "poisson", {}, "'member' after that member's link"),
        (ec.VotingClassifier, "xgboost", {"voting": "soft"}, "link function"),
        (ec.VotingRegressor, "tree", {"aggregate": "median"}, "only 'mean'"),
        (ec.VotingClassifier, "forest", {}, "only 'soft'"),
    ],
)
def test_a_vote_that_is_no_sum_is_refused(cls, name, options, message):
    with pytest.raises(ValueError, match=message):
        shap_values(cls.from_fitted([("member", fitted(name))], **options), ROWS)


@pytest.mark.filterwarnings("ignore")
def test_shaps_plots_show_the_names_of_categories():
    shap, pyplot = pytest.importorskip("shap"), pytest.importorskip("matplotlib.pyplot")
    found = explanation(fitted("hard forest"), rows := X[:60])
    assert_array_equal(found.values, shap_values(fitted("hard forest"), rows)[0][:, :, 1])

    def labels(plot, axis, *arguments, **options):
        plot(*arguments, show=False, **options)
        ticks = getattr(pyplot.gcf().axes[0], f"get_{axis}ticklabels")()
        pyplot.close("all")
        return {tick.get_text() for tick in ticks}

    assert labels(shap.plots.beeswarm, "y", found) == set(X)
    assert f"{rows['few'][0]} = few" in labels(shap.plots.waterfall, "y", found[0])
    assert labels(shap.plots.scatter, "x", found[:, "few"], color=found) == {*"vwxyz", "missing"}


def test_an_explanation_names_classes_and_reads_any_rows():
    pytest.importorskip("shap")
    found = explanation(fitted("forest"), ROWS.to_dict("records"))
    assert_array_equal(found[:, :, "2"].values, shap_values(fitted("forest"), ROWS)[0][:, :, 2])
    assert explanation(fitted("isolation"), ROWS.assign(few="new")).display_data[0, 1] == "missing"
    tree = ec.DecisionTreeRegressor().fit(np.eye(2), [0, 1])
    found = explanation(tree, sparse.eye_array(2, format="csr"))
    assert (found.feature_names, found.data.tolist()) == (["x[0]", "x[1]"], [[1, 0], [0, 1]])
