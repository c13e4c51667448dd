"""Changes to a finished model: a choice of its rounds, and new values for its leaves."""

from collections.abc import Sequence
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from ..._formats.lightgbm_writer import shrinkage_of
from ..._formats.model import LibraryModel
from ..._tree.arrays import LEAF
from ..._utils.typing import Floats, Ints
from .._fit import Fit


def part(model: LibraryModel, rounds: Sequence[int]) -> LibraryModel:
    """Return the model of some rounds. The base score belongs to the first."""
    if rounds == range(model.n_rounds):
        return model
    notes = model.notes | {"shrinkage": [shrinkage_of(model, round_) for round_ in rounds]}
    return replace(model.of_rounds(rounds, 0 in rounds), notes=notes)


def folded(model: LibraryModel) -> LibraryModel:
    """Return the same model, whose trees hold their rates and the base score.

    Its rounds are new lists.
    """
    booster, rounds = model.booster, []
    for round_, (trees, rate) in enumerate(zip(booster.rounds, booster.rates, strict=True)):
        shifts = booster.base * (round_ == 0)
        rounds.append(
            [
                own._replace(
                    leaf_value=own.leaf_value * rate + shift,
                    inner_value=own.inner_value * rate + shift,
                )
                for own, shift in zip(trees, shifts, strict=True)
            ]
        )
    zeros = np.zeros_like(booster.base)
    notes = model.notes | {"shrinkage": [shrinkage_of(model, i) for i in range(model.n_rounds)]}
    booster = booster.changed(base=zeros, start=zeros, rounds=rounds, rates=[1.0] * len(rounds))
    return replace(model, booster=booster, notes=notes)


def with_leaf(
    model: LibraryModel, round_: int, output: int, node: int, value: float
) -> LibraryModel:
    """Return the model with another value in the leaf at a node."""
    model = folded(model)
    arrays = model.booster.rounds[round_][output]
    arrays.leaf_value[np.count_nonzero(arrays.right[:node] == LEAF)] = value
    return model


def refitted(
    model: LibraryModel, fit: Fit, leaves: Ints, p: SimpleNamespace, decay: float
) -> LibraryModel:
    """Move each leaf towards the Newton step of the fit's rows, which reach these ``leaves``."""
    model, dataset = folded(model), fit.plan.dataset
    start = fit.rows._start(model.booster.n_outputs)
    raw: Floats = (
        np.zeros((dataset.n_rows, model.booster.n_outputs))
        if start is None
        else dataset.own_rows(start).copy()
    )
    columns = iter(dataset.own_rows(leaves).T)
    l1, l2 = dataset.as_given_limit(p.lambda_l1), dataset.as_given_limit(p.lambda_l2)
    most = p.max_delta_step if p.max_delta_step > 0 else np.inf
    for trees, rate in zip(model.booster.rounds, model.notes["shrinkage"], strict=True):
        pairs = fit.derivatives_at(raw)
        for output, arrays in enumerate(trees):
            places = (np.cumsum(arrays.right == LEAF) - 1)[next(columns)]
            values = arrays.leaf_value[:, 0]
            g, h = (np.bincount(places, each, len(values)) for each in pairs[output].T)
            steps = -np.sign(g) * np.maximum(np.abs(g) - l1, 0) / (h + l2 + 1e-15)
            values[:] = decay * values + (1 - decay) * rate * steps.clip(-most, most)
            raw[:, output] += values[places]
    return model
