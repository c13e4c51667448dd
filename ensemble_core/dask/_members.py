"""Fit a forest or a bag: each worker gathers the table, and makes a share of the members."""

import warnings
from collections.abc import Callable
from copy import copy
from functools import partial
from itertools import compress, pairwise
from typing import Any, NoReturn

import numpy as np
from dask.sizeof import sizeof
from distributed import Future
from scipy import sparse
from sklearn.utils import check_random_state

from .._data import warn
from .._progress import supplied, track
from .._storage import aligned
from .._utils.params import INT32_MAX
from ._partitions import Given, count_rows, join, partitions
from ._pieces import check_origin, fingerprint
from ._session import Session, tasks

_USABLE_MEMORY = 0.8  # above this share of its limit, a worker pauses
_BYTES_A_VALUE, _BYTES_A_ROW = 12, 64  # a float64 and its rank; targets, weights and row lists


class _ShareMade(Exception):
    """Ends a fit that was begun only to make some members."""


def _measure(given: Given) -> tuple[tuple[int, int], int]:
    """Return a partition's fingerprint, and the bytes that it takes when gathered and encoded."""
    X = given[0]
    n_values = X.nnz if sparse.issparse(X) else int(np.prod(X.shape))
    encoded = _BYTES_A_VALUE * n_values + _BYTES_A_ROW * count_rows(X)
    raw = sizeof(given)
    return fingerprint(given), raw + max(raw, encoded)


def _lanes(session: Session, needed: int, owner: str) -> list[str]:
    """List each worker once for every share that its threads and its memory can run at a time."""
    workers = session.workers()
    lanes = [
        address
        for address, worker in workers.items()
        for _ in range(int(min(worker.n_threads, _USABLE_MEMORY * worker.memory / needed)))
    ]
    if not lanes:
        raise MemoryError(
            f"{owner} needs the whole table on one worker: at least {needed / 1e9:.2f} GB once it "
            f"is encoded, within {_USABLE_MEMORY:.0%} of a limit of "
            f"{max(w.memory for w in workers.values()) / 1e9:.2f} GB. Boosting leaves the rows "
            "spread over the workers: use BoostedTreesClassifier or BoostedTreesRegressor."
        )
    return lanes


def _on(lanes: list[str]) -> dict[str, Any]:
    """Return the options that keep a task on these workers, unless they are gone."""
    return {"workers": sorted(set(lanes)), "allow_other_workers": True}


def _gather(given: list[Given], origins: list[tuple[int, int]]) -> Given:
    for part, origin in zip(given, origins, strict=True):  # a lost table is read anew
        check_origin(fingerprint(part), origin)
    return tuple(map(join, zip(*given, strict=True)))


def _start_table(session: Session, readings: list[Any], owner: str) -> tuple[Future, list[str]]:
    """Return the table and the lanes. The one reading stops if it outgrows every worker."""
    given = session.start(readings)
    measures = session.start(tasks(_measure, given))
    found: dict[Future, tuple[tuple[int, int], int]] = {}
    for more in session.as_finished(measures):
        found |= more
        lanes = _lanes(session, sum(size for _, size in found.values()), owner)
    origins = [found[measure][0] for measure in measures]
    counts = [n_rows for n_rows, _ in origins]
    parts, origins = list(compress(given, counts)), list(compress(origins, counts))
    if not parts:
        raise ValueError(f"X has no rows, but {owner} needs at least one.")
    return session.start(tasks(partial(_gather, origins=origins), [parts]), **_on(lanes))[0], lanes


def _fit(model: Any, names: list[str], table: Given, supplier: Callable) -> Any:
    """Fit in place: ``tasks`` gives each call its own copy of the model."""
    X, y, *others = table
    with supplied(model, supplier):
        model.fit(X, y, **{name: v for name, v in zip(names, others, strict=True) if v is not None})
    return model


def _make_share(model: Any, names: list[str], table: Given, share: slice) -> list[Any]:
    def supplier(make: Callable, seeds: Any) -> NoReturn:
        raise _ShareMade(list(make(seeds[share])) if len(seeds[share]) else [])

    try:
        _fit(model, names, table, supplier)
    except _ShareMade as made:
        return made.args[0]
    return []  # a warm start with nothing to add


def _assemble(model: Any, names: list[str], table: Given, shares: list[list[Any]]) -> Any:
    """Run the fit once more, with its members ready. Return it with its warnings."""
    members = [member for share in aligned(shares) for member in share]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fitted = _fit(model, names, table, lambda make, seeds: members)
    return fitted, [(str(each.message), each.category) for each in caught]


def _divide(model: Any, n_shares: int) -> list[slice]:
    is_warm = model.warm_start and hasattr(model, "estimator_")
    n_new = max(0, model.n_estimators - (len(model) if is_warm else 0))
    bounds = sorted({n_new * share // n_shares for share in range(n_shares + 1)})
    return [slice(*pair) for pair in pairwise(bounds)]


def fit_members(session: Session, estimator: Any, X: Any, y: Any, columns: dict[str, Any]) -> None:
    """Fit in place. ``columns`` are the other arguments of ``fit``, by name."""
    owner = type(estimator).__name__
    table, lanes = _start_table(session, partitions(session, X, y=y, **columns), owner)
    model = copy(estimator).set_params(verbose=0)
    if model.random_state is None:  # every share must draw the same seeds
        model.random_state = check_random_state(None).randint(INT32_MAX)
    shares = _divide(model, len(lanes))  # and no more, since each encodes the table anew
    make = partial(_make_share, model, list(columns))
    made = [
        session.start(tasks(make, [table], [share]), **_on([lane]))[0]
        for lane, share in zip(lanes, shares, strict=False)
    ]
    with track(estimator, (None, None, None), "member", shares[-1].stop if shares else 0) as shown:
        for future, share in zip(made, shares, strict=True):
            session.wait([future])
            for _ in range(share.start, share.stop):
                shown.end(lambda: None)
        assembly = tasks(partial(_assemble, model, list(columns)), [table], [made])
        ((fitted, caught),) = session.run(assembly, **_on(lanes))
    for message, category in caught:
        warn(message, category)
    if isinstance(estimator.random_state, np.random.RandomState):  # as a local fit would leave it
        estimator.random_state.set_state(fitted.random_state.get_state())
    params = estimator.get_params(deep=False)
    vars(estimator).clear()
    vars(estimator).update(vars(fitted) | params)
