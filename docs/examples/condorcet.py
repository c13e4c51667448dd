"""A majority gains from more voters only as far as they err independently."""

import numpy as np
from gallery import show
from matplotlib.figure import Figure

from ensemble_core.diagnostics import jury_accuracy
from ensemble_core.voting import hard_vote

P = 0.6
SIZES = [1, 3, 5, 9, 15, 25, 41, 61, 81, 101]


def simulate(correlation, n_cases, rng):
    """Some cases are hard for everyone: a beta law of difficulty gives errors this correlation."""
    truth, chance = rng.integers(2, size=n_cases), P
    if correlation:
        concentration = 1 / correlation - 1
        chance = rng.beta(P * concentration, (1 - P) * concentration, n_cases)
    is_right = rng.random((max(SIZES), n_cases)) < chance
    votes = np.where(is_right, truth, 1 - truth)
    return [np.mean(hard_vote(votes[:size], classes=[0, 1]) == truth) for size in SIZES]


def run(quick):
    """Simulate juries whose voters are each right 60% of the time."""
    rng = np.random.default_rng(0)
    figure = Figure(figsize=(7.5, 3.6))
    axes = figure.subplots()
    odd = np.arange(1, max(SIZES) + 1, 2)
    axes.plot(odd, jury_accuracy(P, odd), color="black", linewidth=1, label="Condorcet's formula")
    curves = {"Formula": jury_accuracy(P, SIZES)}
    for correlation in (0, 0.02, 0.1, 0.5):
        name = f"Correlation {correlation}" if correlation else "Independent"
        curves[name] = simulate(correlation, 4_000 if quick else 100_000, rng)
        axes.plot(SIZES, curves[name], "o-" if correlation else "o", markersize=4, label=name)
    axes.set(xlabel="Voters, each right 60% of the time", ylabel="The majority is right")
    figure.legend(loc="outside right center")
    return figure, {
        name: {f"Jury of {size}": curve[SIZES.index(size)] for size in (1, 15, 101)}
        for name, curve in curves.items()
    }


if __name__ == "__main__":
    show(run, __file__)
