"""Three sites keep their rows private, and share only models and error counts."""

import numpy as np
from gallery import show
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.metrics import recall_score
from sklearn.model_selection import train_test_split

import ensemble_core as ec

NEVER_SEEN = {"North": [0, 1, 2], "East": [3, 4, 5], "South": [6, 7, 8]}


def work_at_site(X, y, forest):
    """Return all that leaves a site: its model, and its mistakes on rows that it held out."""
    X_fit, X_check, y_fit, y_check = train_test_split(X, y, stratify=y, random_state=0)
    forest.fit(X_fit, y_fit)
    return forest, np.count_nonzero(forest.predict(X_check) != y_check), len(y_check)


def run(quick):
    """Give each site a third of the digits' rows, less three digits that it never sees."""
    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=0)

    def forest():
        return ec.RandomForestClassifier(20 if quick else 200, random_state=0)

    models, errors, private = {}, [], []
    for index, (site, unseen) in enumerate(NEVER_SEEN.items()):
        private.append((np.arange(len(y)) % 3 == index) & ~np.isin(y, unseen))
        models[site], wrong, checked = work_at_site(X[private[-1]], y[private[-1]], forest())
        errors.append(wrong / checked)

    models["Vote"] = ec.VotingClassifier.from_fitted(
        list(models.items()), errors=errors, weights="accuracy", voting="soft"
    )
    everything = np.any(private, axis=0)
    models["All rows in one place"] = forest().fit(X[everything], y[everything])

    recalls = [recall_score(y_test, m.predict(X_test), average=None) for m in models.values()]
    figure = Figure(figsize=(7.5, 3))
    axes = figure.subplots()
    axes.imshow(recalls, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, digit), recall in np.ndenumerate(recalls):
        colour = "white" if recall > 0.5 else "black"
        axes.text(digit, row, f"{recall:.0%}", color=colour, ha="center", va="center")
    axes.set_yticks(range(len(models)), list(models))
    axes.set(xticks=range(10), xlabel="Digit", title="Share of each digit that is recognised")
    return figure, {name: {"Accuracy": m.score(X_test, y_test)} for name, m in models.items()}


if __name__ == "__main__":
    show(run, __file__)
