"""Bagging calms polynomials of degree 20."""

import numpy as np
from gallery import BLUE, GREY, ORANGE, show
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import ensemble_core as ec

# The points lie closer together near the ends, where a polynomial is least constrained.
X = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 36))[:, None]
GRID = np.linspace(-1, 1, 300)[:, None]
TRUTH = np.sin(np.pi * GRID[:, 0])
POLYNOMIAL = make_pipeline(PolynomialFeatures(20, include_bias=False), Ridge(1e-7, solver="svd"))


def experiment(seed, n_members):
    """Give one noisy sample, the curves of the bag's members, and one fit to all the points."""
    y = np.sin(np.pi * X[:, 0]) + np.random.default_rng(seed).normal(0, 0.3, len(X))
    bag = ec.BaggingRegressor(POLYNOMIAL, n_estimators=n_members, random_state=seed).fit(X, y)
    members = np.array([member.predict(GRID) for member in bag.estimators_])
    return y, members, bag.predict(GRID), POLYNOMIAL.fit(X, y).predict(GRID)


def error(curves):
    return np.mean((curves - TRUTH) ** 2)


def run(quick):
    """Bag polynomials on 36 noisy points, and measure the error against the true curve."""
    n_samples, n_members = (2, 20) if quick else (40, 100)
    ys, members, bagged, single = map(
        np.array, zip(*(experiment(seed, n_members) for seed in range(n_samples)), strict=True)
    )
    # Every disjoint group of a bag's members is a smaller bag.
    sizes = [size for size in range(1, n_members + 1) if n_members % size == 0]
    errors = [error(members.reshape(-1, size, len(GRID)).mean(axis=1)) for size in sizes]

    figure = Figure(figsize=(9, 3.6))
    left, right = figure.subplots(1, 2)
    left.plot(GRID, members[0].T, color=GREY, linewidth=0.5, alpha=0.5)[0].set_label("Members")
    left.plot(GRID, bagged[0], color=ORANGE, linewidth=2, label="Bagged")
    left.plot(GRID, TRUTH, color="black", linestyle="--", label="Truth")
    left.scatter(X, ys[0], s=12, color=BLUE, zorder=3)
    left.set(ylim=(-2.5, 2.5), xlabel="x", ylabel="y", title="One sample of 36 points")
    left.set_xticks([-1, 0, 1])
    left.legend(loc="upper left", frameon=True)
    right.axhline(error(members), color=GREY, label="Average member")
    right.loglog(sizes, errors, color=ORANGE, marker="o", label="Bagged")
    right.axhline(error(single), color=BLUE, linestyle="--", label="One fit to all points")
    right.set(xlabel="Members", ylabel="Squared error", title=f"Mean over {n_samples} samples")
    right.legend(loc="upper right", bbox_to_anchor=(1, 0.92))
    found = {"Average member": members, "Bagged": bagged, "One fit to all points": single}
    return figure, {name: {"Squared error": error(curves)} for name, curves in found.items()}


if __name__ == "__main__":
    show(run, __file__)
