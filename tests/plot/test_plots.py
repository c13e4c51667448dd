"""What each plot draws is read back from its axes."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.inspection import permutation_importance
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ensemble_core as ec
from ensemble_core import plot

X, Y = load_iris(return_X_y=True, as_frame=True)
FOREST = ec.RandomForestClassifier(7, max_depth=2, random_state=0).fit(X, Y)


@pytest.fixture
def ax():
    return Figure().subplots()


def bars(ax):
    names = [label.get_text() for label in ax.get_yticklabels()]
    return dict(zip(names, [bar.get_width() for bar in ax.patches], strict=True))


def lines(ax):
    return {line.get_label(): np.array(line.get_xydata()) for line in ax.lines}


def counts(container):
    """Turn the bars' shares of the 150 rows back into counts."""
    bars = {bar.get_center()[0].round(3): round(150 * bar.get_height()) for bar in container}
    return {centre: count for centre, count in bars.items() if count}


def test_bars_are_the_largest_importances_in_order(ax):
    expected = pd.Series(FOREST.feature_importances_, X.columns).nlargest(3)
    assert plot.importances(FOREST, top=3, ax=ax) is ax
    assert list(bars(ax).items()) == list(expected.items())
    assert ax.yaxis_inverted()
    assert "top 3 of 4" in ax.get_xlabel()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ([1, 2], {"x[1]": 2, "x[0]": 1}),
        ({"a": 1, "b": -2}, {"a": 1, "b": -2}),
        (pd.Series([1, 2], [7, 3]), {"3": 2, "7": 1}),
    ],
)
def test_plain_importances(source, expected, ax):
    assert bars(plot.importances(source, ax=ax)) == expected


@pytest.mark.parametrize(
    ("model", "measure"),
    [
        (ec.RandomForestClassifier(2), "Share of the fall in Gini impurity"),
        (ec.AdaBoostRegressor(n_estimators=2), "Share of the fall in squared error"),
        (ec.BoostedTreesRegressor(n_estimators=2), "Share of the splits' total gain"),
        (ec.compat.LGBMRegressor(n_estimators=2), "Number of splits"),
    ],
)
def test_the_axis_says_what_is_measured(model, measure, ax):
    assert plot.importances(model.fit(X, Y), ax=ax).get_xlabel() == measure


def test_a_pipeline_names_its_columns(ax):
    model = make_pipeline(StandardScaler(), ec.DecisionTreeClassifier()).fit(X, Y)
    assert set(bars(plot.importances(model, ax=ax))) == set(X.columns)


def test_permutation_importances_show_their_spread(ax):
    found = permutation_importance(FOREST, X, Y, n_repeats=3, random_state=0)
    plot.importances(found, ax=ax)
    ends = np.array(ax.collections[0].get_segments())[0, :, 0]
    best = found.importances_mean.argmax()
    assert "when shuffled" in ax.get_xlabel()
    assert_allclose(ends - found.importances_mean[best], found.importances_std[best] * np.r_[-1, 1])


def test_a_new_figure_has_room_for_many_long_names():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    names = [f"$_{'long name ' * 20}\n${index}" for index in range(40)]
    ax = plot.importances(np.arange(40), feature_names=names, top=None)
    ax.figure.draw_without_rendering()
    extents = [label.get_window_extent() for label in ax.get_yticklabels()]
    pyplot.close(ax.figure)
    assert len(bars(ax)) == 40
    assert min(extent.x0 for extent in extents) >= 0
    assert all(extent.count_overlaps(extents) == 1 for extent in extents)


def test_a_picture_adds_up_the_channels(ax):
    plot.importances(np.arange(12) - 1, image_shape=(2, 3, 2), ax=ax)
    assert_array_equal(ax.images[0].get_array(), [[-1, 3, 7], [11, 15, 19]])
    assert ax.images[0].get_clim() == (-19, 19)


@pytest.mark.parametrize("cls", [ec.BoostedTreesClassifier, ec.HistGradientBoostingClassifier])
@pytest.mark.parametrize(
    ("scoring", "label", "sign"),
    [("loss", "log loss", -1), ("neg_brier_score", "brier score", -1), (None, "accuracy", 1)],
)
def test_scores_start_before_the_first_round(cls, scoring, label, sign, ax):
    size = {"n_estimators" if cls is ec.BoostedTreesClassifier else "max_iter": 4}
    model = cls(early_stopping=True, scoring=scoring, **size).fit(X, Y, X_val=X[::3], y_val=Y[::3])
    drawn = lines(plot.learning_curve(model, ax=ax))
    kept = model.n_iter_ + 1
    assert_array_equal(drawn["training"][:kept, 1], sign * model.train_score_)
    assert_array_equal(drawn["validation"][:kept], list(enumerate(sign * model.validation_score_)))
    assert ax.get_ylabel() == label


@pytest.mark.parametrize("n_folds", [1, 2])
def test_the_curve_goes_on_past_the_best_round(n_folds, ax):
    options = {"n_folds": n_folds, "n_iter_no_change": 7, "learning_rate": 0.5, "random_state": 0}
    model = ec.BoostedTreesRegressor(early_stopping=True, **options).fit(X, Y)
    drawn = lines(plot.learning_curve(model, ax=ax))
    losses = drawn["validation"][:, 1]
    assert_array_equal(losses[:-7], -model.validation_score_)
    assert losses.argmin() == model.n_iter_
    assert f"last round kept: {model.n_iter_}" in drawn
    assert ax.get_ylabel() == "half squared error"


def test_classical_boosters_start_at_the_first_round(ax):
    model = ec.GradientBoostingRegressor(n_estimators=3, subsample=0.5).fit(X, Y)
    drawn = lines(plot.learning_curve(model, ax=ax))
    assert_array_equal(drawn["out of bag"], list(enumerate(model.oob_scores_, 1)))
    model = ec.AdaBoostClassifier(n_estimators=3).fit(X, Y)
    drawn = lines(plot.learning_curve(model, ax=ax))
    assert_array_equal(drawn["each member"], list(enumerate(model.estimator_errors_, 1)))


def test_evaluation_sets_and_the_last_round_kept(ax):
    model = ec.compat.XGBRegressor(eval_metric=["mae", "rmse"], early_stopping_rounds=3)
    model.fit(X, Y, eval_set=[(X, Y), (X, Y / 2)], verbose=False)
    drawn = lines(plot.learning_curve(model, metric="mae", ax=ax))
    assert_array_equal(drawn["validation_1"][:, 1], model.evals_result_["validation_1"]["mae"])
    assert f"last round kept: {model.best_iteration + 1}" in drawn
    with pytest.raises(ValueError, match=r"among \['mae', 'rmse'\]"):
        plot.learning_curve(model, metric="auc")


def test_agreement_counts_the_votes(ax):
    votes = np.array([tree.predict(X.to_numpy()) for tree in FOREST.estimators_]).astype(int)
    shares = np.array([np.bincount(row).max() / 7 for row in votes.T]).round(3)
    is_right = FOREST.predict(X) == Y
    plot.vote_agreement(FOREST, X, Y, ax=ax)
    assert counts(ax.containers[0]) == pd.Series(shares).value_counts().to_dict()
    rates = is_right.groupby(shares).mean().reset_index()
    assert_allclose(ax.lines[0].get_xydata(), rates, atol=1e-3)


def test_a_class_that_was_not_learned_counts_as_wrong(ax):
    model = ec.RandomForestClassifier(3, random_state=0).fit(X[:100], Y[:100])
    plot.vote_agreement(model, X, Y, ax=ax)
    assert "67% overall" in ax.lines[0].get_label()
    with pytest.raises(ValueError, match="none of the ensemble's classes"):
        plot.vote_agreement(model, X, Y.astype(str), ax=ax)


def test_an_abstention_is_not_right(ax):
    members = [
        (c, DummyClassifier(strategy="constant", constant=k))
        for c, k in zip("abc", (0, 0, 1), strict=True)
    ]
    vote = ec.VotingClassifier(members, threshold=0.9, fallback=-1).fit(X, Y)
    plot.vote_agreement(vote, X, Y, ax=ax)
    assert_allclose(ax.lines[0].get_xydata(), [[2 / 3, 0]])


def test_approvals_count_each_learner_once(ax):
    model = ec.ApprovalVotingClassifier(GaussianNB(), code="one_vs_one", weights="margin").fit(X, Y)
    assert counts(plot.vote_agreement(model, X, ax=ax).containers[0]) == {1.0: 150}


@pytest.mark.parametrize(
    "model",
    [
        ec.BaggingClassifier(GaussianNB(), n_estimators=60, max_features=1),
        ec.RandomSubspaceRegressor(n_estimators=3),
        ec.StackingClassifier([("a", GaussianNB()), ("b", RidgeClassifier())], RidgeClassifier()),
        make_pipeline(StandardScaler(), ec.ExtraTreesClassifier(1)),
    ],
)
def test_every_row_is_in_a_bar(model, ax):
    plot.vote_agreement(model.fit(X, Y), X, ax=ax)
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(1)


def test_a_missing_view_does_not_vote(ax):
    first, second = X.to_numpy()[:, :1], X.to_numpy()[:, 1:]
    members = [("a", GaussianNB()), ("b", GaussianNB())]
    model = ec.MultiViewClassifier(members).fit(ec.Views(first, second), Y)
    plot.vote_agreement(model, ec.Views(first * np.nan, second), ax=ax)
    assert counts(ax.containers[0]) == {1.0: 150}


def test_errors_are_drawn_against_the_spread(ax):
    members = [(str(c), DummyRegressor(strategy="constant", constant=c)) for c in (1, 5)]
    plot.vote_agreement(ec.VotingRegressor(members).fit(X, Y), X, Y, ax=ax)
    assert_allclose(ax.collections[0].get_offsets(), np.c_[np.full(150, 2), 3 - Y])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot.importances(ec.RandomForestClassifier()), NotFittedError, "not fitted"),
        (lambda: plot.importances(GaussianNB().fit(X, Y)), TypeError, "permutation_importance"),
        (lambda: plot.importances(np.eye(2)), ValueError, "one number a feature"),
        (lambda: plot.importances([np.inf]), ValueError, "infinity"),
        (lambda: plot.importances(FOREST, feature_names=["a"]), ValueError, "1 names for 4"),
        (lambda: plot.importances(FOREST, image_shape=(2, 3)), ValueError, "the 4 features"),
        (lambda: plot.importances(FOREST, top=0), ValueError, "'top' parameter"),
        (lambda: plot.importances(FOREST, ax=Figure()), ValueError, "'ax' parameter"),
        (lambda: plot.learning_curve(FOREST), TypeError, "records no rounds"),
        (
            lambda: plot.learning_curve(ec.HistGradientBoostingRegressor(max_iter=1).fit(X, Y)),
            ValueError,
            "early_stopping=True",
        ),
        (
            lambda: plot.learning_curve(ec.compat.XGBRegressor(n_estimators=1).fit(X, Y)),
            ValueError,
            "eval_set",
        ),
        (lambda: plot.vote_agreement(GaussianNB().fit(X, Y), X), TypeError, "GaussianNB is not"),
        (lambda: plot.vote_agreement(FOREST, X, Y[1:]), ValueError, "y has 149"),
        (
            lambda: plot.vote_agreement(ec.RandomForestRegressor(1).fit(X, X), X),
            ValueError,
            "one output",
        ),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_matplotlib_is_needed_only_to_draw():
    code = "import sys; sys.modules['matplotlib'] = None\n"
    code += "from ensemble_core import plot; plot.importances([1])"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[plot]"' in result.stderr.splitlines()[-1]


def test_out_of_bag_importances_bring_their_names():
    found = ec.explain.oob_importances(FOREST, X, Y)
    ax = plot.importances(found, ax=Figure().subplots())
    names = X.columns[np.argsort(-found.importances_mean, kind="stable")]
    assert [label.get_text() for label in ax.get_yticklabels()] == list(names)
    rows = X.to_numpy()
    unnamed = ec.RandomForestClassifier(2, random_state=0).fit(rows, Y)
    assert ec.explain.oob_importances(unnamed, rows, Y).feature_names is None
