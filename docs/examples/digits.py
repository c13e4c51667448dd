"""Trees, forests and boosters on Digits, and the pixels that they use."""

from types import SimpleNamespace

import numpy as np
from gallery import show
from matplotlib.figure import Figure
from sklearn import ensemble, tree
from sklearn.datasets import load_digits
from sklearn.model_selection import ShuffleSplit
from xgboost import XGBClassifier

import ensemble_core as ec

X, Y = load_digits(return_X_y=True)
N_SPLITS = 20
BOOSTING = {"max_depth": 5, "learning_rate": 0.3}

OURS = SimpleNamespace(
    tree=ec.DecisionTreeClassifier,
    forest=ec.RandomForestClassifier,
    boosting=ec.GradientBoostingClassifier,
    xgboost=ec.compat.XGBClassifier,
)
PEERS = SimpleNamespace(
    tree=tree.DecisionTreeClassifier,
    forest=ensemble.RandomForestClassifier,
    boosting=ensemble.GradientBoostingClassifier,
    xgboost=XGBClassifier,
)

# A title, how a library makes the model at a size, and the published accuracy at each size: from
# one split, in T. Bonald's lecture notes "Ensemble Methods".
ROWS = [
    (
        "Tree, depth {}",
        lambda library, size: library.tree(max_depth=size),
        {2: 0.32, 5: 0.68, 10: 0.84},
    ),
    (
        "One-vs-all trees, depth {}",
        lambda library, size: ec.ApprovalVotingClassifier(library.tree(max_depth=size)),
        {2: 0.95, 5: 0.98, 10: 0.98},
    ),
    (
        "Random forest of {}",
        lambda library, size: library.forest(size, max_depth=5),
        {1: 0.62, 5: 0.84, 20: 0.94},
    ),
    (
        "One-vs-all forests of {}",
        lambda library, size: ec.ApprovalVotingClassifier(library.forest(size, max_depth=5)),
        {1: 0.95, 5: 0.97, 20: 0.98},
    ),
    (
        "Gradient boosting to round {}",
        lambda library, size: library.boosting(n_estimators=size, **BOOSTING),
        {1: 0.86, 5: 0.92, 20: 0.96},
    ),
    (
        "XGBoost to round {}",
        lambda library, size: library.xgboost(n_estimators=size, n_jobs=1, **BOOSTING),
        {1: 0.91, 5: 0.94, 20: 0.96},
    ),
]


def accuracy(model, rows):
    """Score a model; a one-vs-all model by the mean accuracy of its ten binary learners."""
    if not isinstance(model, ec.ApprovalVotingClassifier):
        return model.score(X[rows], Y[rows])
    learners = enumerate(model.estimators_)
    return np.mean([each.score(X[rows], Y[rows] == digit) for digit, each in learners])


def accuracies(model, n_splits):
    splits = ShuffleSplit(n_splits, test_size=359, random_state=0).split(X)
    return np.array(
        [
            accuracy(model.set_params(random_state=seed).fit(X[train], Y[train]), test)
            for seed, (train, test) in enumerate(splits)
        ]
    )


def compare(quick):
    table = {}
    for title, make, figures in ROWS:
        for size, published in figures.items():
            ours = accuracies(make(OURS, size), 1 if quick else N_SPLITS)
            row = table[title.format(size)] = {"Published": f"{published:.2f}", "Ours": ours.mean()}
            if not quick:
                peers = accuracies(make(PEERS, size), N_SPLITS)
                row["Peers"] = peers.mean()
                row["Noise"] = f"{np.std(ours - peers, ddof=1) / np.sqrt(N_SPLITS):.4f}"
    return table


def paint(axes, pixels, colours="magma"):
    axes.imshow(np.reshape(pixels, (8, 8)), cmap=colours, vmin=0)
    axes.set(xticks=[], yticks=[], frame_on=False)


def draw_importances():
    models = {
        "Tree": OURS.tree(max_depth=5),
        "Forest": OURS.forest(20, max_depth=5),
        "Gradient boosting": OURS.boosting(n_estimators=20, **BOOSTING),
        "XGBoost": OURS.xgboost(n_estimators=20, **BOOSTING),
    }
    figure = Figure(figsize=(9, 5))
    top, bottom = figure.subfigures(2, height_ratios=[4, 5])
    for axes, (title, model) in zip(top.subplots(1, len(models)), models.items(), strict=True):
        paint(axes, model.set_params(random_state=0).fit(X, Y).feature_importances_)
        axes.set_title(title)
    means, *rows = bottom.subplots(3, 10)
    means[0].set_ylabel("Digit")
    for digit, axes in enumerate(means):
        paint(axes, X[digit == Y].mean(axis=0), "gray_r")
    for row, name in zip(rows, ("Tree", "Forest"), strict=True):
        row[0].set_ylabel(name)
        vote = ec.ApprovalVotingClassifier(models[name]).fit(X, Y)
        for axes, learner in zip(row, vote.estimators_, strict=True):
            paint(axes, learner.feature_importances_)
    bottom.suptitle("One digit against the rest", fontsize=11)
    return figure


def run(quick):
    """Score each model on 1,438 training and 359 test rows, and draw its importances."""
    return draw_importances(), compare(quick)


if __name__ == "__main__":
    show(run, __file__)
