"""Bagging calms polynomials of degree 20."""

from functools import partial

import numpy as np
from gallery import BLUE, GREEN, ORANGE, show
from matplotlib.figure import Figure
from numpy.polynomial.legendre import legvander
from sklearn.linear_model import Ridge

import ensemble_core as ec

POINTS, GRID = np.linspace(-1, 1, 30), np.linspace(-1, 1, 300)
TRUTH = np.sin(np.pi * GRID)
# A line in these features is a polynomial of degree 20 in x.
X, X_GRID = legvander(POINTS, 20), legvander(GRID, 20)
# The tiny penalty settles the fit of a member that drew fewer than 21 distinct points.
polynomial = partial(Ridge, alpha=1e-4)
DRAWS = {30: GREEN, 15: ORANGE}


def noisy_sample(seed):
    return np.sin(np.pi * POINTS) + np.random.default_rng(seed).normal(0, 0.3, len(POINTS))


def bag_curves(ys, n_members, n_draws):
    """Bag each sample; give the members' curves, and the bags'."""
    bags = [
        ec.BaggingRegressor(polynomial(), n_members, max_samples=n_draws, random_state=s).fit(X, y)
        for s, y in enumerate(ys)
    ]
    members = [[member.predict(X_GRID) for member in bag.estimators_] for bag in bags]
    return np.array(members), np.array([bag.predict(X_GRID) for bag in bags])


def error(curves):
    return np.mean((curves - TRUTH) ** 2)


def draw_curves(axes, curves, colour, title):
    axes.plot(GRID, curves[:10].T, color=colour, linewidth=0.8, alpha=0.7)
    axes.plot(GRID, TRUTH, color="black", linestyle="--", label="Truth")
    axes.set(ylim=(-3, 3), xticks=[-1, 0, 1], xlabel="x", ylabel="y", title=title)
    axes.legend(loc="upper center")


def run(quick):
    """Fit polynomials to 30 noisy points, and measure the error against the true curve."""
    n_samples, n_members = (4, 20) if quick else (40, 100)
    ys = [noisy_sample(seed) for seed in range(n_samples)]
    single = np.array([polynomial().fit(X, y).predict(X_GRID) for y in ys])
    found = {"One fit to all points": single}
    figure = Figure(figsize=(10, 3.4))
    left, middle, right = figure.subplots(1, 3)
    right.axhline(error(single), color=BLUE, linestyle="--", label="One fit")
    # Every disjoint group of a bag's members is a smaller bag.
    sizes = [size for size in range(1, n_members + 1) if n_members % size == 0]
    for n_draws, colour in DRAWS.items():
        members, bagged = bag_curves(ys, n_members, n_draws)
        found[f"Average member, {n_draws} draws"] = members
        found[f"Bagged, {n_draws} draws"] = bagged
        errors = [error(members.reshape(-1, size, len(GRID)).mean(axis=1)) for size in sizes]
        right.loglog(sizes, errors, color=colour, marker="o", label=f"{n_draws} draws")
    right.set(xlabel="Members", ylabel="Squared error", title=f"Mean over {n_samples} samples")
    right.legend()
    draw_curves(left, single, BLUE, "One fit to each sample")
    draw_curves(middle, found["Bagged, 15 draws"], ORANGE, "One bag to each sample, 15 draws")
    calm = [polynomial(alpha=1).fit(X, y).predict(X_GRID) for y in ys]
    found["One fit with a penalty of 1"] = np.array(calm)
    return figure, {name: {"Squared error": error(curves)} for name, curves in found.items()}


if __name__ == "__main__":
    show(run, __file__)
