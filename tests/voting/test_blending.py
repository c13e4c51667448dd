"""Out-of-fold predictions, the leaderboard and greedy weights."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.datasets import make_classification, make_friedman1
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold, RepeatedKFold, TimeSeriesSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB

import ensemble_core as ec
from ensemble_core.voting import greedy_weights, hard_vote, median, pool_weights
from tests.storage.common import reloaded

X, CODES = make_classification(150, 6, n_informative=4, flip_y=0.15, random_state=1)
Y = np.array(["no", "yes"])[CODES]
NUMBERS, TARGET = make_friedman1(120, 5, noise=1, random_state=0)
WEIGHTS = np.random.default_rng(0).integers(1, 4, len(Y)).astype(float)
FOLDS = KFold(3)
CLASSIFIERS = [
    ("line", LogisticRegression()),
    ("bayes", GaussianNB()),
    ("tree", ec.DecisionTreeClassifier(max_depth=4, random_state=0)),
]
REGRESSORS = [
    ("line", LinearRegression()),
    ("tree", ec.DecisionTreeRegressor(max_depth=5, random_state=0)),
    ("stump", ec.DecisionTreeRegressor(max_depth=1)),
]
SHARES = {
    name: cross_val_predict(model, X, Y, cv=FOLDS, method="predict_proba")
    for name, model in CLASSIFIERS
}
POSITIVE = np.array([shares[:, 1] for shares in SHARES.values()])


def slow_selection(predictions, merit, n_steps):
    chosen, means = [], []
    for _ in range(n_steps):
        tried = [
            merit(predictions[[*chosen, each]].mean(axis=0)) for each in range(len(predictions))
        ]
        chosen.append(int(np.argmax(tried)))
        means.append(max(tried))
    best = chosen[: np.argmax(np.round(means, 12)) + 1]
    return np.bincount(best, minlength=len(predictions)) / len(best)


@pytest.mark.parametrize(
    ("scoring", "metric"),
    [
        ("roc_auc", metrics.roc_auc_score),
        ("average_precision", metrics.average_precision_score),
        ("neg_log_loss", lambda *given, **weights: -metrics.log_loss(*given, **weights)),
        ("r2", metrics.r2_score),
    ],
)
def test_greedy_weights_follow_the_definition(scoring, metric):
    expected = slow_selection(POSITIVE, lambda p: metric(CODES, p, sample_weight=WEIGHTS), 8)
    assert np.count_nonzero(expected) > 1
    found = greedy_weights(POSITIVE, CODES, scoring, sample_weight=WEIGHTS, n_steps=8)
    assert_allclose(found, expected)


def test_probabilities_come_in_any_form():
    expected = greedy_weights(POSITIVE, CODES, "roc_auc")
    assert_allclose(greedy_weights(SHARES, Y, "roc_auc"), expected)
    assert_allclose(greedy_weights(POSITIVE, Y, "roc_auc"), expected)
    turned = (shares[:, ::-1] for shares in SHARES.values())
    assert_allclose(greedy_weights(turned, Y, "roc_auc", classes=["yes", "no"]), expected)
    assert_allclose(greedy_weights(SHARES, Y), pool_weights(SHARES.values(), CODES), atol=0.03)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scoring": "auc"}, "Here it is 'roc_auc'"),
        ({"scoring": metrics.roc_auc_score}, "make_scorer"),
        ({"scoring": lambda model, X, y: np.nan}, "NaN or -inf for every blend"),
        ({"n_steps": 0}, "n_steps"),
        ({"y": Y[1:]}, "each of the 149 rows"),
        ({"predictions": []}, "at least one member"),
        ({"predictions": [POSITIVE[0], POSITIVE[1] * np.nan]}, "finite"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        greedy_weights(**{"predictions": SHARES, "y": Y} | arguments)


class Counted(GaussianNB):
    n_fits = 0

    def fit(self, X, y):
        Counted.n_fits += 1
        return super().fit(X, y)


def test_a_greedy_soft_vote():
    members, before = [CLASSIFIERS[0], ("bayes", Counted()), CLASSIFIERS[2]], Counted.n_fits
    vote = ec.VotingClassifier(
        [*members, ("gone", "drop")], voting="soft", weights="greedy", scoring="roc_auc", cv=FOLDS
    ).fit(X, Y)
    assert Counted.n_fits - before == 3 + 1
    assert vote.oof_predictions_.keys() == SHARES.keys()
    for name, shares in SHARES.items():
        assert_allclose(vote.oof_predictions_[name], shares)
    assert_allclose(vote.weights_, greedy_weights(SHARES, Y, "roc_auc"))
    board = vote.leaderboard_
    assert board["name"] == [*SHARES, "blend"]
    scores = [metrics.roc_auc_score(Y, p) for p in (*POSITIVE, vote.weights_ @ POSITIVE)]
    assert_allclose(board["score"], scores)
    assert scores[-1] > max(scores[:-1])
    assert_allclose(board["weight"], [*vote.weights_, 1])
    assert board["time"].min() > 0 and board["time"][:-1].sum() < board["time"][-1]

    assert hasattr(pickle.loads(pickle.dumps(vote)), "oof_predictions_")
    twin = reloaded(vote.set_params(bayes=GaussianNB()).fit(X, Y))
    assert not hasattr(twin, "oof_predictions_")
    assert_allclose(twin.leaderboard_["score"], scores)
    vote.set_params(weights=None, scoring=None).fit(X, Y)
    assert not hasattr(vote, "leaderboard_") and not hasattr(vote, "oof_predictions_")


def test_a_hard_vote_is_scored_by_its_labels():
    scorer = metrics.make_scorer(metrics.f1_score, pos_label="no")
    vote = ec.VotingClassifier(CLASSIFIERS, weights=[2, 2, 3], scoring=scorer, cv=FOLDS).fit(X, Y)
    labels = [cross_val_predict(model, X, Y, cv=FOLDS) for _, model in CLASSIFIERS]
    assert_array_equal(list(vote.oof_predictions_.values()), labels)
    scores = [
        metrics.f1_score(Y, p, pos_label="no")
        for p in (*labels, hard_vote(labels, weights=[2, 2, 3]))
    ]
    assert_allclose(vote.leaderboard_["score"], scores)
    with pytest.raises(ValueError, match="Set voting='soft'"):
        vote.set_params(scoring="roc_auc").fit(X, Y)


@pytest.mark.parametrize("voting", ["hard", "soft", "approval", "ranked", "average"])
def test_the_blend_is_scored_as_the_vote_predicts(voting):
    grades = np.digitize(TARGET, [11, 17])
    models = [
        (name, ec.DecisionTreeClassifier(max_depth=int(name), max_features=2, random_state=1))
        for name in "234"
    ]
    models = [(name, model.fit(NUMBERS[:60], grades[:60])) for name, model in models]
    options = {"voting": voting, "weights": "greedy", "scoring": "accuracy"}
    vote = ec.VotingClassifier.from_fitted(models, NUMBERS[60:], grades[60:], **options)
    assert vote.leaderboard_["score"][-1] == pytest.approx(vote.score(NUMBERS[60:], grades[60:]))
    with pytest.raises(ValueError, match="'greedy' needs X and y"):
        ec.VotingClassifier.from_fitted(models, errors=[0.1] * 3, **options)


def test_a_greedy_median_on_time_folds():
    vote = ec.VotingRegressor(
        REGRESSORS,
        weights="greedy",
        aggregate="median",
        scoring="neg_mean_absolute_error",
        cv=TimeSeriesSplit(3),
    ).fit(NUMBERS, TARGET, WEIGHTS[:120])
    held = np.array(list(vote.oof_predictions_.values()))
    assert np.isnan(held[:, :30]).all()
    blend = median(held[:, 30:], vote.weights_)
    error = metrics.mean_absolute_error(TARGET[30:], blend, sample_weight=WEIGHTS[30:120])
    assert vote.leaderboard_["score"][-1] == pytest.approx(-error)
    assert vote.leaderboard_["score"][-1] == vote.leaderboard_["score"].max()
    assert_allclose(greedy_weights(held, TARGET), greedy_weights(held[:, 30:], TARGET[30:]))


def test_a_row_that_is_held_out_twice_gets_the_mean():
    cv = RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    splits = list(cv.split(NUMBERS))
    runs = [
        cross_val_predict(LinearRegression(), NUMBERS, TARGET, cv=splits[i : i + 2]) for i in (0, 2)
    ]
    for model in (ec.VotingRegressor(REGRESSORS, weights="pool"), ec.StackingRegressor(REGRESSORS)):
        model.set_params(cv=cv).fit(NUMBERS, TARGET)
        assert_allclose(model.oof_predictions_["line"], np.mean(runs, axis=0))


def test_views_are_ranked_on_the_rows_that_have_them_all():
    gappy = np.where((np.arange(150) % 5 == 0)[:, None] & (np.arange(6) < 3), np.nan, X)
    members = [("left", GaussianNB(), [0, 1, 2]), ("right", GaussianNB(), [3, 4, 5])]
    vote = ec.MultiViewClassifier(members, weights="greedy", cv=FOLDS).fit(gappy, Y)
    left, right = vote.oof_predictions_.values()
    assert_array_equal(left != left, complete := np.isnan(gappy[:, 0]))
    assert vote.leaderboard_["score"][1] == pytest.approx(np.mean((right == Y)[~complete]))


def test_a_stack_reports_its_members():
    stack = ec.StackingClassifier(CLASSIFIERS, cv=FOLDS).fit(X, Y)
    for name, shares in SHARES.items():
        assert_allclose(stack.oof_predictions_[name], shares, atol=1e-12)
    board, sizes = stack.leaderboard_, np.abs(stack.final_estimator_.coef_[0])
    assert_allclose(board["score"][:2], [-metrics.log_loss(Y, p) for p in POSITIVE[:2]])
    assert_allclose(board["weight"], [*sizes / sizes.sum(), 1])
    assert -0.7 < board["score"][-1] < -0.3
    assert not hasattr(reloaded(stack), "oof_predictions_")


def test_a_final_estimator_that_memorises_is_scored_honestly():
    noise = np.random.default_rng(0).permutation(Y)
    stack = ec.StackingClassifier(
        CLASSIFIERS, ec.DecisionTreeClassifier(random_state=0), cv=FOLDS, scoring="accuracy"
    )
    assert 0.35 < stack.fit(X, noise).leaderboard_["score"][-1] < 0.65


def test_a_stack_of_members_without_probabilities():
    members = [
        ("ridge", RidgeClassifier()),
        ("number", LinearRegression()),
        ("0", DummyClassifier()),
    ]
    stack = ec.StackingClassifier(members, cv=FOLDS, scoring="roc_auc").fit(X, Y)
    scores = cross_val_predict(RidgeClassifier(), X, Y, cv=FOLDS, method="decision_function")
    assert_allclose(stack.oof_predictions_["ridge"], scores)
    assert stack.leaderboard_["score"][0] == pytest.approx(metrics.roc_auc_score(Y, scores))
    assert_array_equal(np.isnan(stack.leaderboard_["score"]), [False, True, False, False])


def test_a_stack_of_many_labels():
    y, tree = np.column_stack([CODES, X[:, 0] > 0]), CLASSIFIERS[2][1]
    stack = ec.StackingClassifier([("tree", tree)], tree, cv=FOLDS).fit(X, y)
    expected = metrics.accuracy_score(y, cross_val_predict(tree, X, y, cv=FOLDS))
    assert stack.leaderboard_["score"][0] == pytest.approx(expected)
    assert stack.oof_predictions_["tree"].shape == y.shape
