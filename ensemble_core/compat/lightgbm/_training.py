"""LightGBM's ``train`` and ``cv``."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.model_selection import GroupKFold

from ..._formats.model import LibraryModel
from ..._formats.reading import damage_reported, read_bytes
from ..._storage import Stored
from ..._utils.params import REPEATS, check_params
from .._booster import Watcher, run_rounds
from .._folds import drawn_folds, given_folds
from .._parameters import listed
from .._rows import is_path
from . import _editing
from ._booster import Booster
from ._dataset import Dataset, check_dataset
from ._table import TABLE
from .callback import CallbackEnv, EarlyStopException, FoldsResult, early_stopping


def prepared(params: Any, num_boost_round: int, owner: str) -> tuple[dict[str, Any], Any]:
    """Return the parameters with their number of rounds, and any objective function apart."""
    if not isinstance(params, dict):
        raise TypeError(f"params must be a dict, not a {type(params).__name__}.")
    separate = ("objective", "num_iterations")
    given = TABLE.resolve(
        {n: v for n, v in params.items() if TABLE.mains.get(n) in separate}, owner
    )
    rest = {name: value for name, value in params.items() if TABLE.mains.get(name) not in separate}
    n_rounds = given.setdefault("num_iterations", num_boost_round)
    check_params(owner, {"num_boost_round": REPEATS}, {"num_boost_round": n_rounds})
    function = given["objective"] if callable(given.get("objective")) else None
    return rest | given | ({"objective": "none"} if function else {}), function


def earlier_model(init_model: Any) -> LibraryModel | None:
    """Return the rounds of a booster, an estimator or a file, up to the best."""
    if init_model is None:
        return None
    booster = (
        Booster(model_file=init_model)
        if is_path(init_model)
        else getattr(init_model, "booster_", init_model)
    )
    if not isinstance(booster, Booster):
        raise TypeError(
            f"init_model must be a Booster or a path, not a {type(init_model).__name__}."
        )
    return _editing.part(booster._model, booster._rounds(0, None))


def _run(
    model: Any,
    boosters: list[Booster],
    params: dict[str, Any],
    fobj: Any,
    evaluate: Callable[[], Any] | None,
    callbacks: Any,
    watcher: Watcher | None = None,
) -> tuple[int, Any]:
    """Add the rounds. Return the best number of them, or 0, and the results there or at the end."""
    p, callbacks = boosters[0]._settings(), listed(callbacks)
    if not all(map(callable, callbacks)):
        raise TypeError("Each of the callbacks must be a function of a CallbackEnv.")
    if p.early_stopping_round > 0:
        is_loud = p.verbosity is None or int(p.verbosity) > 0
        callbacks.append(
            early_stopping(
                p.early_stopping_round, p.first_metric_only, is_loud, p.early_stopping_min_delta
            )
        )
    callbacks.sort(key=lambda callback: getattr(callback, "order", -1))
    first = boosters[0].current_iteration()
    rounds, results = range(first, first + params["num_iterations"]), list[Any]()

    def call(number: int, known: Any) -> None:
        for callback in callbacks:
            if bool(getattr(callback, "before_iteration", False)) == (known is None):
                callback(CallbackEnv(model, params, number, rounds.start, rounds.stop, known))

    def after(number: int) -> None:
        nonlocal results
        call(number, results := evaluate() if evaluate else [])

    def advance(n: int) -> None:
        for booster in boosters:
            booster._add_rounds(n, fobj)

    try:
        hooks: tuple[Any, Any] = (
            (lambda number: call(number, None), after) if callbacks or evaluate else (None, None)
        )
        run_rounds(rounds, advance, *hooks, watcher)
    except EarlyStopException as stop:
        return stop.best_iteration + 1, stop.best_score
    return 0, results


def boost(
    booster: Booster,
    params: dict[str, Any],
    fobj: Any,
    sets: list[Any],
    names: list[str],
    feval: Any,
    callbacks: Any,
    watcher: Watcher | None = None,
) -> Booster:
    """Add the rounds that the parameters ask for, and note the best one."""
    for number, rows in enumerate(sets):
        name = names[number] if number < len(names) else None
        if rows is booster.train_set:
            booster.set_train_data_name(name or "training")
        else:
            booster.add_valid(rows, name or f"valid_{number}")
    measures_training = any(rows is booster.train_set for rows in sets)

    def evaluate() -> Any:
        return (booster.eval_train(feval) if measures_training else []) + booster.eval_valid(feval)

    booster.best_iteration, results = _run(
        booster, [booster], params, fobj, evaluate if sets else None, callbacks, watcher
    )
    for name, metric, value, *_ in results:
        booster.best_score.setdefault(name, {})[metric] = value
    return booster


def finished(booster: Booster) -> Booster:
    """Drop the rounds after the best, and the rows."""
    booster.free_dataset()
    booster._hold(_editing.part(booster._model, booster._rounds(0, None)))
    return booster


def train(
    params: dict[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    valid_sets: Any = None,
    valid_names: Any = None,
    feval: Any = None,
    init_model: Any = None,
    keep_training_booster: bool = False,
    callbacks: Any = None,
) -> Booster:
    """Return a booster with ``num_boost_round`` rounds, after any that ``init_model`` has.

    Parameters
    ----------
    params : dict
        Those of :class:`LGBMModel`, without its own. An objective function takes the raw scores
        and ``train_set``, and applies any weights itself.
    train_set : Dataset
    num_boost_round : int, default=100
        ``num_iterations`` among the parameters overrides it.
    valid_sets : list of Dataset, default=None
        The sets to measure after each round.
    valid_names : list of str, default=None
    feval : callable or list of callable, default=None
        ``(predictions, rows) -> (name, value, is_higher_better)``. With an objective function it
        gets raw scores.
    init_model : Booster or path, default=None
        A model to go on from. It stays as it is.
    keep_training_booster : bool, default=False
        Whether the booster keeps its sets, for ``update``, and the rounds after the best.
    callbacks : list of callable, default=None

    Examples
    --------
    >>> import ensemble_core.compat.lightgbm as lgb
    >>> rows = lgb.Dataset([[0], [1]] * 20, [0, 1] * 20)
    >>> lgb.train({"objective": "binary"}, rows).predict([[0], [1]]).round(2).tolist()
    [0.0, 1.0]
    """
    params, fobj = prepared(params, num_boost_round, "train")
    booster = Booster._started(params, train_set, earlier_model(init_model))
    boost(booster, params, fobj, listed(valid_sets), listed(valid_names), feval, callbacks)
    return booster if keep_training_booster else finished(booster)


class CVBooster(Stored):
    """The boosters of the folds. Any method of theirs returns a list, with an entry for each.

    Parameters
    ----------
    model_file : path, default=None
        A file of ``save_model``.

    Examples
    --------
    >>> import ensemble_core.compat.lightgbm as lgb
    >>> rows = lgb.Dataset([[0], [1]] * 40, [0, 1] * 40)
    >>> lgb.cv({}, rows, 3, nfold=2, return_cvbooster=True)["cvbooster"].num_trees()
    [3, 3]
    """

    _stored_name = "LightGBMCVBooster"

    def __init__(self, model_file: Any = None) -> None:
        self.boosters: list[Booster] = []
        self.best_iteration = -1
        if model_file is not None:
            self.model_from_string(read_bytes(Path(model_file).expanduser()).decode())

    def __getattr__(self, name: str) -> Callable[..., list[Any]]:
        if name.startswith("_") or not hasattr(Booster, name):
            raise AttributeError(f"A CVBooster has no attribute {name!r}.")
        return lambda *args, **kwargs: [
            getattr(each, name)(*args, **kwargs) for each in self.boosters
        ]

    def model_to_string(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> str:
        """Return JSON with the text of each booster."""
        texts = [
            each.model_to_string(num_iteration, start_iteration, importance_type)
            for each in self.boosters
        ]
        return json.dumps({"boosters": texts, "best_iteration": self.best_iteration})

    def model_from_string(self, model_str: str) -> Self:
        """Take the boosters from what ``model_to_string`` returns."""
        with damage_reported("a CVBooster"):
            found = json.loads(model_str)
            self.boosters = [Booster(model_str=text) for text in found["boosters"]]
            self.best_iteration = int(found["best_iteration"])
        return self

    def save_model(
        self,
        filename: Any,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> Self:
        """Write ``model_to_string`` to a file."""
        Path(filename).expanduser().write_text(
            self.model_to_string(num_iteration, start_iteration, importance_type)
        )
        return self


def cv(
    params: dict[str, Any],
    train_set: Dataset,
    num_boost_round: int = 100,
    folds: Any = None,
    nfold: int = 5,
    stratified: bool = True,
    shuffle: bool = True,
    metrics: Any = None,
    feval: Any = None,
    init_model: Any = None,
    fpreproc: Any = None,
    seed: int = 0,
    callbacks: Any = None,
    eval_train_metric: bool = False,
    return_cvbooster: bool = False,
) -> dict[str, Any]:
    """Return the mean and the spread of each metric over some folds, round by round.

    ``folds`` is a splitter of scikit-learn or a list of (train, test) rows; without it, ``nfold``
    are drawn by ``seed``, and keep any queries whole. ``metrics`` take the place of ``metric``.
    ``fpreproc(train, test, params)`` returns those three, changed, for each fold. The other
    arguments are those of :func:`train`. With early stopping, the result ends at the best round.

    Examples
    --------
    >>> import ensemble_core.compat.lightgbm as lgb
    >>> list(lgb.cv({}, lgb.Dataset([[0], [1]] * 9, [2, 4] * 9), 2))
    ['valid l2-mean', 'valid l2-stdv']
    """
    rows = check_dataset(train_set, "train_set")
    params, fobj = prepared(params, num_boost_round, "cv")
    if metrics is not None:
        params = {n: v for n, v in params.items() if TABLE.mains.get(n) != "metric"}
        params["metric"] = metrics
    rows._read_file(rows.params | params)
    folds = GroupKFold(nfold) if folds is None and rows._sizes is not None else folds
    splits = (
        drawn_folds(rows, nfold, stratified, shuffle, seed)
        if folds is None
        else given_folds(rows, folds)
    )
    folded, previous = CVBooster(), earlier_model(init_model)
    for training, test in splits:
        parts = rows.subset(training), rows.subset(test), dict(params)
        parts = parts if fpreproc is None else fpreproc(*parts)
        booster = Booster._started(parts[2], parts[0], previous).set_train_data_name("train")
        folded.boosters.append(booster.add_valid(parts[1], "valid"))
    history: dict[str, Any] = {}

    def evaluate() -> list[FoldsResult]:
        scores: dict[tuple[str, str, bool], list[float]] = {}
        for booster in folded.boosters:
            own = booster.eval_train(feval) if eval_train_metric else []
            for name, metric, value, is_gain in own + booster.eval_valid(feval):
                scores.setdefault((name, metric, is_gain), []).append(value)
        results = [
            FoldsResult(n, m, float(np.mean(v)), g, float(np.std(v)))
            for (n, m, g), v in scores.items()
        ]
        for name, metric, mean, _, spread in results:
            history.setdefault(f"{name} {metric}-mean", []).append(mean)
            history.setdefault(f"{name} {metric}-stdv", []).append(spread)
        return results

    if best := _run(folded, folded.boosters, params, fobj, evaluate, callbacks)[0]:
        n_earlier = 0 if previous is None else previous.n_rounds
        history = {name: values[: best - n_earlier] for name, values in history.items()}
        for each in (folded, *folded.boosters):
            each.best_iteration = best  # type: ignore[attr-defined]
    return history | ({"cvbooster": folded} if return_cvbooster else {})
