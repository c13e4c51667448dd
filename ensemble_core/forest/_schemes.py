"""From a forest's ``bootstrap``, ``sampling``, ``max_samples`` and ``groups`` to its draws."""

from numbers import Integral
from typing import Any

import numpy as np

from .._data import (
    TrainingSet,
    class_weights,
    read_groups,
    warn,
)
from .._ensemble.row_sampling import RowSampling, count_draws, digest_of, is_few, within_reach

_DISTINCT_SHARE = 0.632  # 1 - 1/e: the share of the rows that a bootstrap sample holds
_BALANCING = ("balanced", "balanced_subsample")


def _without_replacement(max_samples: Any, training: TrainingSet) -> RowSampling:
    n_rows = training.features.shape[0]
    if max_samples is None:
        n_draws = round(_DISTINCT_SHARE * n_rows)
    else:
        n_draws = count_draws(max_samples, training, by_weight=False)
    if n_draws > n_rows:
        raise ValueError(
            f'max_samples={max_samples} asks for {n_draws} rows, but sampling="without_replacement"'
            f" can draw at most the {n_rows} rows of positive weight."
        )
    return RowSampling(training, n_draws, replace=False).carrying(training.weights)


def _balanced(max_samples: Any, class_weight: Any, training: TrainingSet) -> RowSampling:
    assert training.y is not None
    if training.y.shape[1] > 1:
        raise ValueError(f'sampling="balanced" needs one output, but y has {training.y.shape[1]}.')
    _, strata, sizes = np.unique(training.y[:, 0], return_inverse=True, return_counts=True)
    n_classes = len(sizes)
    if max_samples is None:
        each = int(sizes.min())
        if each * n_classes < sizes.sum() / 2 and is_few(each * n_classes, sizes.sum()):
            warn(
                f'Under sampling="balanced" a tree draws only {each * n_classes} rows, because '
                f"the smallest class has {each}. Set max_samples to draw more."
            )
    else:
        each = count_draws(max_samples, training) // n_classes
    if each == 0:
        raise ValueError(
            f'max_samples={max_samples} is too small for sampling="balanced" to draw a row of '
            f"each of the {n_classes} classes."
        )
    sampling = RowSampling(training, each * n_classes)
    sampling.strata = strata.astype(np.min_scalar_type(n_classes))
    # A class's factor cancels out of the chances within the class, so its rows carry it instead.
    if class_weight is not None and np.ravel(class_weight)[0] not in _BALANCING:
        sampling.carried = class_weights(class_weight, training.y, training.classes, None)
    return sampling


def _by_group(max_samples: Any, groups: Any, training: TrainingSet) -> RowSampling:
    if groups is None:
        raise ValueError('sampling="groups" needs a label for each row: fit(X, y, groups=...).')
    codes = read_groups(groups, training.n_rows_given)
    # A group whose rows all have weight 0 is never drawn, and takes no number before the others.
    kept = codes if training.kept is None else codes[training.kept]
    present = kept[np.sort(np.unique(kept, return_index=True)[1])]
    numbers = np.full(codes.max() + 1, len(present), np.min_scalar_type(len(present)))
    numbers[present] = np.arange(len(present))
    n_draws = len(present) if max_samples is None else max_samples
    if not isinstance(n_draws, Integral):
        n_draws = max(1, min(n_draws * len(present), 2.0**63))
    n_draws = within_reach(int(n_draws), max_samples, len(kept))
    sampling = RowSampling(training, n_draws).carrying(training.weights)
    sampling.groups = numbers[codes]
    return sampling


def plan_sampling(forest: Any, training: TrainingSet, groups: Any) -> RowSampling:
    """Return the draws that a forest with a target asks for, or say what does not agree."""
    scheme, max_samples = forest.sampling, forest.max_samples
    if groups is not None and scheme != "groups":
        raise ValueError(f'groups is used only with sampling="groups", but sampling={scheme!r}.')
    if not forest.bootstrap:
        if max_samples is not None:
            raise ValueError(
                "`max_sample` cannot be set if `bootstrap=False`. Either switch to "
                "`bootstrap=True` or set `max_sample=None`."
            )
        if forest.oob_score:
            raise ValueError("oob_score needs bootstrap=True: without it, no row is out of bag.")
        if scheme != "rows":
            raise ValueError(
                f"sampling={scheme!r} needs bootstrap=True: without it, each tree has all the rows."
            )
        return RowSampling(training, None)
    if scheme == "without_replacement":
        sampling = _without_replacement(max_samples, training)
    elif scheme == "balanced":
        sampling = _balanced(max_samples, forest.class_weight, training)
    elif scheme == "groups":
        sampling = _by_group(max_samples, groups, training)
    else:
        sampling = RowSampling(training, count_draws(max_samples, training))
    assert training.y is not None
    sampling.target_digest = digest_of(training.y)
    return sampling
