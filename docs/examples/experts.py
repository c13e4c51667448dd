"""Three lines with a gate follow a zigzag that their plain average cannot."""

import numpy as np
from gallery import GREY, PINK, show
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

import ensemble_core as ec


def sample(n_rows, rng):
    x = rng.uniform(-3, 3, n_rows)
    return x[:, None], np.interp(x, [-3, -1, 1, 3], [-1, 1.5, -1, 0.5]) + rng.normal(
        0, 0.15, n_rows
    )


def run(quick):
    """Fit the same three members apart and averaged, and then jointly with a gate."""
    rng = np.random.default_rng(0)
    (X, y), (X_test, y_test) = sample(150 if quick else 400, rng), sample(2000, rng)
    lines = [(name, LinearRegression()) for name in "abc"]
    average = ec.VotingRegressor(lines).fit(X, y)
    mixture = ec.MixtureOfExpertsRegressor(lines, random_state=0).fit(X, y)

    grid = np.linspace(-3, 3, 300)[:, None]
    figure = Figure(figsize=(7.5, 4.4))
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    top.scatter(X, y, s=6, color=GREY)
    for index, expert in enumerate(mixture.estimators_, start=1):
        top.plot(grid, expert.predict(grid), "--", linewidth=1, label=f"Expert {index}")
    top.plot(grid, mixture.predict(grid), color="black", linewidth=2, label="Mixture")
    top.plot(grid, average.predict(grid), color=PINK, linewidth=2, label="Plain average")
    top.set(ylim=(-1.7, 2.2), ylabel="y")
    bottom.plot(grid, mixture.gate_weights(grid))
    bottom.set(xlabel="x", ylabel="Gate")
    figure.legend(loc="outside right center")
    models = {"Plain average": average, "Mixture of experts": mixture}
    return figure, {name: {"Test R²": m.score(X_test, y_test)} for name, m in models.items()}


if __name__ == "__main__":
    show(run, __file__)
